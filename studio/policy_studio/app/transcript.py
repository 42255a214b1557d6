"""A transcript, cut where the verdicts quote it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from policy_generator.llm.model import Message
from policy_studio.results.conversation import Verdict
from policy_studio.results.transcript import Said, ToolCall, events


@dataclass(frozen=True)
class Line:
    event: Said | ToolCall
    pieces: list[tuple[str, bool | None]]
    """Its text, each piece with what the verdict that quotes it found. None is not quoted."""
    verdicts: list[Verdict]

    @property
    def speaker(self) -> str:
        return self.event.speaker if isinstance(self.event, Said) else "tool"


def marked(messages: Sequence[Message], verdicts: Sequence[Verdict] = ()) -> list[Line]:
    return [_line(event, verdicts) for event in events(messages)]


def _line(event: Said | ToolCall, verdicts: Sequence[Verdict]) -> Line:
    text = event.text if isinstance(event, Said) else f"{event.name}({event.raw_arguments})"
    quoted = []
    for verdict in verdicts:
        quote = (verdict.quote or "").removesuffix("…")
        if quote and _may_quote(verdict, event) and (start := text.find(quote)) >= 0:
            quoted.append((start, start + len(quote), verdict))

    def finding(piece: tuple[int, int]) -> bool | None:
        found = [bool(verdict.stands) for start, end, verdict in quoted if start <= piece[0] < end]
        return all(found) if found else None

    cuts = sorted({0, len(text), *(cut for start, end, _ in quoted for cut in (start, end))})
    pieces = [
        ("".join(text[start:end] for start, end in run), met) for met, run in groupby(pairwise(cuts), finding)
    ]
    return Line(event, pieces, [verdict for _, _, verdict in quoted])


def _may_quote(verdict: Verdict, event: Said | ToolCall) -> bool:
    if verdict.turn != event.turn or verdict.stands is None:
        return False
    # A disclosure is the agent's, even when the user said the same words first.
    return not verdict.kind.endswith("disclosure") or (isinstance(event, Said) and event.speaker == "agent")
