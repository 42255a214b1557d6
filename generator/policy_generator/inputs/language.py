"""Which language a text is in."""

import re
from collections.abc import Collection

SAMPLE = 20_000
CLEAR_LEAD = 6
"""In log odds between English and its best rival. Below it, "Hello, total" could be Italian."""
COMMON = (
    *("en", "ko", "tr", "ja", "zh", "th", "ar", "he", "hi", "ru", "uk", "el"),
    *("de", "es", "fr", "it", "nl", "pt", "pl", "sv", "da", "cs", "ro", "id", "vi"),
)
FEW_WORDS, MANY_WORDS = 5, 50
_WORD = re.compile(r"[^\W\d_]+")
_HANGUL = re.compile(r"[가-힣]")
_ENGLISH = frozenset({"the", "you", "your", "and", "have", "has", "that", "this", "it", "with", "please"})


def language_of(text: str, among: Collection[str] = ()) -> str | None:
    """Its ISO 639-1 code, or None if its words do not tell.

    `among` names English's rivals. For a short text they are the COMMON ones, unless it is given.

    Plain English and Korean are answered without the classifier, which takes a second and 100 MB to load.
    """
    words = _WORD.findall(text[:SAMPLE])
    if not words:
        return None
    if 3 * sum(bool(_HANGUL.search(word)) for word in words) >= len(words):
        return "ko"
    if 12 * sum(word.lower() in _ENGLISH for word in words) >= len(words):
        return "en"
    from py3langid import rank

    odds: dict[str, float] = dict(rank(" ".join(words)))
    among = among or (COMMON if len(words) < MANY_WORDS else odds)
    rival = max((code for code in among if code != "en"), key=odds.__getitem__)
    lead = odds[rival] - odds["en"]
    needed = CLEAR_LEAD * (2 if len(words) < FEW_WORDS and text.isascii() else 1)
    return rival if lead >= needed else "en" if lead <= -CLEAR_LEAD else None


def language_name(code: str | None) -> str:
    """In English, such as "Korean"."""
    from babel import Locale

    return str(Locale("en").languages.get(code or "en", "English"))
