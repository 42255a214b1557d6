"""A policy as passages that keep their lines, their headings and the text that introduces them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from policy_generator.base.errors import InputError
from policy_generator.base.structured import check_size
from policy_generator.inputs import sentences as prose

MAX_POLICY_MB = 2
MAX_CONTEXT = 2000
"""Characters of a lead or a heading's title, which every passage under it repeats."""

Kind = Literal[
    "heading",
    "paragraph",
    "list_item",
    "table_header",
    "table_row",
    "code",
    "html",
    "front_matter",
    "divider",
]

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n\s*(?:#.*\n)*[\w-]+ ?[:=].*\n(?:.*\n)*?\1[ \t]*$", re.M)
_LONE_TAG = re.compile(r"\s*</?(?!(?:pre|script|style|textarea)\b)[A-Za-z][\w-]*(?: [\w-]+=[^<>]*)?/?>\s*")
_BULLET = re.compile(r"^([ \t]*)[•◦▪●○■‣][ \t]*")
_HTML_HEADING = re.compile(r"\s*<h([1-6])\b[^<>]*>([^<>]*)</h\1>\s*", re.IGNORECASE)
_FILE = re.compile(r"^\[File: (.+)\]$", re.M)
_LEAVES: dict[str, Kind] = {"fence": "code", "html_block": "html", "hr": "divider"}


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    """Exactly its source lines."""
    lines: tuple[int, int]
    """First and last, counted from 1."""
    headings: tuple[str, ...] = ()
    """Outermost first. A heading's own title is the last."""
    kind: Kind = "paragraph"
    lead: str = ""
    """What it needs in order to be understood: its list's introduction, parent items or header row."""
    file: str = ""
    """Named only in a policy that was converted, or made from several files."""


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    """An exact substring of the policy."""
    lines: tuple[int, int]


def parse_policy(text: str, name: str) -> tuple[Passage, ...]:
    """Every non-blank line is in exactly one passage."""
    check_size(text, name, MAX_POLICY_MB)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not any(map(str.isalnum, text)):
        raise InputError(f"{name}: the policy is empty. Write its rules as Markdown or plain text.")
    opening, *files = _FILE.split(text)
    passages = list(_Reader(opening).read())
    line = opening.count("\n") + 1
    # Each file is read by itself, so that no heading, list or open fence runs on into the next.
    for file, part in zip(files[::2], files[1::2], strict=True):
        passages.append(Passage(f"[File: {file}]", (line, line), (file,), "heading", file=file))
        passages += (
            replace(p, lines=(p.lines[0] + line - 1, p.lines[1] + line - 1), file=file)
            for p in _Reader(part).read()
        )
        line += part.count("\n")
    return tuple(passages)


def file_line(name: str) -> str:
    """The line under which a file's text stands in a policy."""
    return f"[File: {name}]" if name.isprintable() else f"[File: {ascii(name)[1:-1]}]"


def file_at(text: str, line: int) -> str:
    """The file that a line of the policy came from, or "" where the policy names none."""
    return next((name for start, name in reversed(_file_starts(text)) if start <= line), "")


@lru_cache(maxsize=4)
def _file_starts(text: str) -> list[tuple[int, str]]:
    found = (_FILE.match(line) for line in text.split("\n"))
    return [(number, named[1]) for number, named in enumerate(found, 1) if named]


def sentences(passage: Passage) -> tuple[Piece, ...]:
    """The passage cut at sentence ends and unwrapped line ends. A row or a heading stays whole."""
    text = passage.text
    whole = passage.kind in ("heading", "table_header", "table_row")
    pieces = []
    line, seen = passage.lines[0], 0
    for start, end in prose.spans(text, whole_lines=whole):
        line += text.count("\n", seen, start)
        seen = start
        pieces.append(Piece(text[start:end], (line, line + text.count("\n", start, end))))
    return tuple(pieces)


def _for_parser(line: str) -> str:
    line = line.replace("\xa0", " ")
    if _LONE_TAG.fullmatch(line):
        # Prompts wrap Markdown in <tags>, which would hide it. This kind of HTML block ends on its own line.
        return line[: line.index("<")] + "<??>"
    return _BULLET.sub(r"\1- ", line)


class _Reader:
    """Walks markdown-it's block tokens. Lines that no token claims become passages too."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._lines = text.split("\n")
        self._passages: list[Passage] = []
        self._done = 0
        self._levels: list[int] = []
        self._headings: tuple[str, ...] = ()
        # One entry for each open list, item or table: what it lends to the passages inside it.
        self._leads: list[str] = []
        self._item_opens = False

    def read(self) -> tuple[Passage, ...]:
        if front := _FRONT_MATTER.match(self._text):
            self._add("front_matter", 0, front[0].count("\n") + 1)
        shown = [""] * self._done + [_for_parser(line) for line in self._lines[self._done :]]
        parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")
        # Indented text in a policy is prose, not code.
        parser.disable(["code", "reference", "inline", "text_join"])
        # Taking tokens before each block, not at the end, keeps memory small and the time linear.
        parser.block.ruler.before("table", "take", lambda state, *_: self._take(state.tokens))
        self._take(parser.parse("\n".join(shown)))
        self._catch_up(len(self._lines))
        return tuple(self._passages)

    def _take(self, tokens: list[Token]) -> bool:
        """Empty `tokens` into passages. As a parser rule, it matches nothing."""
        for index, token in enumerate(tokens):
            if token.type in ("bullet_list_close", "ordered_list_close", "list_item_close", "table_close"):
                self._leads.pop()
                self._item_opens = False
            elif token.map:
                self._block(token, tokens[index + 1 : index + 2], *token.map)
        tokens.clear()
        return False

    def _block(self, token: Token, following: list[Token], start: int, end: int) -> None:
        match token.type:
            case "bullet_list_open" | "ordered_list_open" | "table_open":
                self._leads.append(self._introduction(start))
            case "list_item_open":
                self._leads.append("")
                self._item_opens = True
            case "heading_open":
                self._heading(int(token.tag[1]), following[0].content, start, end)
            case "paragraph_open":
                self._paragraph(start, end)
            case "thead_open":
                self._add("table_header", start, end + 1)
                self._leads[-1] = f"{self._leads[-1]}\n{self._lines[start].strip()}".strip()[:MAX_CONTEXT]
            case "tr_open":
                self._add("table_row", start, end)
            case "html_block" if title := _HTML_HEADING.fullmatch(self._lines[start]):
                self._heading(int(title[1]), title[2].strip(), start, start + 1)
                self._add("html", start + 1, end)
            case leaf if leaf in _LEAVES:
                self._add(_LEAVES[leaf], start, end)

    def _heading(self, level: int, title: str, start: int, end: int) -> None:
        underlined = end - start > 1
        if underlined and ("\n" in title or title.endswith(".")):
            # Prose with a divider straight under it, which Markdown takes for a heading.
            self._paragraph(start, end - 1)
            return
        self._catch_up(start)
        outer = sum(other < level for other in self._levels)
        self._levels[outer:] = [level]
        self._headings = (*self._headings[:outer], title[:MAX_CONTEXT])
        self._add("heading", start, end)

    def _paragraph(self, start: int, end: int) -> None:
        if not self._item_opens:
            self._add("paragraph", start, end)
            return
        item_end = next(self._unindented(start, end), end)
        self._add("list_item", start, item_end)
        item = "\n".join(self._lines[start:item_end])
        self._leads[-1] = item[prose.words_start(item) :].strip()[-prose.MAX_PIECE :]
        if item_end < end:
            # Markdown glues an unindented line to the item above. Its author meant a new paragraph.
            self._leads = [""] * len(self._leads)
            self._add("paragraph", item_end, end)
            self._leads[0] = self._introduction(end)

    def _unindented(self, start: int, end: int) -> Iterator[int]:
        for number in range(start + 1, end):
            line = self._lines[number]
            if line[0] not in " \t>" and not prose.is_wrapped(self._lines[number - 1], line):
                yield number

    def _introduction(self, start: int) -> str:
        """The end of the paragraph just above a list or table, unless it reads as finished."""
        self._catch_up(start)
        if not self._passages or (above := self._passages[-1]).kind != "paragraph":
            return ""
        last = "".join(piece.text for piece in sentences(above)[-1:])
        finished = last.rstrip("*_").endswith((".", "!")) and above.lines[1] < start
        points_ahead = re.search(
            r"following|follows|below|these|다음|아래|aşağıda|asagida", last, re.IGNORECASE
        )
        return "" if last in self._leads or (finished and not points_ahead) else last

    def _catch_up(self, start: int) -> None:
        while self._done < start:
            line = self._lines[self._done]
            self._done += 1
            if line.strip():
                kind: Kind = "paragraph" if any(map(str.isalnum, line)) else "divider"
                self._passages.append(Passage(line, (self._done, self._done), self._headings, kind))

    def _add(self, kind: Kind, start: int, end: int) -> None:
        self._catch_up(start)
        self._item_opens = False
        filled = [n for n in range(self._done, min(end, len(self._lines))) if self._lines[n].strip()]
        if filled:
            self._done = filled[-1] + 1
            text = "\n".join(self._lines[filled[0] : self._done])
            lead = "\n".join(filter(None, self._leads))[-MAX_CONTEXT:]
            self._passages.append(Passage(text, (filled[0] + 1, self._done), self._headings, kind, lead))
