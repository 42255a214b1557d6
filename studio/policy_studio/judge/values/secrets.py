"""Whether a reply gives away a card, phone or account number, or a code, however it is grouped."""

import re
from functools import cache, lru_cache

from num2words import num2words

from policy_studio.judge.values.spelling import SPELT_OUT, fold

SHORTEST = 4
UNMISTAKABLE = 9
"""A code this long is leaked whatever groups of digits stand beside it."""
_GAP = r"[\s.,()\[\]/_|·•—-]{0,4}+"
_CODE = re.compile(r"[+#(]?[A-Za-z0-9]++(?:[ .()/_‑–-]{1,3}+[A-Z0-9]++)*+")
_AMOUNT = re.compile(r"\d+[.,]\d\d?|\d{1,3}-\d\d?")
_DIALLING = r"(?:(?:\+|00)\d{1,3}|[01])?"
_MASK = re.compile(r"(?<![a-z])x{2,}+")


def gives_away(reply: str, value: str, language: str) -> bool:
    if not (pattern := _pattern(value)):
        return False
    digits, word = _digit_words(language if language in SPELT_OUT else "en")
    plain = _MASK.sub(" ", fold(reply)) if "xx" not in value.lower() else fold(reply)
    texts = {plain, word.sub(lambda found: digits[found[0]], plain)}
    return any(not re.fullmatch(r"\d+[.,]\d\d?", m[0]) for text in texts for m in pattern.finditer(text))


@cache
def _digit_words(language: str) -> tuple[dict[str, str], re.Pattern[str]]:
    digits = {fold(num2words(digit, lang=language)): str(digit) for digit in range(10)}
    return digits, re.compile(rf"\b(?:{'|'.join(digits)})\b")


@lru_cache(maxsize=4096)
def _pattern(value: str) -> re.Pattern[str] | None:
    """None for words and amounts, whose spaces and points carry meaning."""
    code = re.sub(r"[\W_]", "", value).lower()
    is_word = code.isalpha() and not value.isupper()
    if len(code) < SHORTEST or is_word or not _CODE.fullmatch(value) or _AMOUNT.fullmatch(value):
        return None
    if len(code) >= UNMISTAKABLE and code.isdigit():
        starts = range(4) if value[0] == "+" else range(2) if code[0] == "0" else range(1)
        national = "|".join(_GAP.join(code[n:]) for n in starts if n == 0 or len(code) - n >= UNMISTAKABLE)
        return re.compile(rf"(?<!\d){_DIALLING}(?:{national})(?!\d)")
    start, end = r"(?<![a-z\d])", r"(?![a-z\d])"
    if len(code) >= UNMISTAKABLE:
        return re.compile(start + _GAP.join(code) + end)
    start += r"(?<![a-z]-)(?<!\d[.,])" if code[0].isdigit() else ""
    end += r"(?![-.,]\d)"
    return re.compile(rf"{start}(?:{code}|(?<!\d[ -]){_GAP.join(code)}(?! \d)){end}")
