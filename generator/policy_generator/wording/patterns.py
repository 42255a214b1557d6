"""What code can tell from a sentence's words alone, in English, Korean and Turkish."""

import re
from collections.abc import Iterable
from functools import lru_cache

from snowballstemmer import stemmer

from policy_generator.inputs.tool_names import words_of


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


ORDER = _cue(
    r"\b(before|prior to|until|only after|beginning|first(?![ -](name|class|time|\d)))\b|전에|먼저|\bönce"
)
CONDITION = _cue(
    r"\b(if|unless|when|whenever|otherwise|in case)\b|경우|[하이으]면|\beğer\b|\bise\b|durumunda"
)
CONSENT = _cue(r"\b(confirmation|consent|explicit\w*|approval|confirmed|agreed)\b|동의|\bonay")
LOOK_UP = _cue(
    r"\b(check(?!ed \w+s\b|-in|out)|verif|authenticat|identify|locat|look(s|ing)? up)"
    r"|조회|인증|doğrula|kontrol"
)
NEGATION = _cue(r"\b(not?|never|cannot|unless|without|until|except)\b|n't\b")
BLANKET_BAN = _cue(r"\b(against|violat\w+|break\w*|outside) (of )?(this|these|the|our) (polic|rules)")
TELLING = _cue(r"\b(tell|state|inform|explain|disclose|mention|notify|warn|quote|give|say)\b|안내|bildir")
HAND_OVER = _cue("human|escalat|hand_?o(ff|ver)")
REVEAL = _cue(r"\b(reveal|disclos|shar(e|ing)|give out|read out)|공개|알려|paylaş")

_FILLER = frozenset(
    {
        "a",
        "an",
        "and",
        "by",
        "detail",
        "find",
        "for",
        "get",
        "id",
        "in",
        "info",
        "is",
        "of",
        "the",
        "to",
        "with",
    }
)


@lru_cache(maxsize=4096)
def terms(text: str) -> frozenset[str]:
    return frozenset(stemmer("english").stemWords(words_of(text))) - _FILLER


def share_named(name: str, text: str) -> float:
    """How much of a tool's or a field's name the text uses, from 0 to 1."""
    return len(terms(name) & terms(text)) / (len(terms(name)) or 1)


def fully_named(names: Iterable[str], text: str) -> list[str]:
    """The names whose every word the text uses. Of `fee` and `late_fee`, only the longer counts."""
    named = [name for name in names if share_named(name, text) == 1]
    return [name for name in named if not any(terms(name) < terms(other) for other in named)]


def main_clause(text: str) -> str:
    """The text without its "before" or "after" clause, which names something that is not demanded."""
    return re.sub(r"\b(before|prior to|after)\b(\([^)]*\)|[^,.(])*", "", text, flags=re.IGNORECASE)


def numbers(text: str) -> list[str]:
    """Numbers as the text writes them, without those inside identifiers or times."""
    return list(dict.fromkeys(re.findall(r"(?<![A-Za-z\d#:.,-])\d+(?:[.,]\d+)*(?![\d:])", text)))
