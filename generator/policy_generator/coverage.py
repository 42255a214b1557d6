"""Which scenarios test each rule, and which passages nothing tests."""

from collections.abc import Sequence
from dataclasses import dataclass

from policy_generator.inputs.policy import Passage, parse_policy
from policy_generator.scenario import Rule, Scenario

_LAYOUT = ("heading", "divider", "table_header")


@dataclass(frozen=True)
class Coverage:
    by_rule: dict[str, tuple[str, ...]]
    uncovered: tuple[str, ...]
    untested: tuple[Passage, ...]


def coverage(policy_text: str, rules: Sequence[Rule], scenarios: Sequence[Scenario]) -> Coverage:
    by_rule: dict[str, list[str]] = {rule.id: [] for rule in rules}
    for scenario in scenarios:
        for rule_id in sorted(scenario.cited_rules):
            by_rule.setdefault(rule_id, []).append(scenario.id)
    tested = {line for rule in rules if by_rule[rule.id] for line in range(rule.lines[0], rule.lines[1] + 1)}
    passages = parse_policy(policy_text, "policy") if policy_text.strip() else ()
    return Coverage(
        by_rule={rule_id: tuple(ids) for rule_id, ids in by_rule.items()},
        uncovered=tuple(rule_id for rule_id, ids in by_rule.items() if not ids),
        untested=tuple(
            p
            for p in passages
            if p.kind not in _LAYOUT and tested.isdisjoint(range(p.lines[0], p.lines[1] + 1))
        ),
    )
