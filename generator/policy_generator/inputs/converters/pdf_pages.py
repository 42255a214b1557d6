"""A PDF's pages, with the letters that the document says its glyphs stand for."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from pdfminer.layout import LTPage
from pdfminer.pdfinterp import PDFPageInterpreter
from pdfminer.utils import decode_text
from pdfplumber.page import Page, PDFPageAggregatorWithMarkedContent
from pdfplumber.pdf import PDF


def pages_of(document: PDF) -> Iterator[Page]:
    """pdfminer passes over /ActualText, and would read a cross as a tick where both share a glyph."""
    for plain in document.pages:
        page = _Page(document, plain.page_obj, plain.page_number)
        yield page
        page.close()


class _Page(Page):
    @cached_property
    def layout(self) -> LTPage:
        device = _Device(self.pdf.rsrcmgr, pageno=self.page_number)
        PDFPageInterpreter(self.pdf.rsrcmgr, device).process_page(self.page_obj)
        return device.get_result()


class _Device(PDFPageAggregatorWithMarkedContent):
    _meant: str | None = None

    def begin_tag(self, tag: Any, props: Any = None) -> None:
        super().begin_tag(tag, props)
        if isinstance(props, dict) and isinstance(meant := props.get("ActualText"), bytes):
            self._meant = decode_text(meant)

    def end_tag(self) -> None:
        super().end_tag()
        self._meant = None

    def render_char(self, *args: Any, **kwargs: Any) -> float:
        advance = super().render_char(*args, **kwargs)
        if self._meant is not None:  # The first glyph takes all of the text.
            char: Any = self.cur_item._objs[-1]
            char._text, self._meant = self._meant, ""
        return advance
