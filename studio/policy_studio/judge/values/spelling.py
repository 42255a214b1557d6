"""The spelling that comparisons use, and the language whose conventions a reply is read by."""

import re
import unicodedata
from functools import lru_cache

from policy_generator.inputs.language import COMMON, language_of

SPELT_OUT = ("en", "ko", "tr")
"""The languages whose number words are read."""
_SAMPLE = 1000
_LATER_WORD = re.compile(r"(?<=[\w,] )[^\W\d_a-z]\w+")
_LIRA = re.compile(r"₺|\d ?TL\b")

_PLAIN = str.maketrans(
    dict.fromkeys("‐‑‒−", "-")
    | dict.fromkeys("*`\u0307\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\u00ad", "")
    | {"ı": "i", "’": "'", "‘": "'", "“": '"', "”": '"', "∼": "~", "〜": "~"}
    | {"⟦": "[", "⟧": "]"}  # Amounts and dates are marked with these, which no reply may forge.
)
_GROUPING_SPACE = re.compile(r"[\u00a0\u2009\u202f](?<=\d.)(?=\d{3}(?!\d))")
_MARKUP = re.compile(r"\\(?=[^\w\s])|~~|</?(?:b|i|u|em|strong|code)>")
_EMPHASIS = re.compile(r"(?<!\w)_++|(?<!_)_++(?!\w)")
_JOINING_DASH = re.compile(
    r"(?<=[\d%])[–—](?=[$€£₺₩]?\d)|(?<=\b[a-z])–|(?<=\b[a-z]{2})–(?=\d)"
    r"|(?<!\w)–|(?<=\d )—(?= \d)"
)
_PAUSE = re.compile(r"[–—―]|--+")
_FOREIGN_DIGIT = re.compile(r"[^\D0-9]")


def conventions_of(text: str) -> str | None:
    """The language that settles what `1.234` and `03/02/2026` mean in `text`. None when nothing tells."""
    nameless = _LATER_WORD.sub(lambda word: "" if word[0].istitle() else word[0], text[:_SAMPLE])
    language = language_of(nameless)
    if language not in SPELT_OUT and _LIRA.search(text):
        return "tr"
    return language if language in COMMON else None


@lru_cache(maxsize=256)
def fold(text: str) -> str:
    """Lower case without Markdown emphasis or typographic variants. Turkish İ, I, ı and i are one letter.

    A dash that joins a range or a code becomes a hyphen, and one that marks a pause stands apart.
    """
    text = unicodedata.normalize("NFKC", _GROUPING_SPACE.sub("", text)).lower().translate(_PLAIN)
    text = _EMPHASIS.sub("", _MARKUP.sub("", text))
    if not text.isascii():
        text = _JOINING_DASH.sub("-", _FOREIGN_DIGIT.sub(lambda digit: str(int(digit[0])), text))
    return re.sub(r"[^\S\n]+", " ", _PAUSE.sub(" — ", text))
