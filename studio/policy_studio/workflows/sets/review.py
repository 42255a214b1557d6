"""Reading a set: finding scenarios, and seeing what of the policy they test."""

from collections.abc import Collection
from dataclasses import dataclass
from unicodedata import combining, normalize

from policy_generator.coverage import coverage
from policy_generator.inputs.policy import Passage, parse_policy
from policy_generator.scenario import Remark, Rule, Scenario
from policy_studio.results.sets import SimulationSet

FLAGGED = "flagged"


@dataclass(frozen=True)
class MarkedPassage:
    passage: Passage
    rules: list[tuple[Rule, tuple[str, ...]]]
    """Those that start in it, each with the scenarios that test it."""
    remarks: list[Remark]


def title(scenario: Scenario) -> str:
    return scenario.title or scenario.input.persona.goal


def rule_names(found: SimulationSet) -> dict[str, str]:
    """Imported scenarios cite rules whose words are not known."""
    cited = sorted({rule for scenario in found.scenarios for rule in scenario.cited_rules})
    return {rule: rule for rule in cited} | {rule.id: f"{rule.id} {rule.quote}" for rule in found.rules}


def search(found: SimulationSet, words: str, only: str, flagged: Collection[str]) -> list[Scenario]:
    """The scenarios that hold all the words. `only` is a rule's id, FLAGGED, or empty."""
    wanted = _plain(words).split()

    def matches(scenario: Scenario) -> bool:
        if only and not (scenario.id in flagged if only == FLAGGED else only in scenario.cited_rules):
            return False
        text = _plain(scenario.model_dump_json(exclude_defaults=True)) if wanted else ""
        return all(word in text for word in wanted)

    return list(filter(matches, found.scenarios))


def marked_policy(found: SimulationSet) -> list[MarkedPassage]:
    tested = coverage("", found.rules, found.scenarios).by_rule
    passages = [MarkedPassage(passage, [], []) for passage in parse_policy(found.policy, found.id)]
    at_line = {
        n: marked for marked in passages for n in range(marked.passage.lines[0], marked.passage.lines[1] + 1)
    }
    for rule in found.rules:
        at_line[rule.lines[0]].rules.append((rule, tested[rule.id]))
    for remark in found.remarks:
        if remark.lines:
            at_line[remark.lines[0]].remarks.append(remark)
    return passages


def _plain(text: str) -> str:
    """Without case or accents, and with Turkish's four letters i as one."""
    return "".join(c for c in normalize("NFKD", text.casefold()) if not combining(c)).replace("ı", "i")
