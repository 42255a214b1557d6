"""Making simulation sets: from a policy, or from a file of scenarios."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, NoReturn

from pydantic import Field

from policy_generator.base.errors import InputError, validated
from policy_generator.base.frozen import Frozen
from policy_generator.inputs.policy import Passage
from policy_generator.inputs.records import parse_records
from policy_generator.inputs.scenario_file import parse_scenarios
from policy_generator.llm.asking import UnusableAnswerError
from policy_generator.llm.model import Model, ModelError, Usage
from policy_generator.scenario import Rule
from policy_studio.providers.connect import connect
from policy_studio.providers.prices import price_of
from policy_studio.results.sets import SimulationSet
from policy_studio.store.columns import now
from policy_studio.store.records import Progress
from policy_studio.workflows.jobs.supervision import POLL_SECONDS, StoppedError, supervised, watch
from policy_studio.workflows.project.studio import OnProgress, Studio, quietly
from policy_studio.workflows.sets.sources import Source, inspect

MAX_COUNT = 10_000


class SetRequest(Frozen):
    """What generating needs besides the policy and the tools. It is stored, for resuming."""

    count: int | None = Field(default=None, ge=1, le=MAX_COUNT)
    records: tuple[dict[str, Any], ...] | dict[str, tuple[dict[str, Any], ...]] = ()
    model: str | None = None


@dataclass(frozen=True)
class SetPlan:
    """A set whose inputs have all been checked. Nothing is stored or spent yet."""

    draft: SimulationSet
    request: SetRequest
    model: str
    estimate: Usage


def plan_set(
    studio: Studio,
    policy: Source,
    tools: Source | None = None,
    records: Source | None = None,
    *,
    count: int | None = None,
    model: str | None = None,
    name: str | None = None,
    revises: str | None = None,
) -> SetPlan:
    from policy_generator.generate import estimate

    read = inspect(policy, tools)
    found = parse_records(records.text, records.name) if records else ()
    request = validated(SetRequest, {"count": count, "records": found, "model": model}, "The set")
    settings = studio.model("generator", model)
    connect(settings)  # A missing key is reported before there is a set.
    earlier = studio.store.sets.get(revises, scenarios=False) if revises else None
    draft = SimulationSet(
        id="",
        application=studio.application,
        name=name or (earlier.name if earlier else _name_of(policy, read.passages)),
        status="generating",
        created_at=now(),
        policy=policy.text,
        tools=read.tools,
        revises=revises,
    )
    expected = estimate(policy.text, read.tools, count, weak=settings.capable_of == "weak")
    if prices := price_of(settings):
        expected = expected.model_copy(update={"cost": prices.cost(expected)})
    return SetPlan(draft, request, settings.identity, expected)


def _name_of(policy: Source, passages: Sequence[Passage]) -> str:
    """The file's name, or the policy's title where every such file is called the same."""
    stem = PurePath(policy.name).stem
    title = passages[0].headings[:1] if stem.casefold() == "policy" else ()
    return title[0][:80] if title else stem


def store_plan(studio: Studio, plan: SetPlan) -> str:
    """The new set's id. `generate_set` does the rest."""
    return studio.store.sets.create(plan.draft, plan.request.model_dump(mode="json"))


def generate_set(studio: Studio, set_id: str, progress: OnProgress = quietly) -> SimulationSet:
    """Generate a set, or carry on from the answers that it already has. It ends `ready` or `error`."""
    sets = studio.store.sets
    if (draft := sets.get(set_id)).status == "ready":
        return draft
    request = SetRequest.model_validate(sets.request(set_id))
    connection = connect(studio.model("generator", request.model))
    with suppress(ModelError, StoppedError), sets.owning(set_id) as keep:
        asyncio.run(_generate(studio, draft, request, connection, keep, progress))
    return sets.get(set_id)


def import_set(
    studio: Studio, scenarios: Source, tools: Source | None = None, *, name: str | None = None
) -> SimulationSet:
    draft = SimulationSet(
        id="",
        application=studio.application,
        name=name or PurePath(scenarios.name).stem,
        status="ready",
        created_at=now(),
        tools=inspect(None, tools).tools if tools else (),
        scenarios=parse_scenarios(scenarios.text, scenarios.name),
    )
    return studio.store.sets.get(studio.store.sets.create(draft))


def ready_set(studio: Studio, set_id: str) -> SimulationSet:
    found = studio.store.sets.get(set_id)
    if found.status == "generating":
        raise InputError(f"{set_id} is still being generated. Wait until it is ready.")
    if found.status == "error":
        raise InputError(f"{set_id} is not ready: {found.error} Try `policy-studio sets resume {set_id}`.")
    return found


async def _generate(
    studio: Studio,
    draft: SimulationSet,
    request: SetRequest,
    connection: AbstractAsyncContextManager[Model],
    keep: Callable[[], None],
    progress: OnProgress,
) -> None:
    from policy_generator.generate import GenerationError, generate, version

    store = studio.store
    latest: Progress | None = None

    def report(stage: str, done: int, total: int) -> None:
        nonlocal latest
        latest = Progress(stage=stage, done=done, total=total)
        progress(stage, done, total)

    async def publish() -> NoReturn:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if latest:
                await store.patiently(store.sets.report_progress, draft.id, latest)

    previous, retired = _lineage(studio, draft.revises)
    async with connection as model:
        work = generate(
            draft.policy,
            draft.tools,
            store.answers.remembering(model, draft.id),
            count=request.count,
            records=request.records,
            previous_rules=previous,
            retired_ids=retired,
            progress=report,
        )
        try:
            made = await supervised(work, watch(store, store.sets, draft.id, keep), publish())
        except (GenerationError, UnusableAnswerError):
            store.answers.forget(draft.id)  # Replaying them would end the same way.
            raise
        spent = store.answers.spent(draft.id)
        store.sets.finish(draft.id, made.rules, made.scenarios, made.remarks, spent, version(model))
    store.answers.forget(draft.id)


def _lineage(studio: Studio, set_id: str | None) -> tuple[tuple[Rule, ...], tuple[str, ...]]:
    """The rules of the nearest earlier set that has any, and the ids that only sets before it used."""
    previous: tuple[Rule, ...] = ()
    used: set[str] = set()
    while set_id:
        earlier = studio.store.sets.get(set_id, scenarios=False)
        previous = previous or earlier.rules
        used |= {rule.id for rule in earlier.rules}
        set_id = earlier.revises
    return previous, tuple(sorted(used - {rule.id for rule in previous}))
