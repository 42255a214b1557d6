"""Where sentences begin and end in Markdown or plain text, in English, Korean and Turkish."""

import re
from collections.abc import Iterator
from itertools import pairwise

MAX_PIECE = 600
Span = tuple[int, int]

# Whatever opens a line without being part of its words: indentation, quote and list markers, a check box.
MARKERS = re.compile(
    r"(?:[\s>]|(?:[-*+–]|\d{1,3}[.)]|\(\w\)|[a-z][.)]|[가나다라마바사][.)]|\[[ xX]\])(?=\s|$)|[•◦▪●○■‣①-⑳])*+"
)
_STRUCTURE = re.compile(r"[|#]|```|~~~|\{%|\{\{-?\s*(?:if|else|end|range|[#/])|</?[\w-]+>\s*$")
_LABEL = re.compile(r"[*_]{0,2}[^\W\d][\w/-]*(?: [\w/()-]+){0,3}[*_]{0,2}:[*_]{0,2}(?:\s|$)")
_CLOSERS = "\"'”’)]*_`"
_END = re.compile(
    rf"(?<![.!?…])[.!?…]++[{re.escape(_CLOSERS)}]*+\s++|[。！？]\s*|(?<=[다요])[.!?](?=[가-힣])"
)
_QUOTED = re.compile(
    r'(?<!\w)"[^"]{1,300}"|“[^“”]{1,300}”|\([^()]{1,300}\)|`[^`]{1,300}`|\{\{[^{}]{1,300}\}\}'
    r"|(?<!\w)'[^']{1,300}'(?!\w)"
)
_ABBREVIATION = re.compile(
    r"(?<![\w.])(?:(?:[^\W\d]\.)+[^\W\d]|mrs?|ms|dr|prof|st|vs|cf|approx|incl|excl|dept|örn|orn|bkz|sn|av|doç)$",
    re.IGNORECASE,
)
_BEFORE_NUMBER = re.compile(
    r"(?<!\w)(?:no|nr|art|sec|para|fig|ext|tel|min|max|maks|md|rs|p|jan|feb|apr|aug|sept?|oct|nov|dec|\d+)$",
    re.IGNORECASE,
)
_WRAP_COLUMN = 60


def words_start(line: str) -> int:
    match = MARKERS.match(line)
    return match.end() if match else 0


def is_wrapped(line: str, following: str) -> bool:
    """Whether the break between two lines falls inside a sentence."""
    start = words_start(following)
    words = following[start:]
    if not words or following[:start].strip("> \t") or _STRUCTURE.match(words):
        return False
    before = line[words_start(line) :].rstrip()
    if not before or _STRUCTURE.match(before) or _LABEL.match(words) or before.endswith(("\\", "<br>")):
        return False
    if words[0].islower() or before.endswith(",") or _ABBREVIATION.search(before[-12:].removesuffix(".")):
        return True
    width = len(line) + sum("가" <= letter <= "힣" for letter in line)
    return width >= _WRAP_COLUMN and not before.rstrip(_CLOSERS).endswith(tuple(".!?…。:;"))


def spans(text: str, *, whole_lines: bool = False) -> Iterator[Span]:
    """The pieces of `text` in order. Only markers, and lines with no letter or digit, are left out."""
    for start, end in _unwrapped(text):
        run = text[start:end]
        begin = 0
        for cut in [len(run)] if whole_lines else [*_sentence_ends(run), len(run)]:
            for first, last in _short(run, begin, cut):
                yield start + first, start + last
            begin = cut


def split(message: str) -> list[str]:
    """A chat message's sentences. Unlike a document's, its lines are not wrapped and may lack capitals."""
    found = []
    for line in message.splitlines():
        run = line[words_start(line) :]
        cuts = [0, *_sentence_ends(run, any_case=True), len(run)]
        found += [part for start, end in pairwise(cuts) if (part := run[start:end].strip())]
    return found


def _unwrapped(text: str) -> Iterator[Span]:
    lines = text.split("\n")
    start, offset = None, 0
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if start is None:
            start = offset + words_start(line)
        offset += len(line) + 1
        if not is_wrapped(line, following):
            if any(map(str.isalnum, text[start : offset - 1])):
                yield start, offset - 1
            start = None


def _sentence_ends(run: str, *, any_case: bool = False) -> Iterator[int]:
    quoted = {at for match in _QUOTED.finditer(run) for at in range(match.start(), match.end())}
    for match in _END.finditer(run):
        end = match.end()
        if end == len(run) or (run[end].islower() and not any_case) or (end - 1 in quoted and end in quoted):
            continue
        before = run[max(0, match.start() - 12) : match.start()]
        abbreviated = _ABBREVIATION.search(before) or (run[end].isdigit() and _BEFORE_NUMBER.search(before))
        numbering = match.start() < 12 and not any(map(str.isalpha, before))
        if not (match[0].startswith(".") and (abbreviated or numbering)):
            yield end


def _short(run: str, start: int, end: int) -> Iterator[Span]:
    """Trimmed parts of at most MAX_PIECE characters, cut after a clause or a word where there is one."""
    while start < end:
        cut = end
        if end - start > MAX_PIECE:
            window = (start + MAX_PIECE // 3, start + MAX_PIECE)
            found = (run.rfind(mark, *window) for mark in (". ", "; ", " | ", ", ", " ", "\n"))
            cut = next((at + 1 for at in found if at >= 0), start + MAX_PIECE)
        part = run[start:cut]
        if part.strip():
            yield cut - len(part.lstrip()), start + len(part.rstrip())
        start = cut
