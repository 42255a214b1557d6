"""Times as logs write them."""

import re
from datetime import UTC, datetime

_NUMBER = re.compile(r"\d{9,19}(\.\d+)?")
_LATEST = 1e10
"""In seconds, the year 2286. A larger number counts thousandths, millionths or billionths of a second."""


def seconds(value: object) -> float | None:
    """Since 1970, from ISO 8601 (UTC unless it says otherwise), a number, or JavaScript's [s, ns]."""
    if (
        isinstance(value, list)
        and len(value) == 2
        and all(isinstance(n, int) and 0 <= n < _LATEST for n in value)
    ):
        return float(value[0] + value[1] / 1e9)
    if not isinstance(value, str | int | float):
        return None
    if _NUMBER.fullmatch(text := str(value).strip()) or (
        isinstance(value, int | float) and 0 <= value < 1e19
    ):
        number = float(text) if isinstance(value, str) else float(value)
        while number >= _LATEST:
            number /= 1000
        return number
    try:
        time = datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        return None
    found = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return found if 0 <= found < _LATEST else None


def moment(value: object) -> datetime | None:
    """A time that is written with its zone keeps it, since the date there may decide a rule."""
    if not (found := seconds(value)):
        return None
    try:
        zone = datetime.fromisoformat(str(value)).tzinfo
    except ValueError:
        zone = None
    return datetime.fromtimestamp(found, zone or UTC)
