"""Finding a model's quote in a transcript, so that no verdict rests on words that were never said."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from unicodedata import category, normalize

from policy_generator.llm.prompts import quoted
from policy_studio.judge.verdicts import Event, shown
from policy_studio.results.transcript import Said

_GAP = re.compile(r"\[?(?:\.\.\.|…)\]?")
_ESCAPE = re.compile(r"(?<!\\)\\++[ntr]")
_FIRST_UNSPACED = "\u0e00"
"""From Thai on come the scripts in which a word may start anywhere."""


@dataclass(frozen=True)
class Quote:
    at: Event
    passage: str | None
    """The transcript's own text for it. None stands for the whole event."""


def numbered(transcript: Iterable[Event]) -> str:
    """The transcript for a prompt, one JSON value a line, so that nobody's words can pose as another line."""
    lines: list[str] = []
    batch = None
    for event in transcript:
        sent_in = None if isinstance(event, Said) else event.message
        lines.append(f"{event.position + 1}. {_line(event, together=batch is not None and batch == sent_in)}")
        batch = sent_in
    return "\n".join(lines)


def find_quote(quote: str, events: Iterable[Event], line: int = 0) -> Quote | None:
    """Looks in the cited line of `numbered` first, then in the rest, as models miscount.

    Case, spacing and punctuation may differ, and "..." may stand for words left out.
    """
    pieces = [letters for piece in _GAP.split(quote) if (letters := _letters(piece)[0])]
    for event in sorted(events, key=lambda event: event.position + 1 != line) if pieces else ():
        if span := _span(pieces, text := shown(event)):
            return Quote(event, text[span] if isinstance(event, Said) else None)
        if _span(pieces, _line(event)) and "".join(pieces) not in ("agent", "customer"):
            return Quote(event, None)
    return None


def _line(event: Event, *, together: bool = False) -> str:
    if isinstance(event, Said):
        return quoted({"customer" if event.speaker == "user" else "agent": event.text})
    arguments = event.raw_arguments if event.arguments is None else event.arguments
    result = "(no result was recorded)" if event.result is None else event.result
    line = {"tool_call": event.name, "arguments": arguments, "result": result}
    return quoted({**line, "sent_with_previous_call": True} if together else line)


def _letters(text: str) -> tuple[str, list[int]]:
    """The letters and digits of `text` in one case and without accents, and the place of each."""
    text = _ESCAPE.sub(lambda escape: " " * len(escape[0]), text)
    found = [
        (letter, place)
        for place, character in enumerate(text)
        for letter in normalize("NFKD", character).casefold().replace("ı", "i")
        if letter.isalnum()
    ]
    return "".join(letter for letter, _ in found), [place for _, place in found]


def _span(pieces: list[str], text: str) -> slice | None:
    """Where the pieces stand in order, each from the start of a word: "able to" is not in "unable to"."""
    letters, places = _letters(text)
    first, end = None, 0
    for piece in pieces:
        start = letters.find(piece, end)
        while start > 0 and places[start] - places[start - 1] <= 1 and piece[0] < _FIRST_UNSPACED:
            start = letters.find(piece, start + 1)
        if start < 0:
            return None
        first, end = places[start] if first is None else first, start + len(piece)
    stop = places[end - 1] + 1
    while stop < len(text) and (category(text[stop])[0] == "M" or text[stop] in ".?!%。"):
        stop += 1
    return slice(first - 1 if first and category(text[first - 1]) == "Sc" else first, stop)
