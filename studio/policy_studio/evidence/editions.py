"""What two editions of a set have in common."""

from collections.abc import Callable, Hashable

from policy_generator.scenario import Rule
from policy_studio.results.sets import SimulationSet


def shared_scenarios(old: SimulationSet | None, new: SimulationSet | None) -> set[str]:
    """The ids of the scenarios that both have, unchanged."""
    if not (old and new):
        return set()
    before = {scenario.id: scenario for scenario in old.scenarios}
    return {scenario.id for scenario in new.scenarios if before.get(scenario.id) == scenario}


def quotes(simulation_set: SimulationSet | None) -> dict[str, str]:
    """Every rule of a set. Imported scenarios cite rules whose words are not known."""
    if simulation_set is None:
        return {}
    cited = {rule: "" for scenario in simulation_set.scenarios for rule in scenario.cited_rules}
    return cited | {rule.id: rule.quote for rule in simulation_set.rules}


def twins(old: SimulationSet | None, new: SimulationSet | None) -> dict[str, str]:
    """New rule ids to old ones. Sets that were made apart number their rules apart, so the words decide."""
    if not (old and new):
        return {}
    found: dict[str, str] = {}
    # The same sentence can stand in two sections, so the closer likeness is tried first.
    likenesses: tuple[Callable[[Rule], Hashable], ...] = (
        lambda rule: (_words(rule), rule.headings, rule.id),
        lambda rule: (_words(rule), rule.headings),
        _words,
    )
    for likeness in likenesses:
        claimed = set(found.values())
        free = {likeness(rule): rule.id for rule in reversed(old.rules) if rule.id not in claimed}
        for rule in new.rules:
            if rule.id not in found and (twin := free.pop(likeness(rule), None)):
                found[rule.id] = twin
    return found | {rule: rule for rule in _same_without_words(old, new)}


def _same_without_words(old: SimulationSet, new: SimulationSet) -> set[str]:
    """Where one side has no words, an id is trusted only if the same scenario cites it in both."""
    if old.rules and new.rules:
        return set()
    if not (old.rules or new.rules):
        return quotes(old).keys() & quotes(new).keys()
    shared = shared_scenarios(old, new)
    return {rule for scenario in new.scenarios if scenario.id in shared for rule in scenario.cited_rules}


def _words(rule: Rule) -> str:
    return " ".join(rule.quote.split())
