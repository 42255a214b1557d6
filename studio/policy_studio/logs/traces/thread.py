"""One agent's line of talk. Each model call repeats the history, and only what is new in it is added."""

import json
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile

from policy_studio.logs.messages.pieces import Call, Piece, Result, Words
from policy_studio.logs.traces.exchange import Exchange
from policy_studio.logs.traces.steps import parsed

Key = tuple[str, str]


@dataclass(eq=False)
class Entry:
    """Words, or a call with its result."""

    piece: Words | Call
    key: Key
    trace: str
    time: float
    message: object
    """Equal for the entries of one message."""
    result: str | None = None


def key_of(piece: Words | Call) -> Key:
    """Equal for a piece and its repetition in a history, which may change its spacing or its id."""
    if isinstance(piece, Words):
        return piece.role, "".join(piece.text.split())
    return f"call {piece.name}", json.dumps(parsed(piece.arguments) or {}, sort_keys=True)


def by_agent(piece: Piece) -> bool:
    return isinstance(piece, Call) or (isinstance(piece, Words) and piece.role == "assistant")


class Thread:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.instructions: dict[str, float] = {}
        """Each set of instructions, and when it was first given."""
        self.traces: set[str] = set()
        self.call_ids: set[str | None] = set()
        self.counts = Counter[Key]()
        self.times: list[float] = []
        """When each model call began."""
        self.waits: list[tuple[float, float]] = []
        """From each model call that called a tool to the next, which was given the result."""

    def add(self, exchange: Exchange, trace_start: float) -> None:
        """Raises ValueError for a result that answers no call."""
        step = exchange.step
        # The customer spoke before anything in the trace happened.
        asked_at = step.start if step.trace in self.traces else min(trace_start, step.start)
        self.instructions.setdefault(exchange.instructions, asked_at)
        history = [(number, piece) for number, pieces in enumerate(exchange.asked) for piece in pieces]
        if self.times and history and isinstance(history[-1][1], Result) and step.trace in self.traces:
            self.waits.append((self.times[-1], step.start))
        self.times.append(step.start)
        start, repeated = self._known(history, step.trace)
        self.traces.add(step.trace)
        sent: object = None
        for number, piece in history[start:]:
            if isinstance(piece, Words) and repeated[key_of(piece)] > 0:
                repeated[key_of(piece)] -= 1
                continue
            # A history may list calls that were sent together as a message each.
            sent = sent if sent and isinstance(piece, Call) else (step.trace, step.id, number)
            self._add(piece, step.trace, asked_at, sent)
            sent = sent if by_agent(piece) else None
        for piece in exchange.answer:
            self._add(piece, step.trace, step.start, (step.trace, step.id))

    def _known(self, history: list[tuple[int, Piece]], trace: str) -> tuple[int, Counter[Key]]:
        """Where the new part of a history starts, and the customer's words there that are not new."""
        last_own = max((i for i, (_, piece) in enumerate(history) if by_agent(piece)), default=-1)
        start, anchor, seen = 0, None, Counter[Key]()
        for index, (_, piece) in enumerate(history[: last_own + 1]):
            if not isinstance(piece, Result):
                seen[key := key_of(piece)] += 1
                if seen[key] <= self.counts[key]:
                    start, anchor = index + 1, key
        if start <= last_own:
            return start, Counter()
        latest = reversed(self.entries)
        if anchor:
            since = list(takewhile(lambda entry: entry.key != anchor, latest))
        else:
            since = list(takewhile(lambda entry: entry.trace == trace, latest))
            since = since or list(takewhile(lambda entry: not by_agent(entry.piece), reversed(self.entries)))
        return start, Counter(entry.key for entry in since if not by_agent(entry.piece))

    def _add(self, piece: Piece, trace: str, time: float, message: object) -> None:
        if isinstance(piece, Result):
            self._answer(piece)
            return
        time = max(time, self.entries[-1].time) if self.entries else time
        self.entries.append(entry := Entry(piece, key_of(piece), trace, time, message))
        self.counts[entry.key] += 1
        if isinstance(piece, Call):
            self.call_ids.add(piece.id)

    def _answer(self, result: Result) -> None:
        """An id that no call has may be one that a library made up later, so then name and order decide."""
        named = result.id is not None and result.id in self.call_ids
        waiting = {
            entry: (entry.piece.name == result.name, entry.time)
            for entry in self.entries
            if isinstance(entry.piece, Call)
            and entry.result is None
            and (entry.piece.id == result.id or not named)
        }
        if waiting:
            max(waiting, key=waiting.__getitem__).result = result.text
        elif not self.call_ids:
            raise ValueError("a tool result answers no call, so part of the session is missing.")
