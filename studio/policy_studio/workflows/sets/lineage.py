"""How sets descend from one another, and what a revision changed."""

from collections.abc import Iterable

from policy_generator.base.frozen import Frozen
from policy_studio.results.sets import SimulationSet
from policy_studio.store.records import Flag
from policy_studio.workflows.project.studio import Studio


class Changes(Frozen):
    """Ids, against the set that was revised. A rule whose words changed is removed and added."""

    added: tuple[str, ...]
    removed: tuple[str, ...]
    changed: tuple[str, ...]
    rules_added: tuple[str, ...]
    rules_removed: tuple[str, ...]


def ready_ancestor(studio: Studio, set_id: str | None) -> SimulationSet | None:
    """That set or, if it was never finished, the nearest one before it that was."""
    while set_id:
        if (found := studio.store.sets.get(set_id)).status == "ready":
            return found
        set_id = found.revises
    return None


def family(studio: Studio, set_id: str) -> list[str]:
    """The set and all that share its first edition, on whichever branch. Oldest first."""
    studio.store.sets.progress(set_id)  # Refuses an unknown id.
    parents = {entry.id: entry.revises for entry in reversed(studio.store.sets.entries())}

    def first_edition(id: str) -> str:
        while parent := parents[id]:
            id = parent
        return id

    root = first_edition(set_id)
    return [id for id in parents if first_edition(id) == root]


def used_rule_ids(studio: Studio, set_id: str) -> set[str]:
    """Every id that has named a rule in the set's family."""
    used: set[str] = set()
    for id in family(studio, set_id):
        relative = studio.store.sets.get(id, scenarios=False)
        used.update(rule.id for rule in relative.rules)
        used.update(relative.origin.retired_rules if relative.origin else ())
    return used


def used_scenario_ids(studio: Studio, set_id: str) -> set[str]:
    return studio.store.sets.scenario_ids(family(studio, set_id))


def fresh_scenario_id(taken: Iterable[str]) -> str:
    last = max((int(n) for id in taken if (n := id.removeprefix("S-")).isdecimal()), default=0)
    return f"S-{last + 1:02}"


def changes(studio: Studio, revised: SimulationSet) -> Changes | None:
    """None for a first edition, and for a set that is not ready."""
    if revised.status != "ready" or not (earlier := ready_ancestor(studio, revised.revises)):
        return None
    old, new = ({s.id: s for s in found.scenarios} for found in (earlier, revised))
    old_rules, new_rules = ([rule.id for rule in found.rules] for found in (earlier, revised))
    return Changes(
        added=tuple(id for id in new if id not in old),
        removed=tuple(id for id in old if id not in new),
        changed=tuple(id for id in new if id in old and new[id] != old[id]),
        rules_added=tuple(id for id in new_rules if id not in old_rules),
        rules_removed=tuple(id for id in old_rules if id not in new_rules),
    )


def inherited_flags(studio: Studio, earlier: SimulationSet, revised: SimulationSet) -> list[Flag]:
    """A flag is about one scenario as it stood, so it ends when that is corrected or rewritten."""
    old = {scenario.id: scenario for scenario in earlier.scenarios}
    unchanged = {scenario.id for scenario in revised.scenarios if old.get(scenario.id) == scenario}
    return [flag for id, flag in studio.store.sets.flags(earlier.id).items() if id in unchanged]
