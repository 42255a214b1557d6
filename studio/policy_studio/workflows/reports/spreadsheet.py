"""CSV that a spreadsheet opens as text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from policy_studio.workflows.reports.escapes import without_escapes

# A spreadsheet that expects another separator ignores the quotes, and starts cells at these places too.
_FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[ "]{0,8}[=+\-@＝＋－＠])|^(?=\s+[=+\-@])')


def write_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """UTF-8, with the byte-order mark without which Excel garbles every language but English."""
    sheet = io.StringIO()
    writer = csv.writer(sheet)
    writer.writerow(header)
    writer.writerows([_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return sheet.getvalue().encode("utf-8-sig", "replace")


def _inert(text: str) -> str:
    return _FORMULA.sub("'", without_escapes(text))
