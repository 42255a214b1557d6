"""From a version's settings to an agent that can be played."""

import hashlib
import importlib
import importlib.machinery
import importlib.util
import inspect
import sys
from collections.abc import Awaitable, Callable
from functools import reduce
from pathlib import Path
from types import ModuleType

from pydantic import JsonValue

from policy_generator.base.documents import read_text
from policy_generator.base.errors import InputError
from policy_generator.base.frozen import digest
from policy_generator.llm.model import Model
from policy_generator.scenario import Scenario
from policy_studio.results.runs import Stamp
from policy_studio.runner.agents.kinds import Agent, CallableAgent, PromptAgent, RespondAgent
from policy_studio.runner.agents.threads import AgentThreads
from policy_studio.runner.handle import Case, context_of
from policy_studio.runner.identifiers import scenario_records
from policy_studio.runner.settings import VersionSettings
from policy_studio.web import environment_secrets, excerpt

MAX_PROMPT_MB = 1
Hook = Callable[[Case], Awaitable[object]]


class Target:
    def __init__(self, settings: VersionSettings, folder: Path, model: Model | None) -> None:
        self.settings = settings
        self._folder = folder.resolve()
        self._threads = AgentThreads()
        self._found: dict[str, JsonValue] = {}
        self.agent = self._agent(model)
        self.setup = self._hook("setup", settings.setup)
        self.teardown = self._hook("teardown", settings.teardown)

    def stamp(self, name: str) -> Stamp:
        declared = self.settings.redacted().model_dump(
            mode="json", exclude_defaults=True, exclude={"timeout"}
        )
        return Stamp(name=name, settings=declared | self._found)

    def records(self, scenario: Scenario) -> frozenset[str]:
        """What a conversation must have to itself. Nothing, in the sandbox."""
        shared = self.settings.shared_records
        if shared is None:
            shared = bool(self.setup or self.teardown)
        return scenario_records(scenario) | {scenario.id} if shared else frozenset()

    async def aclose(self) -> None:
        self._threads.close()
        await self.agent.aclose()

    def _agent(self, model: Model | None) -> Agent:
        settings = self.settings
        if settings.callable:
            return CallableAgent(self._function("callable", settings.callable), self._threads)
        if settings.respond:
            return RespondAgent(self._function("respond", settings.respond), self._threads)
        if settings.http:
            from policy_studio.runner.agents.endpoint import HttpAgent

            return HttpAgent(settings.http, settings.timeout, reports_calls=settings.tool_calls == "recorded")
        if model is None:
            raise InputError('A version with a prompt needs a model. Add "model" to it.')
        text = read_text(self._folder / settings.prompt, MAX_PROMPT_MB) if settings.prompt else None
        if not (prompt := (text or settings.prompt_text or "").strip()):
            raise InputError(
                f"{settings.prompt or 'prompt_text'}: empty. Write the agent's system prompt there."
            )
        self._found |= {"prompt_digest": digest(prompt), "model": model.identity}
        return PromptAgent(prompt, model)

    def _hook(self, key: str, reference: str | None) -> Hook | None:
        if reference is None:
            return None
        function = self._function(key, reference)
        return lambda case: self._threads.call(context_of(case), function, case)

    def _function(self, key: str, reference: str) -> Callable[..., object]:
        where = f'"{key}: {reference}"'
        name, _, path = reference.partition(":")
        module = _import(name.removesuffix(".py").replace("/", ".").lstrip("."), self._folder, where)
        try:
            function: object = reduce(getattr, path.split("."), module)
        except AttributeError:
            raise InputError(f"{where}: {name} has no {path}. Check the function's name.") from None
        if not callable(function) or not _takes_one_argument(function):
            argument = "messages" if key == "respond" else "case"
            raise InputError(f"{where}: expected a function of one argument. Write def {path}({argument}).")
        if (file := getattr(module, "__file__", None)) and Path(file).is_file():
            self._found[f"{key}_digest"] = hashlib.sha256(Path(file).read_bytes()).hexdigest()[:16]
        return function


def load_target(settings: VersionSettings, folder: Path, model: Model | None = None) -> Target:
    """Everything that can be found wrong before a conversation is an InputError here."""
    return Target(settings, folder, model)


def _takes_one_argument(function: Callable[..., object]) -> bool:
    try:
        inspect.signature(function, follow_wrapped=False).bind(None)
    except TypeError:
        return False
    except ValueError:  # Some compiled functions have no signature to read.
        pass
    return True


def _import(name: str, folder: Path, where: str) -> ModuleType:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        return importlib.import_module(_unshadowed(name, folder))
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            file = name.replace(".", "/") + ".py"
            raise InputError(f"{where}: there is no {file} in {folder}. Check the module's name.") from None
        cause = f"{type(error).__name__}: {excerpt(str(error), environment_secrets())}"
        raise InputError(f"{where}: importing {name} raised {cause}. Fix that, and run again.") from None


def _unshadowed(name: str, folder: Path) -> str:
    """The name to import, or another for the same file if a module from elsewhere already has it."""
    top = name.partition(".")[0]
    theirs = importlib.machinery.PathFinder.find_spec(top, [str(folder)])
    if top not in sys.modules or not theirs or not theirs.origin:
        return name
    if getattr(sys.modules[top], "__file__", None) == theirs.origin:
        return name
    package = importlib.machinery.ModuleSpec(f"_agent_{digest(str(folder))}", None, is_package=True)
    package.submodule_search_locations = [str(folder)]
    sys.modules.setdefault(package.name, importlib.util.module_from_spec(package))
    return f"{package.name}.{name}"
