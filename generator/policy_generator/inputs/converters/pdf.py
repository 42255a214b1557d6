"""A PDF's text as Markdown. A PDF knows only where its words stand, so its paragraphs are worked out."""

import io
import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pdfplumber
from pdfminer.pdfdocument import PDFEncryptionError
from pdfplumber.page import Page

from policy_generator.base.errors import InputError
from policy_generator.inputs.converters.pdf_pages import pages_of

MAX_PAGES = 500

_BULLET = re.compile(r"[•◦▪●○■‣·\ue000-\uf8ff]\s*|[-–*o] (?=\S)")
_NUMBER = re.compile(r"\(?(\d{1,3}(\.\d{1,3})*|[a-z]|[ivx]{1,4})[.)] ")
_MARGIN = 0.1
"""The share of a page, at its top and at its foot, where running heads and page numbers stand."""
_STAMP = 80
"""As many characters as a scanner or a signature may print on a page that is a picture."""

logging.getLogger("pdfminer").setLevel(logging.ERROR)


@dataclass(frozen=True)
class _Line:
    text: str
    page: int
    left: float = 0
    right: float = 0
    top: float = 0
    size: float = 0
    """Of its type. Zero for a table, whose `text` is its Markdown."""
    first_word: float = 0
    """How wide that is, to tell whether it would have fitted on the line before."""
    in_margin: bool = False


def read(name: str, data: bytes) -> str:
    lines: list[_Line] = []
    pictures = []
    try:
        with pdfplumber.open(io.BytesIO(data)) as document:
            if (pages := len(document.pages)) > MAX_PAGES:
                raise InputError(f"{name}: has more than the limit of {MAX_PAGES} pages. Split it.")
            for page in pages_of(document):
                if _is_picture(page):
                    pictures.append(page.page_number)
                lines += _lines(page)
    except InputError:
        raise
    except Exception as error:  # Damage surfaces as whatever the parser happens to raise.
        if any(isinstance(cause, PDFEncryptionError) for cause in (error, *error.args)):
            raise InputError(
                f"{name}: this PDF is locked with a password. Save a copy without one."
            ) from None
        raise InputError(f"{name}: damaged, or not a PDF ({str(error)[:100]}). Export it again.") from None
    # A first page that is a picture is taken for a cover, if the rest is text.
    if not lines or pictures not in ([], [1]) or len(pictures) == pages:
        which = f"page {pictures[-1]} of this PDF" if 0 < len(pictures) < pages else "this PDF"
        raise InputError(
            f"{name}: {which} is scanned or drawn, and has no text to read. "
            "Run text recognition (OCR) on it, or use the document that it was made from."
        )
    if sum(line.text.count("(cid:") for line in lines) > len(lines):
        raise InputError(f"{name}: its fonts do not say which letters they draw. Use the original document.")
    cover = "(The first page is a picture, and was not read.)\n\n" if pictures else ""
    return cover + _markdown(_without_running_heads(lines, pages))


def _is_picture(page: Page) -> bool:
    covered = sum(image["width"] * image["height"] for image in page.images)
    return len(page.chars) < _STAMP and bool(covered > page.width * page.height / 3)


def _lines(page: Page) -> Iterator[_Line]:
    """In the order that they were written, which keeps columns apart. A ruled table is one line."""
    tables = [t for t in page.find_tables() if len(t.rows) > 1 and len(t.columns) > 1]
    cells: dict[Any, list[str]] = {cell: [] for table in tables for cell in table.cells}
    runs: list[Any] = []
    for word in page.extract_words(use_text_flow=True, return_chars=True, x_tolerance_ratio=0.15):
        x, y = (word["x0"] + word["x1"]) / 2, (word["top"] + word["bottom"]) / 2
        if cell := next((c for c in cells if c[0] <= x < c[2] and c[1] <= y < c[3]), None):
            cells[cell].append(word["text"])
            if table := next((t for t in tables if cell in t.cells), None):
                tables.remove(table)
                runs.append(table)
        elif runs and isinstance(runs[-1], list) and _continues(runs[-1][-1], word):
            runs[-1].append(word)
        else:
            runs.append([word])
    for run in runs:
        yield _line(run, page) if isinstance(run, list) else _Line(_table(run, cells), page.page_number)


def _continues(last: dict[str, Any], word: dict[str, Any]) -> bool:
    return bool(
        word["top"] < last["bottom"] - 2 and last["top"] < word["bottom"] - 2 and word["x0"] > last["x0"]
    )


def _line(words: list[dict[str, Any]], page: Page) -> _Line:
    sizes = Counter(round(char["size"], 1) for word in words for char in word["chars"])
    first = words[0]
    return _Line(
        " ".join(word["text"] for word in words),
        page.page_number,
        left=first["x0"],
        right=words[-1]["x1"],
        top=words[-1]["top"],
        size=max(sizes.most_common(1)[0][0], 1),
        first_word=first["x1"] - first["x0"],
        in_margin=not _MARGIN < first["top"] / page.height < 1 - _MARGIN,
    )


def _table(table: Any, cells: dict[Any, list[str]]) -> str:
    rows = [[" ".join(cells.get(cell, ())).replace("|", "\\|") for cell in row.cells] for row in table.rows]
    rows.insert(1, ["---"] * len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _without_running_heads(lines: list[_Line], pages: int) -> list[_Line]:
    """What stands at the same place in the margin of most pages, the same but for the page's number."""

    def key(line: _Line) -> tuple[str, int]:
        return re.sub(rf"\b({line.page}|{pages})\b", "", line.text).strip("0123456789"), round(line.top)

    counts = Counter(key(line) for line in lines if line.in_margin)
    return [line for line in lines if not (line.in_margin and counts[key(line)] > max(1, pages / 2))]


def _markdown(lines: list[_Line]) -> str:
    sizes = Counter[float]()
    for line in lines:
        sizes[line.size] += len(line.text) if line.size else 0
    body = max(sizes, key=sizes.__getitem__, default=0)
    larger = sorted((size for size in sizes if size > body * 1.05), reverse=True)
    blocks: list[str] = []
    indents: list[float] = []
    for first, text in _paragraphs(lines):
        bullet = _BULLET.match(text)
        if first.size in larger and len(text) < 120 and not text.endswith((".", ":")):
            text, indents = f"{'#' * min(larger.index(first.size) + 1, 6)} {text}", []
        elif first.size and (bullet or _NUMBER.match(text)):
            indents = [left for left in indents if left < first.left - first.size] + [first.left]
            text = "    " * (len(indents) - 1) + (f"- {text[bullet.end() :]}" if bullet else text)
        else:
            indents = []
        blocks.append(text)
    return "\n\n".join(blocks)


def _paragraphs(lines: list[_Line]) -> Iterator[tuple[_Line, str]]:
    """Each one's first line and its text, joined across lines and pages."""
    steps = Counter(
        round(b.top - a.top) for a, b in pairwise(lines) if a.size == b.size and b.top > a.top + a.size
    )
    leading = min((step for step, count in steps.items() if count * 10 >= steps.total()), default=0)
    start = 0
    for end in range(1, len(lines) + 1):
        if end == len(lines) or not _wraps(lines, end, leading):
            text = "".join(
                line.text + ("" if re.search(r"\w[-/]$", line.text) else " ") for line in lines[start:end]
            )
            yield lines[start], text.strip()
            start = end


def _wraps(lines: list[_Line], index: int, leading: float) -> bool:
    """Whether this line goes on from the one before it, which had no room left for its first word."""
    above, line = lines[index - 1], lines[index]
    if not line.size or line.size != above.size or _BULLET.match(line.text):
        return False
    if line.page == above.page and line.top - above.top > max(leading * 1.15, line.size * 1.5):
        return False
    nearby = lines[max(0, index - 30) : index + 30]
    edge = max(other.right for other in nearby if other.left <= above.right)
    is_full = above.right + line.first_word + line.size > edge
    if _NUMBER.match(line.text):
        return (
            is_full
            and line.left >= above.left - 1
            and above.text[-1] not in ".:;"
            and not _NUMBER.match(above.text)
        )
    return is_full or (line.text[0].islower() and above.text[-1] not in ".:;")
