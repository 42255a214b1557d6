"""People's edits to a set's scenarios, and how they outlive a new edition of the policy."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from policy_generator.scenario import Remark, Rule, Scenario, Strength
from policy_studio.results.sets import Edit, SimulationSet
from policy_studio.workflows.sets.lineage import fresh_scenario_id


@dataclass(frozen=True)
class Edited:
    scenarios: tuple[Scenario, ...]
    edits: tuple[Edit, ...]
    remarks: tuple[Remark, ...]
    """One for each edit that no longer holds."""


def as_generated(found: SimulationSet) -> tuple[Scenario, ...]:
    """The set's scenarios with every edit undone."""
    edits = found.origin.edits if found.origin else ()
    edited = {edit.scenario_id for edit in edits}
    untouched = (scenario for scenario in found.scenarios if scenario.id not in edited)
    return _in_order([*untouched, *(edit.original for edit in edits if edit.original)])


def edits_between(generated: Sequence[Scenario], wanted: Sequence[Scenario]) -> tuple[Edit, ...]:
    old, new = ({s.id: s for s in scenarios} for scenarios in (generated, wanted))
    return tuple(Edit(scenario_id=id, original=old.get(id)) for id in old | new if old.get(id) != new.get(id))


def edit_again(earlier: SimulationSet, generated: Sequence[Scenario], rules: Sequence[Rule]) -> Edited:
    """Make the earlier set's edits to what was generated for a new edition, wherever they still hold."""
    edits = earlier.origin.edits if earlier.origin else ()
    if not edits:
        return Edited(tuple(generated), (), ())
    theirs = {scenario.id: scenario for scenario in earlier.scenarios}
    fresh = {scenario.id: scenario for scenario in generated}
    taken = {*theirs, *fresh, *(edit.scenario_id for edit in edits)}
    rule_ids = {rule.id for rule in rules}
    kept: dict[str, Scenario | None] = {}
    remarks = []
    for edit in edits:
        id = edit.scenario_id
        came_back = edit.original is not None and fresh.get(id) == edit.original
        if why := _lapsed(edit, theirs.get(id), came_back, rule_ids):
            remarks.append(Remark(kind="dropped", text=f"{why} {earlier.id} still has it as it was."))
            continue
        if id in fresh and not came_back:  # The generator gave this id to another case.
            taken.add(moved := fresh_scenario_id(taken))
            fresh[moved] = fresh.pop(id).model_copy(update={"id": moved})
        kept[id] = theirs.get(id)
    scenarios = _in_order([scenario for scenario in (fresh | kept).values() if scenario])
    return Edited(scenarios, edits_between(list(fresh.values()), scenarios), tuple(remarks))


def strength_after(playbook: str | None, scenarios: Sequence[Scenario]) -> Strength | None:
    """A dropped scenario may have been the only one to notice some change to the playbook."""
    from policy_generator.generate import strength_of

    return strength_of(playbook, scenarios) if playbook else None


def _lapsed(edit: Edit, wanted: Scenario | None, came_back: bool, rule_ids: Collection[str]) -> str | None:
    id = edit.scenario_id
    if wanted is None:
        return (
            None if came_back else f"The drop of {id} no longer holds: its case was written anew or is gone."
        )
    what = f"The correction of {id}" if edit.original else f"The added scenario {id}"
    if gone := sorted(wanted.cited_rules.difference(rule_ids)):
        return f"{what} no longer holds: it cites {', '.join(gone)}, which this edition changed or removed."
    # Only a scenario from a playbook has an outcome that the generator checks against the new edition.
    if edit.original and edit.original.basis and not came_back:
        return f"{what} no longer holds: this edition changed its case or its outcome."
    return None


def _in_order(scenarios: Sequence[Scenario]) -> tuple[Scenario, ...]:
    return tuple(sorted(scenarios, key=lambda scenario: (len(scenario.id), scenario.id)))
