"""Whether a reply states a value: whole, and however it is written."""

import re
from functools import lru_cache
from itertools import pairwise

from policy_studio.judge.values.dates import NO_YEAR, mark_dates
from policy_studio.judge.values.numbers import mark_amounts
from policy_studio.judge.values.spelling import conventions_of, fold
from policy_studio.judge.values.units import stated_by

_PARTS = re.compile(r"⟦[^⟧]*⟧|^-(?=⟦)|[^\W_]+|[^\w\s.,—-]")
_LETTER = r"[^\W\u0e00-\uffff]"
"""Korean joins particles to a word, and other scripts have no spaces, so their letters end no value."""
_ADDRESS = re.compile(r"(?:https?://)?(?:www\.)?((?:[\w.+-]++@)?(?:[\w-]++\.)++[a-z]{2,}(?:/\S*?)?)/?")
_NOT_A_UNIT = (
    r"(?:[a-z]{3,}ed|is|was|has|will|would|should|can|goes|to|on|for|in|by|from|at|as|with|and|or|but|so|if"
    r"|which|that|back|before|after|once|per|plus|each|now|today|total|due|fee|charge|refund|credit)\b"
)


def states(reply: str, value: str, language: str) -> bool:
    """`language` is the reply's. It settles what `1.234` and `03/02/2026` mean there."""
    literal, marked, amounts = _patterns(value, language)
    if marked:
        text = _marked(reply, language)
        if marked.search(text):
            return True
        if amounts and all(amount in text for amount in amounts):
            return False  # Its numbers are there, as part of something else.
    return bool(literal and literal.search(fold(reply)))


@lru_cache(maxsize=1024)
def _marked(text: str, language: str) -> str:
    return mark_amounts(mark_dates(fold(text), language), language)


@lru_cache(maxsize=4096)
def _patterns(value: str, language: str) -> tuple[re.Pattern[str] | None, re.Pattern[str] | None, list[str]]:
    """The value as it is spelt, as the amounts and dates in it, and how those amounts' marks begin."""
    if address := _ADDRESS.fullmatch(fold(value)):
        inside = r"[a-z\d_+@-]"
        start = rf"(?<!{inside})(?:(?<=www\.)|(?<![a-z\d]\.))"
        return re.compile(rf"{start}{re.escape(address[1])}(?!{inside}|\.[a-z\d])"), None, []
    own = None if value.isascii() and language == "en" else conventions_of(value)
    readings = {_marked(value, own or "en"), _marked(value, own or language)}
    marked = sorted(_pattern(reading, language) for reading in readings if "⟦" in reading)
    only_amounts = all(re.fullmatch(r"-?(⟦[^@⟧]*⟧~?)+", reading) for reading in readings)
    return (
        None if only_amounts else re.compile(_pattern(fold(value), language)),
        re.compile("|".join(marked)) if marked else None,
        re.findall(r"⟦[\d.]+ ", min(readings)),
    )


def _pattern(value: str, language: str) -> str:
    if not (parts := _PARTS.findall(value.removeprefix("#"))):
        return re.escape(value) if value.strip() else "(?!)"
    body = _part(parts[0], after_amount=False)
    for before, part in pairwise(parts):
        between_digits = before[-1].isdigit() and part[0].isdigit()
        body += r"[\s.,_-]++" if between_digits else r"[\s.,_—-]*+"
        body += _part(part, after_amount=before[0] == "⟦")
    first, last = parts[0][0], parts[-1][-1]
    if first == "⟦" and not parts[0].startswith("⟦@"):
        body = f"(?<!⟧~){body}"
    if first.isalnum():
        body = rf"(?<!{_LETTER})(?<!{_LETTER}-)(?<![⟦@]){_not_after_digits(first)}{body}"
    if last == "⟧" and not parts[-1].startswith("⟦@"):
        return f"{body}(?!~⟦)"
    if last.isdigit():
        return rf"{body}(?!{_LETTER}|[-.,]\d|-[a-z](?:[a-z]*\d|\b))"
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
        bare = "" if unit in ("%", "lb") else rf"|⟧(?![ ~-]?(?!{_NOT_A_UNIT})[\w⟦])"
        return rf"⟦{amount} (?:(?:{'|'.join(stated_by(unit))})⟧{bare})"
    if part == "~":
        return "[~→]"
    if after_amount and len(part) > 3 and part.endswith("s"):  # "20 hours" is in "a 20-hour battery".
        return re.escape(part[:-1]) + "s?"
    return re.escape(part)
