"""A policy's sentences, each with its surroundings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from policy_generator.inputs.policy import Passage, sentences
from policy_generator.llm.prompts import quoted

LONGEST_RULE = 1200
_REFERS_BACK = re.compile(r"(This|That) (also )?((has to|must|should) be done|applies|holds)\b")


@dataclass(frozen=True)
class Statement:
    """A sentence of the policy. Code cuts it out, so a rule's quote is exact whatever the model says."""

    text: str
    lines: tuple[int, int]
    passage: Passage

    @property
    def shown(self) -> str:
        """With as much of its surroundings as a reader needs."""
        before = self.passage.text.partition(self.text)[0].strip(" \n-*+0123456789.|")
        lead = f"{self.passage.lead} {before}".strip()[-400:]
        lines = {"Section": " > ".join(self.sections), "Under": lead, "Sentence": self.text}
        return "\n".join(f"{label}: {quoted(text)}" for label, text in lines.items() if text)

    @property
    def sections(self) -> tuple[str, ...]:
        """The headings below the title, whose words would match every tool."""
        return self.passage.headings[1:] or self.passage.headings


def statements(passages: Sequence[Passage]) -> list[Statement]:
    """The line that introduces a list is left out: each of the list's items is read together with it."""
    leads = {line for passage in passages for line in passage.lead.splitlines() if line.endswith(":")}
    prose = (p for p in passages if p.kind not in ("heading", "front_matter", "table_header"))
    pieces = (statement for passage in prose for statement in _statements_in(passage))
    return [s for s in pieces if any(map(str.isalpha, s.text)) and s.text not in leads]


def _statements_in(passage: Passage) -> list[Statement]:
    """A sentence such as "This applies to members too" stays with the one that it is about."""
    found: list[Statement] = []
    start = end = 0
    for piece in sentences(passage):
        at = passage.text.index(piece.text, end)
        end = at + len(piece.text)
        if found and _REFERS_BACK.match(piece.text) and end - start <= LONGEST_RULE:
            found[-1] = Statement(passage.text[start:end], (found[-1].lines[0], piece.lines[1]), passage)
        else:
            found.append(Statement(piece.text, piece.lines, passage))
            start = at
    return found
