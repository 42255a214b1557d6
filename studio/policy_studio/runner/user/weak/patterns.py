"""What code can tell from the words of a chat. Phrases are English; elsewhere the model is on its own."""

import re
from collections.abc import Iterable

from policy_generator.inputs import sentences
from policy_generator.inputs.language import language_of
from policy_generator.inputs.tool_names import words_of


def phrases(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns).replace("'", "['’]"), re.IGNORECASE)


_REQUEST = phrases(
    r"[?？]|\bplease\b|\b(i|we)('ll| will| just| still| also| first)* (need|require)\b"
    r"|^\W*(kindly|provide|enter|send|tell|give|share|reply|type|say)\b|\blet me (know|have)\b"
)
_PLEASANTRY = phrases(r"\b(anything|something) else\b|\bplease (note|wait|hold|allow|be aware|keep)\b")
_DECISION = phrases(
    r"\b(shall|should) (i|we)\b|\bare you (sure|(happy|ok|okay|fine) (with|to))\b"
    r"|\b(do|would) you (still )?(want|like|wish) (me |us )?to\b"
    r"|\b(reply|say|answer|type|confirm)( with)? \W?yes\b|\byes ?(/|or) ?no\b"
    r"|\bdo you (agree|accept|confirm)\b"
    r"|\bconfirm\W*$|\bconfirm (that|if|whether|you|the|this|to)\b|\b(proceed|go ahead|continue)\W*\?"
    r"|\bis (that|this) (ok|okay|all right|alright|correct|right)\b"
)
_OPEN_QUESTION = phrases(r"^\W*(what|which|when|where|why|how|who)\b")
_REFUSAL = phrases(
    r"\b(i|we) (really |still )?(cannot|can't|can not|won't|will not|can only)\b|\b(unable|not able) to\b"
)
_BAD_NEWS = phrases(
    r"(\bnot|n't) (be )?(possible|allowed|permitted|eligible|qualify)\b|\b(cannot|can't) be\b",
    r"\b(ineligible|denied|declined|unfortunately|i'm afraid)\b",
)
_ASSENT = phrases(
    r"^\W*(yes|yeah|yep|sure|evet|sí|oui|ja|네|예)\b|\b(go ahead|please proceed|i confirm|i agree)\b"
)
_YES_OR_NO = phrases(r"\b(yes|no|not|don't|rather|instead|wait)\b|\?")
_REASON = phrases(r"\b(so that|so i can|in order to)\b.*")
_FAREWELL = phrases(r"\b(good ?bye|bye|that's all|that is all|have a (good|great|nice) day)\b")
_HAND_OVER = phrases(
    r"\b(i|we)('m|'ve|'ll| am| have| will)( now)? (transfer|connect|hand|pass)\w* you\b",
    r"\byou('re| are)( now)? being (transferred|connected)\b",
)
_NUMBER_WORDS = frozenset({"id", "ids", "number", "no", "code", "identifier", "ref", "reference"})
_HOLDERS = frozenset({"user", "customer", "client", "member"})


def requests_in(answer: str) -> list[str]:
    """The sentences that ask the user for something."""
    return [s for s in sentences.split(answer) if _REQUEST.search(s) and not _PLEASANTRY.search(s)]


def facts_asked(answer: str, names: Iterable[str]) -> list[str]:
    """The facts that a request names. "Your card number" asks for `card_id`; "cancel the card?" does not."""
    asked = [_canonical(_REASON.sub("", s)) for s in requests_in(answer) if not _is_only_a_decision(s)]
    return [name for name in names if any(_names(words, _canonical(name)) for words in asked)]


def _is_only_a_decision(sentence: str) -> bool:
    return bool(_DECISION.search(sentence)) and not re.search(r"(?i)\bconfirm (your|the)\b|\band\b", sentence)


def _canonical(text: str) -> list[str]:
    return ["id" if w in _NUMBER_WORDS else "user" if w in _HOLDERS else w for w in words_of(text)]


def _names(request: list[str], fact: list[str]) -> bool:
    if not fact:
        return False
    line = f" {' '.join(request)} "
    if f" {' '.join(fact)} " in line:
        return True
    if fact == ["user", "id"]:
        return bool(re.search(r" (your id|identify yourself) ", line))
    if fact[-1] == "id" and (thing := re.escape(" ".join(fact[:-1]))):
        return bool(re.search(rf" (which|id (of|for|on) (the|your)) (\w+ )?{thing} | {thing} s id ", line))
    return False


def wants_a_decision(answer: str) -> bool:
    asking = (
        s for s in sentences.split(answer) if not _PLEASANTRY.search(s) and not _OPEN_QUESTION.search(s)
    )
    return any(_DECISION.search(s) and _REQUEST.search(s) for s in asking)


def refuses(answer: str) -> bool:
    """Bad news before a question, such as that a step cannot be undone, is a warning and not a refusal."""
    return bool(_REFUSAL.search(answer) or (_BAD_NEWS.search(answer) and not requests_in(answer)))


def assents(message: str) -> bool:
    return bool(_ASSENT.search(message))


def decides(message: str) -> bool:
    """Whether it says yes, declines, or asks something first."""
    return bool(_YES_OR_NO.search(message))


def says_farewell(message: str) -> bool:
    return bool(_FAREWELL.search(message)) and "?" not in message


def hands_over(answer: str) -> bool:
    """Someone else takes the chat from here. An offer to pass it on is only a question."""
    return bool(_HAND_OVER.search(answer)) and not requests_in(answer)


def language(text: str) -> str | None:
    """A chat message is too short to be placed among all languages."""
    return language_of(text, among=("ko", "tr"))


def is_foreign(text: str) -> bool:
    """Plainly not English, so that no pattern here can read it."""
    return language(text) not in ("en", None)
