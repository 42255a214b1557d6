"""Faults that a small model leaves in a draft, which code can see by comparing words."""

import re
from functools import cache, lru_cache

from snowballstemmer import stemmer

from policy_generator.inputs.tool_names import words_of
from policy_studio.runner.user.weak import patterns
from policy_studio.runner.user.weak.next_message import CuedTurn

SHORT_GOAL = 14
"""Words. A longer goal holds more than a first message should."""
_PLAIN = (
    "a about agent an and at be by detail find for from get have id in info is it learn me my of on out pair "
    "that the this to whether with you your"
)
_UNABLE = patterns.phrases(r"(?:^\W*|\bsorry,? (?:but )?|\bso )i (?:cannot|can't) (\w+)")
_ASKING = patterns.phrases(r"\?|\b(please|want|need|like to|love to|wish|hoping|looking|help)\b")


@lru_cache(maxsize=1024)
def _stems(text: str) -> frozenset[str]:
    """The stems of the words that carry meaning."""
    stem = stemmer("english").stemWords
    return frozenset(stem(words_of(text))) - frozenset(stem(_PLAIN.split()))


def misses_the_goal(opening: str, turn: CuedTurn) -> bool:
    """Whether an opening asks for nothing, or lacks the goal's verb, its last word or half of its words."""
    goal = turn.persona.goal
    wanted = _stems(goal)
    if not wanted or len(goal.split()) > SHORT_GOAL or patterns.is_foreign(opening):
        return False
    if not goal.isascii():
        return False
    last = next(term for word in reversed(words_of(goal)) for term in _stems(word) & wanted)
    said = _stems(opening)
    asks = _ASKING.search(opening) or (turn.wish and words_of(opening)[:1] == words_of(turn.wish)[:1])
    verb = _stems(" ".join(words_of(turn.wish or "")[:1]))
    return not asks or not {last, *verb} <= said or len(wanted & said) < len(wanted) / 2


def borrows(sentence: str, known: str, examples: str) -> bool:
    """Whether a sentence takes its topic, or two of its words, from an example in the prompt."""
    new = _stems(sentence) - _stems(known)
    return any(new & topic or len(new & words) > 1 for topic, words in _customers(examples))


@cache
def _customers(examples: str) -> list[tuple[frozenset[str], frozenset[str]]]:
    """Each example's topic, such as the oven in "replace my oven door", and all its words."""
    briefs = re.findall(r"^You: (.*)\nYour goal: (.*)", examples, re.MULTILINE)
    return [
        (_stems(" ".join(re.findall(r"\b(?:the|my) (\w+)", goal))), _stems(f"{who} {goal}"))
        for who, goal in briefs
    ]


def swaps_sides(sentence: str, source: str, known: str) -> bool:
    """ "Your colleague" has become "my colleague", or the other way round."""
    owned = _owned(source)
    swapped = {("my" if owner == "your" else "your", thing) for owner, thing in owned} - owned
    return bool(_owned(sentence) & swapped - _owned(known))


def _owned(text: str) -> set[tuple[str, str]]:
    return set(re.findall(r"\b(my|your) (\w+)", text.casefold()))


def refuses_back(sentence: str, turn: CuedTurn) -> bool:
    """ "Sorry, I can't cancel my booking", from the customer who was just told so."""
    told = set(_UNABLE.findall(turn.answer.casefold()))
    return not told.isdisjoint(_UNABLE.findall(sentence.casefold())) and not re.search(
        r"\?|\bwhy\b", sentence
    )


def asks_it_back(sentence: str, turn: CuedTurn) -> bool:
    """ "What is my email?", from a customer who knows it."""
    return bool(re.match(r"(?i)what(['’]s| is) my\b", sentence) and patterns.facts_asked(sentence, turn.owed))
