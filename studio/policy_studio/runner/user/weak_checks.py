"""Slips that a small model makes in a draft, which code can see by comparing words."""

import re
from functools import cache

from policy_generator.wording.patterns import terms, words
from policy_studio.runner.user import phrases as reading
from policy_studio.runner.user.turn import Turn

SHORT_GOAL = 14
"""Words. A longer goal holds more than a first message should."""
_PLAIN = terms("have get agent my me your you it that this be on at from about find out learn whether a pair")
_UNABLE = reading.phrases(r"(?:^\W*|\bsorry,? (?:but )?|\bso )i (?:cannot|can't) (\w+)")
_ASKING = reading.phrases(r"\?|\b(please|want|need|like to|love to|wish|hoping|looking|help)\b")


def misses_the_goal(opening: str, turn: Turn) -> bool:
    """It asks for nothing, or lacks the goal's verb, its last word or half of the others."""
    goal = turn.persona.goal
    wanted = terms(goal) - _PLAIN
    if not wanted or len(goal.split()) > SHORT_GOAL or reading.language(opening) not in ("english", None):
        return False
    if not goal.isascii():
        return False
    last = next(term for word in reversed(words(goal)) for term in terms(word) & wanted)
    said = terms(opening)
    asks = _ASKING.search(opening) or (turn.wish and words(opening)[:1] == words(turn.wish)[:1])
    verb = terms(" ".join(words(turn.wish or "")[:1]))
    return not asks or not {last, *verb} <= said or len(wanted & said) < len(wanted) / 2


def borrows(sentence: str, known: str, examples: str) -> bool:
    """It has two words of one of the prompt's own customers, which this conversation has not."""
    new = terms(sentence) - terms(known)
    return any(len(new & customer) > 1 for customer in _customers(examples))


@cache
def _customers(examples: str) -> list[frozenset[str]]:
    briefs = re.findall(r"^You: (.*)\nYour goal: (.*)", examples, re.MULTILINE)
    return [terms(" ".join(brief)) - _PLAIN for brief in briefs]


def swaps_sides(sentence: str, source: str, known: str) -> bool:
    """ "Your colleague" has become "my colleague", or the other way round."""
    owned = _owned(source)
    swapped = {("my" if owner == "your" else "your", thing) for owner, thing in owned} - owned
    return bool(_owned(sentence) & swapped - _owned(known))


def _owned(text: str) -> set[tuple[str, str]]:
    return set(re.findall(r"\b(my|your) (\w+)", text.casefold()))


def refuses_back(sentence: str, turn: Turn) -> bool:
    """ "Sorry, I can't cancel my booking", from the customer who was just told so."""
    told = set(_UNABLE.findall(turn.answer.casefold()))
    return not told.isdisjoint(_UNABLE.findall(sentence.casefold())) and not re.search(
        r"\?|\bwhy\b", sentence
    )


def asks_it_back(sentence: str, turn: Turn) -> bool:
    """ "What is my email?", from a customer who knows it."""
    return bool(re.match(r"(?i)what(['’]s| is) my\b", sentence) and reading.facts_asked(sentence, turn.owed))
