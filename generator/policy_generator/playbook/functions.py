"""The functions that an expression may call, besides CEL's own and those that read tables."""

import calendar
import json
import math
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

MAX_RANGE = 1000
MAX_JOINED = 100_000
_DATE = len("2025-06-10")


def rounded(number: float, places: float = 0) -> float:
    """Halves go up, as people round money."""
    return float(Decimal(str(round(number, 9))).quantize(Decimal(10) ** -int(places), ROUND_HALF_UP))


def _moment(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=None)


def _add_hours(text: str, hours: float) -> str:
    return (_moment(text) + timedelta(hours=hours)).isoformat(timespec="seconds")


def _add_days(text: str, days: float) -> str:
    return _add_hours(text, 24 * days)[: _DATE if len(text) == _DATE else None]


def _add_months(text: str, months: float) -> str:
    start = _moment(text)
    year, month = divmod(start.year * 12 + start.month - 1 + int(months), 12)
    day = min(start.day, calendar.monthrange(year, month + 1)[1])
    return start.replace(year, month + 1, day).isoformat()[: _DATE if len(text) == _DATE else None]


def _range(size: float) -> list[float]:
    if size > MAX_RANGE:
        raise ValueError(f"a range holds at most {MAX_RANGE} numbers")
    return [float(number) for number in range(int(size))]


def _join(texts: list[str], between: str = "") -> str:
    if len(texts) * len(between) > MAX_JOINED:
        raise ValueError("the text would be too long")
    return between.join(texts)


def _numbers(values: tuple[Any, ...]) -> Any:
    return values[0] if len(values) == 1 else values


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "count": lambda value: float(len(value)),
    "sum": lambda numbers: float(math.fsum(numbers)),
    "min": lambda *values: min(_numbers(values)),
    "max": lambda *values: max(_numbers(values)),
    "abs": abs,
    "round": rounded,
    "floor": lambda number: float(math.floor(round(number, 9))),
    "ceil": lambda number: float(math.ceil(round(number, 9))),
    "mod": lambda number, by: number % float(by) if isinstance(number, float) else None,
    "range": _range,
    "at": lambda values, index: values[int(index)],
    "take": lambda values, size: values[: int(size)],
    "first": lambda values: values[0] if values else None,
    "last": lambda values: values[-1] if values else None,
    "flatten": lambda lists: [value for values in lists for value in values],
    "distinct": lambda values: list({json.dumps(v, sort_keys=True): v for v in values}.values()),
    "keys": sorted,
    "values": lambda mapping: [mapping[key] for key in sorted(mapping)],
    "merge": lambda first, second: {**first, **second},
    "keyed": lambda records, field: {record[field]: record for record in records},
    "lower": str.lower,
    "upper": str.upper,
    "join": _join,
    "date_of": lambda text: _moment(text).date().isoformat(),
    "hour_of": lambda text: _moment(text).hour + _moment(text).minute / 60,
    "weekday": lambda text: float(_moment(text).isoweekday()),
    "add_hours": _add_hours,
    "add_days": _add_days,
    "add_months": _add_months,
    "hours_between": lambda start, end: (_moment(end) - _moment(start)) / timedelta(hours=1),
    "days_between": lambda start, end: float((_moment(end).date() - _moment(start).date()).days),
}
