"""A policy's rules, as a capable model lists them with the whole policy in view. Code checks each quote."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from policy_generator.base.errors import InputError
from policy_generator.base.frozen import Frozen
from policy_generator.inputs.policy import Passage, parse_policy
from policy_generator.inputs.rule_ids import numbered
from policy_generator.llm.asking import ask_typed
from policy_generator.llm.model import Model
from policy_generator.llm.prompts import Prompts
from policy_generator.llm.together import Progress, each
from policy_generator.scenario import Rule, RuleKind

PROMPTS = Prompts(Path(__file__).parent / "prompts")
SECTION_CHARS = 20_000
_STATES_NOTHING = ("heading", "divider", "table_header", "front_matter")


class _Listed(Frozen):
    lines: tuple[int, int]
    quote: str | None = None
    kind: RuleKind
    condition: str = ""


class _Listing(Frozen):
    rules: tuple[_Listed, ...]
    other_lines: tuple[tuple[int, int], ...] = ()


class _Policy:
    def __init__(self, text: str) -> None:
        self.passages = parse_policy(text, "policy")
        self.lines = re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))
        self.passage_at = {line: p for p in self.passages for line in _span(p.lines)}

    def text_of(self, lines: tuple[int, int]) -> str:
        return "\n".join(self.lines[lines[0] - 1 : lines[1]])

    def context(self, line: int) -> tuple[tuple[str, ...], str]:
        passage = self.passage_at.get(line)
        return (passage.headings, passage.lead) if passage else ((), "")

    def rule(self, listed: _Listed) -> Rule:
        first, last = listed.lines
        if not (first in self.passage_at and first <= last <= len(self.lines)):
            raise ValueError(f"lines {first} to {last} do not start on a line of the policy's text")
        text = self.text_of(listed.lines)
        found = _pattern(listed.quote or text).search(text)
        if not found:
            raise ValueError(
                f"the quote for lines {first} to {last} is not in them. Copy it, or leave it out"
            )
        start = first + text.count("\n", 0, found.start())
        return Rule(
            id="",
            quote=found[0],
            lines=(start, start + found[0].count("\n")),
            headings=self.context(start)[0],
            kind=listed.kind,
            condition=listed.condition,
        )


async def read_rules(
    policy_text: str,
    model: Model,
    *,
    previous_policy: str = "",
    previous_rules: Sequence[Rule] = (),
    retired_ids: Sequence[str] = (),
    progress: Progress,
    concurrency: int,
) -> tuple[Rule, ...]:
    """In a revision, only the passages that changed are read again."""
    policy = _Policy(policy_text)
    kept, unread = _unchanged(policy, previous_policy, previous_rules)
    shown = "\n".join(f"{number}| {line}" for number, line in enumerate(policy.lines, 1) if line.strip())

    async def read(section: list[Passage]) -> list[Rule]:
        def check(listing: _Listing) -> None:
            spans = [*(policy.rule(rule).lines for rule in listing.rules), *listing.other_lines]
            if missed := [p for p in section if not any(_overlap(p.lines, span) for span in spans)]:
                raise ValueError(f"lines {_ranges(missed)} are in neither list")
            if not listing.rules and not previous_rules and len(section) == len(unread):
                raise ValueError("it lists no rule")

        messages = PROMPTS.chat("rules", policy=shown, lines=_ranges(section))
        listing = await ask_typed(model, messages, _Listing, check=check, max_tokens=12_000)
        rules = map(policy.rule, listing.rules)
        return [rule for rule in rules if any(_overlap(rule.lines, p.lines) for p in section)]

    sections = list(_sections(unread))
    fresh = await each("Reading the rules", read, sections, progress=progress, concurrency=concurrency)
    distinct = {(r.lines, r.quote): r for r in [*(rule for rules in fresh for rule in rules), *kept]}
    in_order = sorted(distinct.values(), key=lambda r: (r.lines[0], policy.text_of(r.lines).find(r.quote)))
    return tuple(numbered(in_order, previous_rules, retired_ids))


def relocated(rules: Sequence[Rule], policy_text: str, name: str) -> tuple[Rule, ...]:
    """A playbook's rules, at the lines where their words now stand."""
    text = "\n".join(_Policy(policy_text).lines)
    moved = []
    for rule in rules:
        starts = [text.count("\n", 0, found.start()) + 1 for found in _pattern(rule.quote).finditer(text)]
        if not starts:
            raise InputError(
                f"{name}: rule {rule.id} quotes words that are not in the policy. Copy its new words into "
                '"rules", or revise the set without this playbook.'
            )
        start = min(starts, key=lambda line: abs(line - rule.lines[0]))
        moved.append(rule.model_copy(update={"lines": (start, start + rule.quote.count("\n"))}))
    return tuple(moved)


def _unchanged(
    policy: _Policy, previous_text: str, previous_rules: Sequence[Rule]
) -> tuple[list[Rule], list[Passage]]:
    """The earlier rules that the edit left alone, and the passages to read."""
    stating = [passage for passage in policy.passages if passage.kind not in _STATES_NOTHING]
    if not (previous_text.strip() and previous_rules):
        return [], stating or list(policy.passages)
    old = _Policy(previous_text)
    blocks = SequenceMatcher(None, old.lines, policy.lines).get_matching_blocks()
    same = {a + n: b + n for a, b, size in blocks for n in range(1, size + 1)}
    same = {a: b for a, b in same.items() if old.context(a) == policy.context(b)}
    settled, kept = set(same.values()), []
    for rule in previous_rules:
        lines = [same.get(line, 0) for line in _span(rule.lines)]
        if all(lines) and lines[-1] - lines[0] == len(lines) - 1:
            kept.append(rule.model_copy(update={"lines": (lines[0], lines[-1])}))
        else:
            settled -= set(lines)
    unread = [passage for passage in stating if not settled.issuperset(_span(passage.lines))]
    return [rule for rule in kept if not any(_overlap(rule.lines, p.lines) for p in unread)], unread


def _sections(passages: Sequence[Passage]) -> Iterator[list[Passage]]:
    section: list[Passage] = []
    size = 0
    for passage in passages:
        new_topic = section and passage.headings != section[-1].headings
        if size > (SECTION_CHARS if new_topic else 2 * SECTION_CHARS):
            yield section
            section, size = [], 0
        section.append(passage)
        size += len(passage.text)
    if section:
        yield section


def _pattern(quote: str) -> re.Pattern[str]:
    return re.compile(r"\s+".join(map(re.escape, quote.split())) or "(?!)")


def _span(lines: tuple[int, int]) -> range:
    return range(lines[0], lines[1] + 1)


def _overlap(one: tuple[int, int], other: tuple[int, int]) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]


def _ranges(passages: Sequence[Passage]) -> str:
    spans: list[list[int]] = []
    for first, last in (passage.lines for passage in passages):
        if spans and first <= spans[-1][1] + 2:
            spans[-1][1] = last
        else:
            spans.append([first, last])
    return ", ".join(f"{first}-{last}" if last > first else str(first) for first, last in spans)
