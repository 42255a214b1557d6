"""Whether a studio is fit to use: its configuration, each model's connection, and each role's skill."""

import asyncio
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Literal, get_args

from policy_generator.base.errors import InputError
from policy_generator.llm.model import Message, ModelError, Request
from policy_studio.providers.connect import connect
from policy_studio.providers.settings import ModelSettings
from policy_studio.runner.agents.targets import load_target
from policy_studio.workflows.project.exams import EXAMS
from policy_studio.workflows.project.studio import LOCAL, OnProgress, Studio, quietly
from policy_studio.workflows.release.requirements import read_release

Role = Literal["generator", "simulated_user", "judge"]
ROLES: tuple[Role, ...] = get_args(Role)
STAGE = "Checks"

_GREETING = Request((Message(role="user", content="Say hello."),), max_tokens=8)
_ADVICE = {
    "generator": "Read its scenarios before you run them, or name a stronger model.",
    "simulated_user": "Its conversations may end too early or too late. Name a stronger model.",
    "judge": "Read its verdicts before you trust them, or name a stronger model.",
}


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
    return checks + [_attempt(f"version {name}", partial(_load, studio, name)) for name in studio.versions()]


def check_models(
    studio: Studio,
    exams: Collection[Role] = ROLES,
    names: Mapping[Role, str | None] | None = None,
    progress: OnProgress = quietly,
) -> list[Check]:
    """Reach every model, then examine those roles whose model answers. `names` tries others in a role."""
    checks: list[Check] = []
    roles: dict[Role, ModelSettings] = {}
    for role in ROLES:
        try:
            roles[role] = studio.model(role, (names or {}).get(role))
        except InputError as error:
            checks.append(Check(role, "failed", str(error)))
    models = list(_distinct(studio, roles))
    examined = [role for role in roles if role in exams]
    total = len(models) + len(examined)
    answering = []
    for done, (name, settings) in enumerate(models):
        progress(STAGE, done, total)
        checks.append(check_connection(name, settings))
        answering += [settings] if checks[-1].status == "ok" else []
    for done, role in enumerate(examined, len(models)):
        progress(STAGE, done, total)
        if roles[role] in answering:
            checks.append(asyncio.run(_examine(role, roles[role])))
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


def _load(studio: Studio, name: str) -> str:
    """An HTTP agent is not called: a message could change something behind it."""
    _, version = studio.version(name)
    if not (settings := studio.version_model(version)):
        asyncio.run(load_target(version, studio.folder).aclose())
        return "Its settings are valid. It was not called." if version.http else "It imports."

    async def load() -> None:
        async with connect(settings) as model:
            await load_target(version, studio.folder, model).aclose()

    asyncio.run(load())
    return f"Its prompt reads. {_greet(settings)}"


def _greet(settings: ModelSettings) -> str:
    if settings.provider == LOCAL:  # Loading it may mean a download of gigabytes, so that waits for an exam.
        if not find_spec("mistralrs"):
            raise InputError(
                "The local engine is not installed. Install policy-studio[local], or name a model."
            )
        return f"The engine for {settings.identity} is installed."

    async def greet() -> None:
        async with connect(settings) as model:
            await model.complete(_GREETING)

    asyncio.run(greet())
    return f"{settings.identity} answers."


async def _examine(role: Role, settings: ModelSettings) -> Check:
    name = f"{role} exam"
    async with connect(settings) as model:
        try:
            marks = await EXAMS[role](model)
        except ModelError as error:
            return Check(name, "failed", str(error))
        if model.outage:
            return Check(name, "failed", model.outage)
    score = f"{settings.identity} got {marks.asked - len(marks.missed)} of {marks.asked} right."
    if not marks.missed:
        return Check(name, "ok", score)
    return Check(name, "weak", f"{score} It {'; '.join(marks.missed)}. {_ADVICE[role]}")
