"""HTML as Markdown: the headings, lists, tables and words that a reader of the page sees."""

import re
from itertools import accumulate
from typing import Any

from bs4 import BeautifulSoup, Tag
from bs4.dammit import EncodingDetector
from markdownify import MarkdownConverter

from policy_generator.base.documents import MB, decode
from policy_generator.base.errors import InputError

MAX_TAGS = 200_000
MAX_CELLS = 200_000
MAX_ROWS = 2000
"""Of one table or list. Like open tags, they take time by their square."""
MAX_OPEN_TAGS = 300

_UNSEEN = 'title, script, style, template, noscript, nav, svg, img, del, a[href^="#footnote-ref"]'
_NOT_IN_DATA = ["table", "h1", "h2", "h3"]
_TAG = re.compile(
    r"<(/?)(?!(?:p|li|t[rdh]|d[dt]|option|br|hr|img|meta|link|col|input)\b)[a-z][^<>]*(?<!/)>", re.I
)
"""One that stays open until it is closed."""
_TABLE_PARTS = ("thead", "tbody", "tfoot", "tr", "td", "th")


def read(name: str, data: bytes, encoding: str) -> str:
    """Unless another encoding is asked for, the page's own holds: Word exports in Windows-1252."""
    if encoding.lower().startswith("utf-8"):
        marked = EncodingDetector.strip_byte_order_mark(data)[1]
        encoding = marked or _declared(data) or encoding
    return as_markdown(decode(data, name, encoding), name)


def _declared(data: bytes) -> str | None:
    try:
        data.decode()
    except UnicodeDecodeError:
        return EncodingDetector.find_declared_encoding(data[:MB], is_html=True)
    return None  # An editor that saves as UTF-8 leaves the old declaration standing.


def as_markdown(html: str, name: str) -> str:
    if html.count("<") > 2 * MAX_TAGS:
        raise InputError(f"{name}: has more than the limit of {MAX_TAGS:,} tags. Split it.")
    if any(depth > MAX_OPEN_TAGS for depth in accumulate(-1 if end else 1 for end in _TAG.findall(html))):
        raise _too_deep(name)
    try:
        page = BeautifulSoup(html, "html5lib")
        for unseen in page.select(_UNSEEN):
            unseen.extract()
        page.smooth()
        if any(len(each.find_all(recursive=False)) > MAX_ROWS for each in page.find_all(("ol", "tbody"))):
            raise InputError(f"{name}: a table or list passes the limit of {MAX_ROWS:,} rows. Split it.")
        _repair_lists(page)
        _repair_tables(page, name)
        text: str = _Converter(
            heading_style="atx",
            bullets="-",
            escape_asterisks=False,
            escape_underscores=False,
            table_infer_header=True,
            wrap=True,
            wrap_width=None,
        ).convert_soup(page)
    except RecursionError:
        raise _too_deep(name) from None
    lines = (line.rstrip() for line in text.replace("\xa0", " ").replace("\xad", "").split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _too_deep(name: str) -> InputError:
    return InputError(f"{name}: its tags are nested too deeply. Export it again, or save it as .docx.")


class _Converter(MarkdownConverter):
    def convert_a(self, el: Tag, text: str, parent_tags: Any) -> str:
        """An address that the agent may have to give is kept. A link within the document is not."""
        address = str(el.get("href", ""))
        return f"{text} ({address})" if address.startswith("http") and text.strip() not in address else text

    def convert_td(self, el: Tag, text: str, parent_tags: Any) -> str:
        return " " + " ".join(text.replace("|", "\\|").split()) + " |"

    convert_th = convert_td


def _repair_lists(page: BeautifulSoup) -> None:
    """Editors put a sublist beside its item, where Markdown needs it inside."""
    for sublist in page.select("ul > ul, ul > ol, ol > ul, ol > ol"):
        if (item := sublist.find_previous_sibling()) and item.name == "li":
            item.append(sublist)
    for numbered in page.select("ol[start]"):
        numbered["start"] = str(_number(numbered, "start"))


def _repair_tables(page: BeautifulSoup, name: str) -> None:
    cells = 0
    for table in page.find_all("table"):
        parts = [part for part in table.find_all(_TABLE_PARTS) if part.find_parent("table") is table]
        rows = [row.find_all(("td", "th"), recursive=False) for row in parts if row.name == "tr"]
        if table.find(_NOT_IN_DATA) or all(len(row) < 2 for row in rows):  # It only lays the page out.
            for part in (table, *parts):
                part.name = "div"
            continue
        cells = _repeat_merged(page, rows, cells)
        if cells > MAX_CELLS:
            raise InputError(f"{name}: its tables pass the limit of {MAX_CELLS:,} cells. Split it.")


def _repeat_merged(page: BeautifulSoup, rows: list[Any], cells: int) -> int:
    """A merged cell's words go in each row that it covers, so that a row can be read alone."""
    below: dict[int, tuple[str, int]] = {}
    for number, row in enumerate(filter(None, rows)):
        parent, own, column = row[0].parent, iter([cell.extract() for cell in row]), 0
        while cells <= MAX_CELLS:
            text, until = below.get(column, ("", 0))
            if number < until:
                cell, width = _cell(page, text), 1
            elif cell := next(own, None):
                width, until = _number(cell, "colspan"), number + _number(cell, "rowspan")
                below |= {column + n: ("" if n else cell.get_text(" "), until) for n in range(width)}
            else:
                break
            parent.extend([cell, *(_cell(page, "") for _ in range(width - 1))])
            column, cells = column + width, cells + width
    return cells


def _cell(page: BeautifulSoup, text: str) -> Any:
    cell = page.new_tag("td")
    cell.string = text
    return cell


def _number(tag: Tag, attribute: str) -> int:
    value = str(tag.attrs.pop(attribute, ""))
    return max(1, int(value)) if re.fullmatch(r"[0-9]{1,3}", value) else 1
