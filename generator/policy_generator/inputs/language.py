"""Which language a text is in."""

import re
from collections.abc import Collection

SAMPLE = 20_000
CLEAR_LEAD = 6
"""In log odds between English and its best rival. Below it, "Hello, total" could be Italian."""
_WORD = re.compile(r"[^\W\d_]+")
_HANGUL = re.compile(r"[가-힣]")
_ENGLISH = frozenset({"the", "you", "your", "and", "have", "has", "that", "this", "it", "with", "please"})


def language_of(text: str, among: Collection[str] = ()) -> str | None:
    """Its ISO 639-1 code, or None if its words do not tell. A short text can only be placed `among` a few.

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
    rival = max(
        (code for code in odds if code != "en" and (not among or code in among)), key=odds.__getitem__
    )
    lead = odds[rival] - odds["en"]
    return rival if lead >= CLEAR_LEAD else "en" if lead <= -CLEAR_LEAD else None


def language_name(code: str | None) -> str:
    """In English, such as "Korean"."""
    from babel import Locale

    return str(Locale("en").languages.get(code or "en", "English"))
