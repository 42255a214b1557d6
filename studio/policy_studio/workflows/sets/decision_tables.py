"""A set's playbook as its owner reads it: each row beside the policy that it cites, and its scenarios."""

from collections import defaultdict
from dataclasses import dataclass

from policy_generator.playbook.file import parse_playbook
from policy_generator.playbook.types import Ambiguity, Playbook
from policy_studio.results.sets import SimulationSet


@dataclass(frozen=True)
class DecisionTables:
    playbook: Playbook
    scenarios: dict[tuple[str, str], list[str]]
    """By request and row. A row that no scenario plays is left out."""
    ambiguities: list[Ambiguity]
    """The playbook's own, and those that checking it against the policy found."""


def decision_tables(found: SimulationSet) -> DecisionTables:
    playbook = parse_playbook(found.playbook or "", f"The playbook of {found.id}")
    scenarios = defaultdict(list)
    for scenario in found.scenarios:
        for place in dict.fromkeys((basis.request, basis.row) for basis in scenario.basis):
            scenarios[place].append(scenario.id)
    remarked = [
        Ambiguity(rules=(remark.rule or "",), text=remark.text, case=remark.case)
        for remark in found.remarks
        if remark.kind == "ambiguity" and remark.case
    ]
    by_case = {ambiguity.case: ambiguity for ambiguity in (*remarked, *playbook.ambiguities)}
    return DecisionTables(playbook, dict(scenarios), list(by_case.values()))
