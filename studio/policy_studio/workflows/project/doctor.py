"""Whether a studio is fit to use: its configuration, each model's connection, and each role's skill."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Literal, TypeVar, get_args

from policy_generator.base.errors import InputError
from policy_generator.llm.model import Message, Model, ModelError, Request
from policy_studio.providers.connect import connect
from policy_studio.providers.settings import LOCAL_MODEL, ModelSettings
from policy_studio.runner.agents.targets import load_target
from policy_studio.workflows.project.exams import EXAMS
from policy_studio.workflows.project.studio import LOCAL, OnProgress, Studio, quietly
from policy_studio.workflows.project.trials import try_role, try_tools
from policy_studio.workflows.release.requirements import read_release

T = TypeVar("T")
Role = Literal["generator", "simulated_user", "judge"]
ROLES: tuple[Role, ...] = get_args(Role)
STAGE = "Checks"

_GREETING = Request((Message(role="user", content="Say hello."),), max_tokens=8)
_ADVICE = {
    "generator": "Read its scenarios before you run them, or name a stronger model.",
    "simulated_user": "Its conversations may end too early or too late. Name a stronger model.",
    "judge": "Read its verdicts before you trust them, or name a stronger model.",
}
_NOT_STRONG = (
    'Its capability is strong, and the exam disagrees: "capability: weak" gives it easier questions.'
)
_NOT_WEAK = 'Its capability is weak, but it passes a strong model\'s exam too. Try "capability: strong".'


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "weak", "failed"]
    detail: str


def check_configuration(studio: Studio) -> list[Check]:
    """It imports the user's code, so it belongs in a process of its own."""
    found = studio.config.path.exists()
    checks = [
        Check("configuration", "ok", str(studio.config.path) if found else "No studio.yaml: all defaults."),
        Check("database", "ok", str(studio.store.database)),
        _attempt("release rules", lambda: f"{len(read_release(studio).rules)} rules"),
    ]
    return checks + [_check_version(studio, name) for name in studio.versions()]


def check_models(
    studio: Studio,
    exams: Collection[Role] = ROLES,
    names: Mapping[Role, str | None] | None = None,
    progress: OnProgress = quietly,
) -> list[Check]:
    """Reach every model, then try and examine each role whose model answers. `names` swaps a role's."""
    checks: list[Check] = []
    roles: dict[Role, ModelSettings] = {}
    for role in ROLES:
        try:
            roles[role] = studio.model(role, (names or {}).get(role))
        except InputError as error:
            checks.append(Check(role, "failed", str(error)))
    models = list(_distinct(studio, roles))
    total = len(models) + len(roles)
    answering = []
    for done, (name, settings) in enumerate(models):
        progress(STAGE, done, total)
        checks.append(check_connection(name, settings))
        answering += [settings] if checks[-1].status == "ok" else []
    for done, role in enumerate(roles, len(models)):
        progress(STAGE, done, total)
        if (settings := roles[role]) not in answering:
            continue
        if settings.provider != LOCAL:
            checks.append(
                _attempt(f"{role} requests", partial(_with, settings, partial(try_role, role=role)))
            )
        if role in exams:
            checks.append(_examine(role, settings))
    progress(STAGE, total, total)
    return checks


def check_connection(name: str, settings: ModelSettings) -> Check:
    return _attempt(f"model {name}", partial(_greet, settings))


def _distinct(studio: Studio, roles: Mapping[Role, ModelSettings]) -> Iterator[tuple[str, ModelSettings]]:
    """The default local model counts only where a role uses it."""
    named = {name: studio.model("judge", name) for name in studio.models()}
    if named[LOCAL] == ModelSettings() and named[LOCAL] not in roles.values():
        del named[LOCAL]
    seen: list[ModelSettings] = []
    for name, settings in [*named.items(), *((f"of the {role}", model) for role, model in roles.items())]:
        if settings not in seen:
            seen.append(settings)
            yield name, settings


def _attempt(name: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name, "ok", check())
    except (InputError, ModelError) as error:
        return Check(name, "failed", str(error))


def _check_version(studio: Studio, name: str) -> Check:
    """An HTTP agent is not called: a message could change something behind it."""
    title = f"version {name}"
    try:
        _, version = studio.version(name)
        if not (settings := studio.version_model(version)):
            asyncio.run(load_target(version, studio.folder).aclose())
            return Check(
                title, "ok", "Its settings are valid. It was not called." if version.http else "It imports."
            )
        _with(settings, lambda model: load_target(version, studio.folder, model).aclose())
        if settings.provider == LOCAL:
            return Check(title, "ok", f"Its prompt reads. {_greet(settings)}")
        if _with(settings, try_tools):
            return Check(
                title, "ok", f"Its prompt reads. {settings.identity} calls a tool and takes the result."
            )
        return Check(title, "weak", f"Its prompt reads, but {settings.identity} called no tool when told to.")
    except (InputError, ModelError) as error:
        return Check(title, "failed", str(error))


def _greet(settings: ModelSettings) -> str:
    if settings.provider == LOCAL:  # Loading it may mean a download of gigabytes, so that waits for an exam.
        if not find_spec("mistralrs"):
            raise InputError(
                "The local engine is not installed. Install policy-studio[local], or name a model."
            )
        return f"The engine for {settings.identity} is installed."
    _with(settings, lambda model: model.complete(_GREETING))
    return f"{settings.identity} answers."


def _examine(role: Role, settings: ModelSettings) -> Check:
    """By the method that its capability chooses. A weak model with full marks also sits the strong one."""
    name = f"{role} exam"
    try:
        marks = _with(settings, EXAMS[role])
    except ModelError as error:
        return Check(name, "failed", str(error))
    score = f"{settings.identity} got {marks.asked - len(marks.missed)} of {marks.asked} right."
    if marks.missed:
        detail = f"{score} It {'; '.join(marks.missed)}. {_ADVICE[role]}"
        return Check(name, "weak", f"{detail} {_NOT_STRONG}" if settings.capable_of == "strong" else detail)
    promising = settings.capable_of == "weak" and settings.identity != f"{LOCAL}/{LOCAL_MODEL}"
    return Check(
        name, "ok", f"{score} {_NOT_WEAK}" if promising and _passes_as_strong(role, settings) else score
    )


def _passes_as_strong(role: Role, settings: ModelSettings) -> bool:
    try:
        return not _with(settings.model_copy(update={"capability": "strong"}), EXAMS[role]).missed
    except ModelError:
        return False


def _with(settings: ModelSettings, use: Callable[[Model], Awaitable[T]]) -> T:
    """An outage is raised even if `use` made the best of it."""

    async def connected() -> T:
        async with connect(settings) as model:
            outcome = await use(model)
            if model.outage:
                raise ModelError(model.outage)
            return outcome

    return asyncio.run(connected())
