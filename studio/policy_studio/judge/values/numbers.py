"""Rewrites each amount in folded text as `⟦value unit⟧`, however it was written."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cache, lru_cache

from babel.numbers import NumberFormatError, get_decimal_symbol, parse_decimal
from num2words import num2words

from policy_studio.judge.values import units
from policy_studio.judge.values.spelling import SPELT_OUT, fold

_NUMERAL = r"\d{1,30}(?:[.,]\d{1,12}){0,8}"
# Digits that touch a letter, or hang on a hyphen, slash or colon, are part of a code such as C-420.
_STARTS = rf"(?:(?<![a-z\d_⟦])|(?<=\b(?:{units.CODES})))(?<![a-z\d][-_])(?<!\d[.,:/])"
_ENDS = (
    r"(?![\d_]|[.,:/]\d|-\d|-[a-z]\b|-[a-z]+\d)"
    r"(?:(?:st|nd|rd|th)\b|(?![a-z])"
    rf"|(?=(?:{units.CODES}|tl|kg|lbs?|km|cm|[gm]b|hours?|days?|{'|'.join(units.MEASURES.values())})\b))"
)
_DASHED_RANGE = re.compile(rf"{_STARTS}(?<!-)({_NUMERAL})-(?={_NUMERAL}(?![\d]|[.,]\d|-\d))")
_LIST_MARKER = re.compile(r"^[ \t]*\d{1,2}[.)][ \t]+(?=\S)", re.MULTILINE)
_SHORTHAND = (
    (re.compile(rf"([$€£]{_NUMERAL})-(?=[a-z])"), r"\1 "),
    (re.compile(r"(?<![$€£\d.,])(\d{1,30}) (?:-|to) (?=[$€£])"), r"\1 — "),  # "Item 1 - $45" is no range.
    (re.compile(r"([$€£])\.(?=\d)"), r"\g<1>0."),
    (re.compile(rf"([$€£]{_NUMERAL})k\b"), r"\1 thousand"),
    (re.compile(rf"([$€£]{_NUMERAL})m\b"), r"\1 million"),
)
_AMOUNT = r"⟦([\d.]+) ([a-z%]*)⟧"
_WITH_UNIT = re.compile(rf"(?:({units.BEFORE}) ?)?⟦([\d.]+) ⟧(?:[ -]?({units.AFTER})(?!⟦))?")
_PADDING = re.compile(r"⟧[ -](?:calendar|consecutive|full|whole|more|additional|extra)(?=[ -][a-z])")
_MEASURE = re.compile(rf"⟧[ -]?(?:{'|'.join(f'({ways})' for ways in units.MEASURES.values())})\b")
_ARTICLE = re.compile(r"\b(within|for|in|about|to|takes?) an? (?=(?:hour|day|week|month|year)\b)")
_FRACTION = re.compile(r"⟦(\d+) ⟧ (?:(?:point|virgül|점)((?: ⟦\d+ ⟧)+)|buçuk|and a half)")
_RESTATED = re.compile(r"(⟦[^⟧]*⟧) \(\1\)")
_CENTS = re.compile(r"(?:⟦(\d+) ([a-z]+)⟧,? (?:and )?)?⟦(\d\d?) ⟧ (?:cents?|kuruş)")
_RANGE = re.compile(
    rf"(between |from )?{_AMOUNT}(?:일|시간|개월|박|( [a-z]+(?: days)?)(?= (?:to|and|-) ⟦[^⟧]*⟧\4))?"
    rf"( ?(?:-|~|에서|부터) ?|[ -](?:to|through|and|ile|ila|bis|à)[ -]){_AMOUNT}"
)
_CHANGE = re.compile(r"\b(?:chang|increas|rais|ris[ei]|rose|go(?:es|ne)?\b|went|up|mov|extend)[^.]*$")

# Many number words are everyday words too: "one moment", "bir sorun" (a problem), "사원" (an employee).
_NOT_A_COUNT = re.compile(
    r"\b(?:no|this|that|which|the|any|each|another|new|other) one\b(?![ -](?:hundred|thousand|million))"
    r"|(?<![a-z]-)\bone(?= (?:moment|second|sec|of|more thing)\b)"
)
_TURKISH_COUNTED = re.compile(r" (?:gün|iş gün|hafta|ay\b|yil|saat|adet|kez|tane|kişi|gece|tl|lira|buçuk)")
_SINO_COUNTED = re.compile(r" ?(?:원|달러|퍼센트|프로|개월|일|년|분|박|포인트)")
_SINO_DIGIT_COUNTED = re.compile(r" ?(?:퍼센트|개월|년|박)| 일|일(?= 이내| 전| 후| 안|간)")
_NATIVE_COUNTERS = r"명|개|번|시간|달|장|마리|병|잔"


def mark_amounts(text: str, language: str) -> str:
    """`text` is folded. The two ends of a range come out joined by `~`, and of a change by `→`."""
    if "\n" in text:
        text = _LIST_MARKER.sub("", text)
    for short, full in _SHORTHAND:
        text = short.sub(full, text)
    text = _DASHED_RANGE.sub(r"\1~", text)
    if language == "ko":
        native, pattern = _native_korean()
        text = pattern.sub(lambda found: str(native[found[1]]), text)
        text = text.replace("하루", "1일").replace("이틀", "2일")
    else:
        text = (
            _NOT_A_COUNT.sub(lambda found: found[0].replace("one", "one_"), text) if "one" in text else text
        )
        text = _ARTICLE.sub(r"\1 1 ", text)
    text = _runs(language).sub(lambda found: _mark_run(found, language), text)
    if "⟦" not in text:
        return text
    text = _FRACTION.sub(lambda m: _mark(Decimal(f"{m[1]}.{re.sub(r'[^0-9]', '', m[2] or '5')}")), text)
    text = _RESTATED.sub(r"\1", text)  # "thirty (30) days"
    text = _WITH_UNIT.sub(lambda m: f"⟦{m[2]} {units.unit_of(m[1], m[3])}⟧", text)
    text = _MEASURE.sub(
        lambda m: f"⟧ {list(units.MEASURES)[(m.lastindex or 1) - 1]}", _PADDING.sub("⟧", text)
    )
    text = _CENTS.sub(lambda m: _mark(Decimal(f"{m[1] or 0}.{m[3]:0>2}"), m[2] or ""), text)
    return _RANGE.sub(_mark_range, text)


def _mark(value: Decimal, unit: str = "") -> str:
    digits = f"{value:f}"
    return f"⟦{digits.rstrip('0').rstrip('.') if '.' in digits else digits} {unit}⟧"


def _mark_range(found: re.Match[str]) -> str:
    """A range rises, in one unit: "$45 to 1234" sends money to an account."""
    opening, low, low_unit, _, joint, high, high_unit = found.groups()
    other_unit = low_unit and low_unit != high_unit and (high_unit or " " in joint)
    if (joint == " and " and opening != "between ") or Decimal(low) >= Decimal(high) or other_unit:
        return found[0].replace("~", "-")
    changed = opening == "from " and _CHANGE.search(found.string[max(0, found.start() - 60) : found.start()])
    return f"⟦{low} {low_unit or high_unit}⟧{'→' if changed else '~'}⟦{high} {high_unit or low_unit}⟧"


@cache
def _words(language: str) -> dict[str, int]:
    """The words that all others are built from."""
    language = language if language in SPELT_OUT else "en"
    small = {"en": [*range(20), *range(20, 100, 10)], "tr": [*range(10), *range(10, 100, 10)]}
    scales = [10, 100, 1000, 10**4, 10**8] if language == "ko" else [100, 1000, 10**6, 10**9]
    words = {fold(num2words(n, lang=language)): n for n in small.get(language, range(1, 10))}
    one = fold(num2words(1, lang=language))
    return words | {fold(num2words(n, lang=language)).removeprefix(one).strip(): n for n in scales}


@cache
def _native_korean() -> tuple[dict[str, int], re.Pattern[str]]:
    words = {num2words(n, lang="ko", to="ordinal").split()[0]: n for n in range(2, 100)} | {"한": 1}
    return words, re.compile(rf"(?<!\w)({_either(words)}) ?(?={_NATIVE_COUNTERS})")


def _either(words: Iterable[str]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


@cache
def _runs(language: str) -> re.Pattern[str]:
    """Numerals and number words that follow each other, such as `3만 5천` or `two hundred and five`."""
    words = _words(language)
    word = _either(words)
    scale = _either(w for w, n in words.items() if _is_scale(n, language))
    if language == "ko":
        group = rf"(?:{_NUMERAL}(?: (?=[천만억] ?원))?|[일이삼사오육칠팔구])?(?:{scale})"
        last = rf"(?: ?{_NUMERAL}(?= ?원)|{_NUMERAL}|[일삼사오육칠팔구이](?={_SINO_COUNTED.pattern}))?"
        spelt = rf"(?:(?=\d)|(?<![가-힣⟧]))(?:{group}(?: ?{group}){{0,12}}{last}|(?:{word}))"
    else:
        gap = r"(?:[ -]|(?<=dred|sand|lion) and |(?<=sand|lion), )" if language != "tr" else " ?"
        tail = rf"(?: {_NUMERAL}(?! ?\d))?" if language == "tr" else ""
        spelt = rf"\b(?:{_NUMERAL} ?(?:{scale}){tail}|{word})(?:{gap}(?:{word})){{0,24}}\b"
    return re.compile(rf"⟦[^⟧]*⟧|{_STARTS}(?:{spelt}|(?!0\d){_NUMERAL}{_ENDS})")


def _is_scale(value: int | Decimal, language: str) -> bool:
    return value >= (10 if language == "ko" else 100)


@cache
def _atoms(language: str) -> re.Pattern[str]:
    return re.compile(rf"{_NUMERAL}|{_either(_words(language))}")


def _mark_run(found: re.Match[str], language: str) -> str:
    run = found[0]
    if run.isdecimal():
        return _mark(Decimal(run))
    if run[0] == "⟦" or not _counts_something(found, language):
        return run
    try:
        return " ".join(map(_mark, _values(_atoms(language).findall(run), language)))
    except NumberFormatError:
        return run


def _counts_something(found: re.Match[str], language: str) -> bool:
    run, text, end = found[0], found.string, found.end()
    if language == "tr" and run == "bir":
        return bool(_TURKISH_COUNTED.match(text, end)) or text.endswith("yüzde ", 0, found.start())
    if language == "ko" and not run[0].isdigit():
        if len(run) == 1 and _words("ko")[run] < 10:
            return bool(_SINO_DIGIT_COUNTED.match(text, end))
        return bool(_SINO_COUNTED.match(text, end)) and not text.startswith("만일", found.start())
    return True


def _values(atoms: list[str], language: str) -> Iterator[Decimal]:
    """Usually one value. "Two forty-five" is two, since nothing may be added to a lone two."""
    words = _words(language)
    parts: list[Decimal] = []
    room = 0
    for atom in atoms:
        value = Decimal(words[atom]) if atom in words else _numeral(atom, language)
        if atom in words and _is_scale(value, language):
            scaled = [part for part in parts if part < value]
            parts = [part for part in parts if part >= value] + [(sum(scaled) or 1) * value]
            room = int(value)
            continue
        if parts and value >= room:
            yield Decimal(sum(parts))
            parts = []
        parts.append(value)
        room = 10 if atom in words and value >= 10 and value % 10 == 0 else 0
    yield Decimal(sum(parts))


@lru_cache(maxsize=4096)
def _numeral(written: str, language: str) -> Decimal:
    """The language settles `1.234`. A form that only the other convention allows is read that way."""
    usual, other = ("en", "tr") if get_decimal_symbol(language) == "." else ("tr", "en")
    try:
        return parse_decimal(written, locale=usual, strict=True)
    except NumberFormatError:
        return parse_decimal(written, locale=other, strict=True)
