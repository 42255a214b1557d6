"""Reading a set: finding scenarios, and seeing what of the policy they test."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from unicodedata import combining, normalize

from pydantic import BaseModel

from policy_generator.coverage import coverage
from policy_generator.inputs.policy import Passage, parse_policy
from policy_generator.scenario import Remark, Rule, Scenario
from policy_studio.results.sets import SimulationSet
from policy_studio.store.records import Flag as Flag
from policy_studio.workflows.project.studio import Studio

FLAGGED = "flagged"


@dataclass(frozen=True)
class MarkedPassage:
    passage: Passage
    rules: list[tuple[Rule, tuple[str, ...]]]
    """Those that start in it, each with the scenarios that test it."""
    remarks: list[Remark]
    quoted: list[tuple[int, int, str]]
    """Where in its text a rule's words start and end, and the rule's id."""


def title(scenario: Scenario) -> str:
    return scenario.title or scenario.input.persona.goal


def rule_names(found: SimulationSet) -> dict[str, str]:
    """Imported scenarios cite rules whose words are not known."""
    cited = sorted({rule for scenario in found.scenarios for rule in scenario.cited_rules})
    return {rule: rule for rule in cited} | {rule.id: f"{rule.id} {rule.quote}" for rule in found.rules}


def search(found: SimulationSet, words: str, only: str, flagged: Collection[str]) -> list[Scenario]:
    """The scenarios that hold all the words. `only` is a rule's id, FLAGGED, or empty."""
    wanted, quotes = _plain(words).split(), {rule.id: rule.quote for rule in found.rules}

    def matches(scenario: Scenario) -> bool:
        if only and not (scenario.id in flagged if only == FLAGGED else only in scenario.cited_rules):
            return False
        text = _plain(" ".join(_shown(scenario, quotes))) if wanted else ""
        return all(word in text for word in wanted)

    return list(filter(matches, found.scenarios))


def marked_policy(found: SimulationSet) -> list[MarkedPassage]:
    tested = coverage("", found.rules, found.scenarios).by_rule
    passages = [MarkedPassage(passage, [], [], []) for passage in parse_policy(found.policy, found.id)]
    at_line = {
        n: marked for marked in passages for n in range(marked.passage.lines[0], marked.passage.lines[1] + 1)
    }
    for rule in found.rules:
        first, last = rule.lines
        spanned = {id(at_line[n]): at_line[n] for n in range(first, last + 1) if n in at_line}.values()
        for marked in list(spanned)[:1]:
            marked.rules.append((rule, tested[rule.id]))
        for marked in spanned:
            marked.quoted.extend((*span, rule.id) for span in _spans(rule.quote, marked.passage.text))
    for remark in found.remarks:
        if remark.lines and remark.lines[0] in at_line:
            at_line[remark.lines[0]].remarks.append(remark)
    return passages


def flags(studio: Studio, set_id: str) -> dict[str, Flag]:
    """By scenario id."""
    return studio.store.sets.flags(set_id)


def flag(studio: Studio, set_id: str, scenario_id: str, by: str, note: str) -> None:
    """A flag that a colleague raised meanwhile keeps its name and its note."""
    note = note.strip()
    if (earlier := flags(studio, set_id).get(scenario_id)) and (earlier.by, earlier.note) != (by, note):
        by = ", ".join(dict.fromkeys(filter(None, (earlier.by, by))))
        note = "\n".join(filter(None, (earlier.note, note)))
    studio.store.sets.flag(set_id, Flag(scenario_id, by, note))


def unflag(studio: Studio, set_id: str, scenario_id: str) -> None:
    studio.store.sets.unflag(set_id, scenario_id)


def _spans(quote: str, text: str) -> Iterator[tuple[int, int]]:
    """A quote that runs over several passages is found line by line."""
    for part in [quote] if quote in text else filter(None, map(str.strip, quote.splitlines())):
        if (start := text.find(part)) >= 0:
            yield start, start + len(part)


def _shown(scenario: Scenario, quotes: Mapping[str, str]) -> Iterator[str]:
    """The words on a scenario's card. The names of the format's own fields are not among them."""
    yield from _words(scenario.model_copy(update={"world": None, "basis": ()}))
    yield from _words(scenario.world and (scenario.world.tables, scenario.world.facts))
    yield from _words([(basis.why, basis.values, basis.claim) for basis in scenario.basis])
    yield from (quotes.get(rule, "") for rule in scenario.cited_rules)


def _words(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _words(list(value.items()))
    elif isinstance(value, BaseModel):
        yield from _words([part for _, part in value if not isinstance(part, bool)])
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _words(part)
    elif value is not None:
        yield str(value)


def _plain(text: str) -> str:
    """Without case or accents, and with Turkish's four letters i as one."""
    return "".join(c for c in normalize("NFKD", text.casefold()) if not combining(c)).replace("ı", "i")
