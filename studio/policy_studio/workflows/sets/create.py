"""Making simulation sets: from a policy, or from a file of scenarios."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

from policy_generator.base.errors import InputError, validated
from policy_generator.inputs.policy import Passage
from policy_generator.inputs.records import parse_records
from policy_generator.inputs.scenario_file import parse_scenarios
from policy_generator.llm.model import ModelError, Usage
from policy_studio.providers.connect import connect
from policy_studio.providers.prices import price_of
from policy_studio.results.sets import Origin, SimulationSet
from policy_studio.store import columns
from policy_studio.workflows.jobs.budget import require_prices
from policy_studio.workflows.jobs.supervision import StoppedError
from policy_studio.workflows.project.studio import OnProgress, Studio, quietly
from policy_studio.workflows.sets.generation import MAX_COUNT as MAX_COUNT
from policy_studio.workflows.sets.generation import Generation
from policy_studio.workflows.sets.generation import SetRequest as SetRequest
from policy_studio.workflows.sets.sources import Source, inspect

INHERITED = ("count", "records", "model", "now")
"""What a revision takes from the request of the set that it revises, unless it is given its own."""


@dataclass(frozen=True)
class SetPlan:
    """A set whose inputs have all been checked. Nothing is stored or spent yet."""

    draft: SimulationSet
    request: SetRequest
    model: str
    estimate: Usage
    warnings: tuple[str, ...] = ()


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
    playbook: Source | None = None,
    now: str | None = None,
    max_cost: float | None = None,
) -> SetPlan:
    """A revision keeps the earlier set's tools, records, count, model and date, unless it is given others."""
    from policy_generator.generate import check_playbook, estimate
    from policy_studio.workflows.sets.referee import Referee

    read = inspect(policy, tools)
    given = {
        "count": count,
        "records": parse_records(records.text, records.name) if records else None,
        "model": model,
        "now": now,
        "playbook": playbook.text if playbook else None,
        "max_cost": max_cost,
    }
    earlier = studio.store.sets.get(revises, scenarios=False) if revises else None
    before = studio.store.sets.request(revises) if revises else {}
    asked = {key: before[key] for key in INHERITED if key in before}
    request = validated(SetRequest, asked | {k: v for k, v in given.items() if v is not None}, "The set")
    settings = studio.model("generator", request.model)
    connect(settings)  # A missing key is reported before there is a set.
    require_prices(max_cost, [settings])
    files = tuple(dict.fromkeys(passage.file for passage in read.passages if passage.file))
    draft = SimulationSet(
        id="",
        application=studio.application,
        name=name or (earlier.name if earlier else _name_of(policy, read.passages)),
        status="generating",
        created_at=columns.now(),
        policy=policy.text,
        tools=earlier.tools if earlier and not tools else read.tools,
        revises=revises,
        origin=Origin(files=files) if files else None,
    )
    if playbook:
        check_playbook(
            playbook.text,
            playbook.name,
            policy.text,
            draft.tools,
            records=request.records,
            now=request.now,
            referee=Referee(draft.tools),
        )
    has_playbook = bool(playbook or (earlier and earlier.playbook))
    weak = settings.capable_of == "weak"
    expected = estimate(policy.text, draft.tools, request.count, weak, has_playbook)
    if prices := price_of(settings):
        expected = expected.model_copy(update={"cost": prices.cost(expected)})
    return SetPlan(draft, request, settings.identity, expected, read.warnings)


def _name_of(policy: Source, passages: Sequence[Passage]) -> str:
    """The file's name, or the policy's title where every such file is called the same."""
    stem = PurePath(policy.name).stem
    opening = passages[:2][-1] if passages[0].file else passages[0]
    title = opening.headings[:1] if stem.casefold() == "policy" else ()
    return title[0][:80] if title else stem


def store_plan(studio: Studio, plan: SetPlan) -> str:
    """The new set's id. `generate_set` does the rest."""
    return studio.store.sets.create(plan.draft, plan.request.model_dump(mode="json"))


def generate_set(
    studio: Studio, set_id: str, progress: OnProgress = quietly, *, max_cost: float | None = None
) -> SimulationSet:
    """Generate a set, or carry on from the answers that it already has. It ends `ready` or `error`."""
    sets = studio.store.sets
    if (draft := sets.get(set_id)).status == "ready":
        return draft
    cap = {} if max_cost is None else {"max_cost": max_cost}
    request = validated(SetRequest, sets.request(set_id) | cap, "The set")
    generation = Generation(studio, draft, request, progress)
    with suppress(ModelError, StoppedError), sets.owning(set_id) as keep:
        if max_cost:
            sets.set_cap(set_id, max_cost)
        asyncio.run(generation.run(keep))
    return sets.get(set_id)


def import_set(
    studio: Studio, scenarios: Source, tools: Source | None = None, *, name: str | None = None
) -> SimulationSet:
    draft = SimulationSet(
        id="",
        application=studio.application,
        name=name or PurePath(scenarios.name).stem,
        status="ready",
        created_at=columns.now(),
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
