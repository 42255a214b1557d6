"""Rewrites each date in folded text as `⟦@year-month-day⟧`, and each time of day as `⟦@hour:minute⟧`."""

import re
from functools import cache, partial
from typing import Final

from babel.dates import get_month_names
from num2words import num2words

from policy_studio.judge.values.spelling import fold

NO_YEAR = "?"
_MONTH_FIRST = ("en", "ko", "ja", "zh")

_WIDTHS: Final = ("wide", "abbreviated")
_START, _END = r"(?<![a-z\d_@])(?<!\d[.,/:])", r"(?!\d|[.,/:]\d)"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_YEAR_FIRST = re.compile(
    rf"{_START}{_YEAR}(?P<by>[-/.]) ?(?P<month>\d\d?)(?P=by) ?(?P<day>\d\d?)(?:t(?=\d)|{_END})"
)
_YEAR_LAST = re.compile(rf"{_START}(\d\d?)([-/.])(\d\d?)\2((?:19|20)\d\d|(?<=/)\d\d){_END}")
_UNTIL = r"(?: ?[-~] ?| (?:to|through|until|ila) )"
_EAST_ASIAN = re.compile(
    rf"(?:{_YEAR}[년年] ?)?(?<!\d)(?P<month>\d\d?)[월月] ?(?P<day>\d\d?)"
    rf"(?:[일日]?{_UNTIL}(?P<last>\d\d?))?[일日]"
)
_SPAN = re.compile(rf"⟦@([\d?]+)-(\d+)-(\d+)⟧{_UNTIL}⟦@([\d?]+)-(\d+)-(\d+)⟧")
_CLOCK = re.compile(
    rf"(?:(오전|오후) ?)?{_START}([01]?\d|2[0-4])"
    r"(?:(?::([0-5]\d)(?::\d\d)?)? ?([ap])\.?m\b|:([0-5]\d)(?::\d\d)?(?!\d)|시(?!간)(?: ?([0-5]?\d)분)?)"
)


def mark_dates(text: str, language: str) -> str:
    months, _ = _names(language)
    mark_named = partial(_mark_named, language)
    if any(name in text for name in _stems(tuple(months))):
        for pattern in _named_patterns(language):
            text = pattern.sub(mark_named, text)
    if re.search(r"\d[-/.: ]? ?[\dap월月시]", text):
        text = _YEAR_FIRST.sub(mark_named, text)
        text = _YEAR_LAST.sub(lambda found: _mark_year_last(found, language), text)
        text = _EAST_ASIAN.sub(mark_named, text)
        text = _CLOCK.sub(_mark_time, text)
    return _SPAN.sub(_mark_span, text)


@cache
def _stems(months: tuple[str, ...]) -> frozenset[str]:
    return frozenset(month[:3] for month in months)


@cache
def _names(language: str) -> tuple[dict[str, int], dict[str, int]]:
    """Month names, and days of the month in words."""
    calendars = [
        get_month_names(width, locale=locale) for locale in ("en", "tr", language) for width in _WIDTHS
    ]
    named = ((fold(name).rstrip("."), number) for calendar in calendars for number, name in calendar.items())
    months = {name: number for name, number in named if name.isalpha()}
    days = {num2words(day, to="ordinal"): day for day in range(1, 32)}
    days |= {word.replace("-", " "): day for word, day in days.items()}
    return months | {"sept": 9}, days


@cache
def _named_patterns(language: str) -> tuple[re.Pattern[str], ...]:
    months, days = ("|".join(sorted(names, key=len, reverse=True)) for names in _names(language))
    day = rf"(?P<day>\d\d?(?!\d)|{days})(?:st|nd|rd|th|er)?"
    counts = r" ?(?:[ap]\.?m\b|%)| (?:business|working|days?|hours?|weeks?|nights?)\b"
    last = rf"(?:{_UNTIL}(?:the )?(?P<last>\d\d?)(?:st|nd|rd|th)?\b(?!:|{counts}| (?:{months})\b))?"
    year = rf"(?:(?:\.?,? (?:of |in |de |\()?|[-,])(?:{_YEAR}|'(?P<short_year>\d\d)){_END})?"
    not_the_verb = r"(?<!may(?= (?:be|not|have|apply|take|also|still)\b))"
    first = rf"{day}(?:\.?{_UNTIL}(?P<last>\d\d?)(?:st|nd|rd|th)?)?\.?(?: of| de)?"
    if language == "en":
        first = first.replace(r"\.?", "")  # "Step 2. March 5" holds no 2 March.
    return (
        re.compile(rf"{_START}{_YEAR}[ -](?P<month>{months})[ -]{day}\b{_END}(?!,? \d{{4}})"),
        re.compile(rf"{_START}{first}[ -](?P<month>{months})\b{not_the_verb}(?! \d\d?\b(?!:)){year}"),
        re.compile(rf"\b(?P<month>{months})\.? (?:the )?{day}\b{_END}{last}{year}"),
    )


def _mark_named(language: str, found: re.Match[str]) -> str:
    months, days = _names(language)
    parts = found.groupdict()
    year = found["year"] or (f"20{short}" if (short := parts.get("short_year")) else None)
    month = months.get(found["month"]) or int(found["month"])
    day = days.get(found["day"]) or int(found["day"])
    first = _mark(found, year, month, day)
    if not (last := parts.get("last")) or first == found[0]:
        return first
    return f"{first}~{_mark(found, year, month, int(last))}" if day < int(last) <= 31 else f"{first} {last}"


def _mark_span(found: re.Match[str]) -> str:
    """In "March 2 to April 5, 2026" the year holds for both."""
    year, month, day, last_year, last_month, last_day = found.groups()
    if year == NO_YEAR and last_year != NO_YEAR and int(month) <= int(last_month):
        year = last_year
    return f"⟦@{year}-{month}-{day}⟧~⟦@{last_year}-{last_month}-{last_day}⟧"


def _mark_year_last(found: re.Match[str], language: str) -> str:
    """English puts the month first, unless the first number cannot be one or the date has dots."""
    first, second = int(found[1]), int(found[3])
    month_first = language in _MONTH_FIRST and found[2] != "." and first <= 12
    month, day = (first, second) if month_first else (second, first)
    return _mark(found, found[4].rjust(3, "0").rjust(4, "2"), month, day)


def _mark(found: re.Match[str], year: str | None, month: int, day: int) -> str:
    return f"⟦@{year or NO_YEAR}-{month}-{day}⟧" if 1 <= month <= 12 and 1 <= day <= 31 else found[0]


def _mark_time(found: re.Match[str]) -> str:
    hour, half = int(found[2]), found[1] or found[4]
    if half:
        hour = hour % 12 + (12 if half in ("p", "오후") else 0)
    return f"⟦@{hour}:{int(found[3] or found[5] or found[6] or 0)}⟧"
