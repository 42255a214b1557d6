"""Rewrites each date in folded text as `⟦@year-month-day⟧`, and each time of day as `⟦@hour:minute⟧`."""

import re
from functools import cache
from typing import Final

from babel.dates import get_month_names
from num2words import num2words

from policy_studio.judge.values.language import Language, fold

NO_YEAR = "?"

_WIDTHS: Final = ("wide", "abbreviated")
_START, _END = r"(?<![a-z\d_@])(?<!\d[.,/:])", r"(?!\d|[.,/:]\d)"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_YEAR_FIRST = re.compile(
    rf"{_START}{_YEAR}(?P<by>[-/.]) ?(?P<month>\d\d?)(?P=by) ?(?P<day>\d\d?)(?:t(?=\d)|{_END})"
)
_YEAR_LAST = re.compile(rf"{_START}(\d\d?)([-/.])(\d\d?)\2((?:19|20)\d\d|(?<=/)\d\d){_END}")
_KOREAN = re.compile(rf"(?:{_YEAR}년 ?)?(?<!\d)(?P<month>\d\d?)월 ?(?P<day>\d\d?)일")
_CLOCK = re.compile(
    rf"(?:(오전|오후) ?)?{_START}([01]?\d|2[0-4])"
    r"(?:(?::([0-5]\d)(?::\d\d)?)? ?([ap])\.?m\b|:([0-5]\d)(?::\d\d)?(?!\d)|시(?!간)(?: ?([0-5]?\d)분)?)"
)


def mark_dates(text: str, language: Language) -> str:
    months, _ = _names()
    if any(name in text for name in _stems(tuple(months))):
        for pattern in _named_patterns():
            text = pattern.sub(_mark_named, text)
    if re.search(r"\d[-/.: ]? ?[\dap월시]", text):
        text = _YEAR_FIRST.sub(_mark_named, text)
        text = _YEAR_LAST.sub(lambda found: _mark_year_last(found, language), text)
        text = _KOREAN.sub(_mark_named, text)
        text = _CLOCK.sub(_mark_time, text)
    return text


@cache
def _stems(months: tuple[str, ...]) -> frozenset[str]:
    return frozenset(month[:3] for month in months)


@cache
def _names() -> tuple[dict[str, int], dict[str, int]]:
    """Month names, and days of the month in words."""
    calendars = [get_month_names(width, locale=locale) for locale in ("en", "tr") for width in _WIDTHS]
    months = {fold(name): number for calendar in calendars for number, name in calendar.items()}
    days = {num2words(day, to="ordinal"): day for day in range(1, 32)}
    days |= {word.replace("-", " "): day for word, day in days.items()}
    return months | {"sept": 9}, days


@cache
def _named_patterns() -> tuple[re.Pattern[str], ...]:
    months, days = ("|".join(sorted(names, key=len, reverse=True)) for names in _names())
    day = rf"(?P<day>\d\d?(?!\d)|{days})(?:st|nd|rd|th)?"
    year = rf"(?:\.?,? (?:of )?{_YEAR}{_END})?"
    not_the_verb = r"(?<!may(?= (?:be|not|have|apply|take|also|still)\b))"
    return (
        re.compile(rf"{_START}{day}(?: of)?[ -](?P<month>{months})\b{not_the_verb}(?! \d\d?\b(?!:)){year}"),
        re.compile(rf"\b(?P<month>{months})\.? (?:the )?{day}\b{_END}{year}"),
    )


def _mark_named(found: re.Match[str]) -> str:
    months, days = _names()
    month = months.get(found["month"]) or int(found["month"])
    return _mark(found, found["year"], month, days.get(found["day"]) or int(found["day"]))


def _mark_year_last(found: re.Match[str], language: Language) -> str:
    """English puts the month first, unless the first number cannot be one or the date has dots."""
    first, second = int(found[1]), int(found[3])
    month_first = language != "tr" and found[2] != "." and first <= 12
    month, day = (first, second) if month_first else (second, first)
    return _mark(found, found[4].rjust(3, "0").rjust(4, "2"), month, day)


def _mark(found: re.Match[str], year: str | None, month: int, day: int) -> str:
    return f"⟦@{year or NO_YEAR}-{month}-{day}⟧" if 1 <= month <= 12 and 1 <= day <= 31 else found[0]


def _mark_time(found: re.Match[str]) -> str:
    hour, half = int(found[2]), found[1] or found[4]
    if half:
        hour = hour % 12 + (12 if half in ("p", "오후") else 0)
    return f"⟦@{hour}:{int(found[3] or found[5] or found[6] or 0)}⟧"
