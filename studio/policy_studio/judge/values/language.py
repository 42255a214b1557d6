"""Which of the supported languages a reply is in, and the spelling that comparisons use."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

Language = Literal["en", "ko", "tr"]
LANGUAGES: tuple[Language, ...] = ("en", "ko", "tr")

_HANGUL = re.compile(r"[가-힣]+")
_TURKISH = re.compile(
    r"[çğıöşüÇĞİÖŞÜ₺]\w*|(?<![^\W\d])(?:ve|bir|bu|ile|ila|iki|bin|milyon|TL|lira|adet|saat|hafta|evet|toplam"
    r"|[iI]ade|tutar|tarih\w*|\w+(?:iniz|unuz|dir|dur|ecek|acak|iyor|uyor))\b"
)
_ENGLISH = re.compile(
    r"\b(?:the|is|are|was|you|your|to|of|and|will|for|in|be|we|have|has|that|this|it|with|please|days?)\b",
    re.IGNORECASE,
)
_PLAIN = str.maketrans(
    dict.fromkeys("‐‑‒–—−", "-")
    | dict.fromkeys("*`\u0307\u200b\u200c\u200d\u2060\ufeff\u00ad", "")
    | {"ı": "i", "’": "'", "‘": "'", "“": '"', "”": '"', "∼": "~", "〜": "~"}
    | {"⟦": "[", "⟧": "]"}  # Amounts and dates are marked with these, which no reply may forge.
)
_GROUPING_SPACE = re.compile(r"[\u00a0\u2009\u202f](?<=\d.)(?=\d{3}(?!\d))")
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?。])\s+(?=[^\da-z])|(?<=\d[.!?])\s+(?=[A-Z가-힣])|\s*\n\s*")


def language_of(text: str) -> Language | None:
    """None when nothing tells, as in a bare number. Signs are counted, so a foreign name decides nothing."""
    korean = 0 if text.isascii() else len(_HANGUL.findall(text))
    signs: dict[Language, int] = {
        "en": len(_ENGLISH.findall(text)),
        "ko": korean,
        "tr": len(_TURKISH.findall(text)),
    }
    best = max(signs, key=signs.__getitem__)
    return best if signs[best] else None


@lru_cache(maxsize=256)
def fold(text: str) -> str:
    """Lower case without Markdown emphasis or typographic variants. Turkish İ, I, ı and i are one letter."""
    return unicodedata.normalize("NFKC", _GROUPING_SPACE.sub("", text)).lower().translate(_PLAIN)


def sentences(text: str) -> list[str]:
    return [part for part in _SENTENCE_END.split(text.strip()) if part]
