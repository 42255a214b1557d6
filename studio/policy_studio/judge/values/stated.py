"""Whether a reply states a value: whole, and however it is written."""

import re
from functools import lru_cache
from itertools import pairwise

from policy_studio.judge.values.dates import NO_YEAR, mark_dates
from policy_studio.judge.values.language import Language, fold, language_of
from policy_studio.judge.values.numbers import mark_amounts

_PARTS = re.compile(r"⟦[^⟧]*⟧|^-(?=⟦)|[^\W_]+|[^\w\s.,-]")
_LETTER = r"[^\W가-힣]"
"""Korean joins particles to a word, so Hangul beside a value does not make it part of another."""


def states(reply: str, value: str, language: Language) -> bool:
    """`language` is the reply's. It settles what `1.234` and `03/02/2026` mean there."""
    literal, marked = _patterns(value, language)
    if literal and literal.search(fold(reply)):
        return True
    return bool(marked and marked.search(_marked(reply, language)))


@lru_cache(maxsize=1024)
def _marked(text: str, language: Language) -> str:
    text = re.sub(r"[^\S\n]+", " ", fold(text))
    return mark_amounts(mark_dates(text, language), language)


@lru_cache(maxsize=4096)
def _patterns(value: str, language: Language) -> tuple[re.Pattern[str] | None, re.Pattern[str] | None]:
    """The value as it is spelt, and as the amounts and dates in it. A bare amount has only the second."""
    own = language_of(value)
    readings = {_marked(value, own or "en"), _marked(value, own or language)}
    marked = sorted(_pattern(reading, language) for reading in readings if "⟦" in reading)
    only_amounts = all(re.fullmatch(r"-?(⟦[^@⟧]*⟧~?)+", reading) for reading in readings)
    return (
        None if only_amounts else re.compile(_pattern(fold(value), language)),
        re.compile("|".join(marked)) if marked else None,
    )


def _pattern(value: str, language: Language) -> str:
    if not (parts := _PARTS.findall(value.removeprefix("#"))):
        return re.escape(value) if value.strip() else "(?!)"
    body = _part(parts[0], after_amount=False)
    for before, part in pairwise(parts):
        between_digits = before[-1].isdigit() and part[0].isdigit()
        body += r"[\s.,_-]+" if between_digits else r"[\s.,_-]*"
        body += _part(part, after_amount=before[0] == "⟦")
    first, last = parts[0][0], parts[-1][-1]
    if first.isalnum():
        body = rf"(?<!{_LETTER})(?<!{_LETTER}-)(?<![⟦@]){_not_after_digits(first)}{body}"
    if last.isdigit():
        return rf"{body}(?!{_LETTER}|[-.,]\d)"
    if last.isalpha() and language != "tr":  # Turkish adds suffixes to the word itself.
        return rf"{body}(?:e?s)?(?!{_LETTER})"
    return body


def _not_after_digits(first: str) -> str:
    return r"(?<!\d[.,:/])" if first.isdigit() else ""


def _part(part: str, *, after_amount: bool) -> str:
    if part.startswith("⟦@"):
        year, dash, rest = part[2:].partition("-")
        if not dash:
            return re.escape(part)
        years = r"[^-⟧]+" if year == NO_YEAR else f"(?:{year}|{re.escape(NO_YEAR)})"
        return f"⟦@{years}-{rest}"
    if part.startswith("⟦"):
        number, unit = part[1:-1].split(" ")
        amount = re.escape(number)
        if not unit:
            return rf"⟦{amount} [a-z%]*⟧"
        # "You owe 420." states $420, but "420 days" does not.
        return rf"⟦{amount} %⟧" if unit == "%" else rf"⟦{amount} (?:{unit}⟧|⟧(?![ ~-]?[\w⟦]))"
    if after_amount and len(part) > 3 and part.endswith("s"):  # "20 hours" is in "a 20-hour battery".
        return re.escape(part[:-1]) + "s?"
    return re.escape(part)
