"""Correcting, dropping and adding scenarios. Sets are read-only, so each makes a revision."""

from collections.abc import Collection, Sequence

from policy_generator.base.errors import InputError
from policy_generator.inputs.scenario_file import MAX_SCENARIOS
from policy_generator.llm.model import Tool, Usage
from policy_generator.scenario import Scenario
from policy_studio.results.sets import Origin, SimulationSet
from policy_studio.store.columns import now
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.sets.create import ready_set
from policy_studio.workflows.sets.edits import as_generated, edits_between, strength_after
from policy_studio.workflows.sets.lineage import changes as changes
from policy_studio.workflows.sets.lineage import fresh_scenario_id, inherited_flags, used_scenario_ids


def revise(
    studio: Studio, set_id: str, *, put: Sequence[Scenario] = (), drop: Collection[str] = ()
) -> SimulationSet:
    """Each of `put` replaces the scenario that has its id, or else is added."""
    earlier = ready_set(studio, set_id)
    known = {scenario.id: scenario for scenario in earlier.scenarios}
    if unknown := sorted(set(drop) - known.keys()):
        raise InputError(f'{set_id} has no scenario "{unknown[0]}" to drop. Check its id.')
    if both := sorted({scenario.id for scenario in put}.intersection(drop)):
        raise InputError(f"{both[0]} is both corrected and dropped. Choose one.")
    wanted = tuple(s for id, s in (known | {s.id: s for s in put}).items() if id not in drop)
    if wanted == earlier.scenarios:
        raise InputError(f"Nothing differs from {set_id}. Correct, add or drop a scenario.")
    return with_scenarios(studio, earlier, wanted)


def next_scenario_id(studio: Studio, set_id: str) -> str:
    """For a scenario that is to be added. A dropped scenario's id is not given again."""
    found = ready_set(studio, set_id)
    return fresh_scenario_id(used_scenario_ids(studio, set_id) | {s.id for s in as_generated(found)})


def with_scenarios(
    studio: Studio,
    earlier: SimulationSet,
    scenarios: Sequence[Scenario],
    *,
    tools: Sequence[Tool] = (),
    name: str | None = None,
) -> SimulationSet:
    """A revision that has these scenarios, and all else from the earlier set."""
    if not 1 <= len(scenarios) <= MAX_SCENARIOS:
        raise InputError(
            f"A set holds 1 to {MAX_SCENARIOS:,} scenarios, and this would have {len(scenarios):,}."
        )
    check_citations(earlier, scenarios, earlier.id)
    edits = edits_between(as_generated(earlier), scenarios)
    draft = earlier.model_copy(
        update={
            "name": name or earlier.name,
            "created_at": now(),
            "revises": earlier.id,
            "tools": tuple(tools) or earlier.tools,
            "scenarios": tuple(scenarios),
            "strength": strength_after(earlier.playbook, scenarios),
            "usage": Usage(),
            "origin": (earlier.origin or Origin()).model_copy(update={"edits": edits}),
        }
    )
    sets = studio.store.sets
    return sets.get(sets.create(draft, sets.request(earlier.id), inherited_flags(studio, earlier, draft)))


def check_citations(found: SimulationSet, scenarios: Sequence[Scenario], where: str) -> None:
    """A verdict on a rule that the policy lacks would trace to nothing, and escape the gate on that rule."""
    known = {rule.id for rule in found.rules}
    for scenario in scenarios if known else ():
        if unknown := sorted(scenario.cited_rules - known):
            raise InputError(
                f"{scenario.id} cites {unknown[0]}, which is not a rule of {where}. "
                "Cite one of its rules, or none."
            )
