"""Text cut where it is quoted: a transcript by its verdicts, and a policy by its rules."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeVar

from policy_generator.llm.model import Message
from policy_studio.results.conversation import Verdict
from policy_studio.results.transcript import Said, ToolCall, events

T = TypeVar("T")


@dataclass(frozen=True)
class Line:
    event: Said | ToolCall
    pieces: list[tuple[str, list[Verdict]]]
    verdicts: list[Verdict]
    missed: list[Verdict] = field(default_factory=list)
    """Failures with no words to mark, such as something never said, that were due by this line."""

    @property
    def speaker(self) -> str:
        return self.event.speaker if isinstance(self.event, Said) else "tool"


def cut(text: str, spans: Sequence[tuple[int, int, T]]) -> list[tuple[str, list[T]]]:
    """The text in pieces, each with whatever quotes it."""
    cuts = sorted({0, len(text), *(place for start, end, _ in spans for place in (start, end))})
    return [
        (text[first:last], [by for start, end, by in spans if start <= first < end])
        for first, last in pairwise(cuts)
    ]


def marked(messages: Sequence[Message], verdicts: Sequence[Verdict] = ()) -> list[Line]:
    """Every unmet verdict has a place: its quote, or else the end of its turn or of the conversation."""
    lines = [_line(event, verdicts) for event in events(messages)]
    placed = [verdict for line in lines for verdict in line.verdicts]
    for verdict in verdicts:
        if lines and verdict.stands is False and verdict not in placed:
            next((n for n in reversed(lines) if n.event.turn == verdict.turn), lines[-1]).missed.append(
                verdict
            )
    return lines


def _line(event: Said | ToolCall, verdicts: Sequence[Verdict]) -> Line:
    text = event.text if isinstance(event, Said) else f"{event.name}({event.raw_arguments})"
    quoted = []
    for verdict in verdicts:
        quote = (verdict.quote or "").removesuffix("…")
        if quote and _may_quote(verdict, event) and (start := text.find(quote)) >= 0:
            quoted.append((start, start + len(quote), verdict))
    return Line(event, cut(text, quoted), [verdict for _, _, verdict in quoted])


def _may_quote(verdict: Verdict, event: Said | ToolCall) -> bool:
    if verdict.turn != event.turn or verdict.stands is None:
        return False
    # A disclosure is the agent's, even when the user said the same words first.
    # One that was missed quotes the call that it was due before.
    return not verdict.kind.endswith("disclosure") or not isinstance(event, Said) or event.speaker == "agent"
