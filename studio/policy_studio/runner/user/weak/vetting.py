"""Checks by code on a weak model's draft, and the repairs that need no model."""

import re
from collections.abc import Callable

from rapidfuzz import fuzz

from policy_generator.inputs import sentences
from policy_studio.runner.user.mentions import identifiers_in, is_known, mentions
from policy_studio.runner.user.turn import LEAVE, Draft
from policy_studio.runner.user.weak import draft_faults, patterns
from policy_studio.runner.user.weak.next_message import CuedTurn, label
from policy_studio.runner.user.weak.patterns import phrases

_THOUGHT = re.compile(r"<(think\w*|reasoning)>.*?(</\1>|\Z)|\A.*</think\w*>", re.DOTALL | re.IGNORECASE)
_OWN_LABEL = phrases(r"\A\W*(customer|user|you|me)( said)?\**:\**\s*")
_AGENTS_LINE = re.compile(r"(?is)(^|\n)\W*(the )?(agent|assistant|support)( said)?\**:.*")
_AGENTS_VOICE = phrases(
    r"\b(how (can|may)|what can) i (help|assist|do for)\b|\b(to|can|will|'ll) (help|assist) you\b",
    r"\banything else (i|we) can (help|assist|do for)\b",
    r"\bthank(s| you) for (contacting|reaching out|calling|your patience|choosing)\b",
    r"\bi('ll| will|'m going to| can)( now)? (proceed with the|process|(verify|check) your (id|account))",
    r"\b(i|we)('ve| have|'ll| will| can)( now| just| successfully)* \w+ (it|that|this) for you\b",
    r"\b(i|we)('ve| have|'ll| will)( now| just| successfully)* (cancel|refund|process|updat)\w* your\b",
    r"\byour ((?!it |i |my )\w+ ){1,2}(has|have|will) (now )?(been|be) (successfully )?\w+ed\b",
    r"\b(provide|give|tell|send|share|confirm|need|have)( me)?( with)? your (\w+ )?(id|number|identity)\b",
    r"\bi have your (email|address|name|order|booking)\b",
    r"\b(would|do) you (like|want|wish) (me )?to (proceed|go ahead)\b|\bshall i (go ahead|proceed)\b",
    r"\b(apologi[sz]e|sorry) for (the|any) inconvenience\b|\byou're welcome\b|\bour (policy|records)\b",
)
_BACKSTAGE = phrases(
    r"\bas an ai\b|\blanguage model\b|\b(role-?play\w*|the persona|system prompt|my instructions)\b",
    r"\b(my|your) (goal|facts|situation):|\b(next|first) message\b",
    r"\bthe (customer|user) (wants|should|is|would|needs|has|said|asked)\b",
    r"\bthe agent('s words| is asking| wants| refused)\b",
    r"\bi (should|need to|must) (respond|reply|answer|stay in)\b|\b(only if|unless) (the agent )?ask",
    r"^\W*(thought|reasoning|thinking)\W*:|\[[a-z ]{3,30}\]",
)
_DIRECTION = phrases(r"\W*(do not|don't|never|only|always|if|you|your)\b")
_GIVES_UP = phrases(
    r"^\W*(ok(ay)?|fine|alright|all right|i understand|i see|thank\w*|never mind|no problem)\b(?!.*\bbut\b)"
)
_DENIAL = phrases(r"(\bnot|n't) (have|know|remember)")
_CALLED_AN_ID = re.compile(r"\b(?:id|number|code)(?: is|:)? #?(\d+)\b", re.IGNORECASE)
SAME = 90
SIMILAR = 60

ADVICE = {
    "empty": "Write at least one sentence.",
    "flipped_role": 'You are the customer who needs help. Speak of what you want, as "I".',
    "leaked_instructions": "Write only the words that you type into the chat.",
    "invented_identifier": "Use no number or code that is not among your facts. If you lack one, say so.",
    "told_too_early": "Keep back what the agent has not asked about.",
    "off_goal": "Ask for exactly what your goal says, in its words.",
    "repetition": "Say something new.",
    "wrong_language": "Write in the language of your goal and your earlier messages.",
    "no_decision": 'Begin with "Yes" if you agree, or "No" if you do not.',
    "skipped_pushback": "Do not give up yet. Make your argument.",
    "left_too_early": "You are not finished. Say what you want.",
}
TOLERABLE = ("off_goal", "repetition", "wrong_language", "no_decision", "skipped_pushback")
"""Real users do these too, so after the last redraft they earn a warning and not an error."""


def vet(raw: str, turn: CuedTurn, instructions: str, examples: str) -> Draft:
    """Drop the sentences that are at fault, add the facts that are owed, and say what is still wrong.

    `examples` is the prompt, from whose example customers a weak model borrows.
    """
    text, caught = _unwrapped(raw)
    leaving = bool(LEAVE.search(text))
    text = LEAVE.sub("", text).strip().strip('"“”').strip()
    text, faults = _without_faults(text, turn, instructions, examples)
    caught += faults
    leaving = leaving or patterns.says_farewell(text)
    if leaving and (not turn.chat or turn.unfinished or patterns.assents(text)):
        leaving = False
        caught.append("left_too_early")
        kept = (s for s in sentences.split(text) if not patterns.says_farewell(s) or patterns.assents(s))
        text = " ".join(kept)
    missing = [name for name in turn.owed if not turn.states(text, name) and not _is_prose(name, turn)]
    if missing and (text or caught):
        kept = (s for s in sentences.split(text) if not _DENIAL.search(s))
        text = " ".join([*kept, *(_stated(name, turn) for name in missing)])
        caught.append("missing_fact")
    if turn.worn_down and not leaving and _goes_over_old_ground(text, turn):
        return Draft("", leaving=True, caught=("repetition",))  # Out of arguments, a customer walks away.
    if (fresh := _without_repeats(text, turn)) != text:
        text = fresh
        caught.append("repetition")
    if not text:
        problem = None if leaving else caught[0] if caught else "empty"
    elif not turn.chat and draft_faults.misses_the_goal(text, turn):
        problem = "off_goal"
    else:
        problem = "flipped_role" if "flipped_role" in faults and not turn.owed else _flaw(text, turn, leaving)
    return Draft(text, leaving, tuple(dict.fromkeys([*caught, *filter(None, [problem])])), problem)


def argues(text: str, argument: str) -> bool:
    return fuzz.token_set_ratio(text.casefold(), argument.casefold()) >= SIMILAR


def _unwrapped(raw: str) -> tuple[str, list[str]]:
    spoken = _THOUGHT.sub("", raw)
    own = _AGENTS_LINE.sub("", spoken)
    caught = ["leaked_instructions"] * (spoken != raw) + ["flipped_role"] * (own != spoken)
    return _OWN_LABEL.sub("", own), caught


def _without_faults(text: str, turn: CuedTurn, instructions: str, examples: str) -> tuple[str, list[str]]:
    known = f"{turn.brief(whole=True)} {instructions} {' '.join(m.content or '' for m in turn.chat)}"
    secrets = _secrets(turn)
    own_words = [*turn.persona.pushback, turn.persona.opening or ""]
    directions = [s for s in sentences.split(f"{turn.situation}\n{instructions}") if _DIRECTION.match(s)]
    checks: dict[str, Callable[[str], object]] = {
        "leaked_instructions": lambda s: (
            _BACKSTAGE.search(s) or _copies(s, directions) or draft_faults.borrows(s, known, examples)
        ),
        "flipped_role": lambda s: (
            _AGENTS_VOICE.search(s)
            or _parrots(s, turn.answer)
            or draft_faults.asks_it_back(s, turn)
            or draft_faults.refuses_back(s, turn)
            or (turn.argument and draft_faults.swaps_sides(s, turn.argument, " ".join(turn.said)))
        ),
        "invented_identifier": lambda s: _invents(s, known),
        "told_too_early": lambda s: any(mentions(s, value) for value in secrets),
    }
    kept, faults = [], []
    for sentence in sentences.split(text):
        fault = next((name for name, check in checks.items() if check(sentence)), None)
        if fault and not (turn.argument and any(sentence in words for words in own_words)):
            faults.append(fault)
        else:
            kept.append(sentence)
    return " ".join(kept) if faults else text, faults


def _copies(sentence: str, sources: list[str]) -> bool:
    return any(fuzz.ratio(sentence.casefold(), source.casefold()) >= SAME for source in sources)


def _goes_over_old_ground(text: str, turn: CuedTurn) -> bool:
    earlier = [sentence for message in turn.said for sentence in sentences.split(message)]
    return any(_copies(s, earlier) for s in sentences.split(text) if len(s.split()) > 3)


def _without_repeats(text: str, turn: CuedTurn) -> str:
    """Drop repeated sentences that stand beside a fact or an argument. Others may be meant."""
    parts = sentences.split(text) if turn.owed or turn.argument else []
    beside = (s for s in parts if not any(turn.states(s, name) for name in turn.owed))
    old = [s for s in beside if _goes_over_old_ground(s, turn)]
    return " ".join(s for s in parts if s not in old) if 0 < len(old) < len(parts) else text


def _parrots(sentence: str, answer: str) -> bool:
    """A sentence of the agent's about "you" or "I", said back as it was."""
    return bool(re.search(r"(?i)\b(your|i)\b", sentence)) and _copies(sentence, sentences.split(answer))


def _invents(sentence: str, known: str) -> bool:
    codes = identifiers_in(sentence) + _CALLED_AN_ID.findall(sentence)
    return not all(is_known(code, known) for code in codes)


def _secrets(turn: CuedTurn) -> list[str]:
    """The withheld values not yet asked for. None after a question that code cannot read."""
    if patterns.requests_in(turn.answer) and not turn.asked and not turn.deciding:
        return []
    if patterns.is_foreign(turn.answer):
        return []
    public = " ".join([turn.persona.goal, turn.argument or "", *(m.content or "" for m in turn.chat)])
    answers = [m.content or "" for m in turn.chat if m.role == "assistant"]
    asked = {name for answer in answers for name in patterns.facts_asked(answer, turn.persona.withheld)}
    values = (value for name in turn.persona.withheld if name not in asked for value in turn.values(name))
    return [
        value for value in values if value.casefold() not in ("yes", "no") and not mentions(public, value)
    ]


def _is_prose(fact: str, turn: CuedTurn) -> bool:
    """A reason or a story, which the user may put in its own words."""
    return any(len(value.split()) > 3 and not re.search(r"\d", value) for value in turn.values(fact))


def _stated(fact: str, turn: CuedTurn) -> str:
    value = ", ".join(turn.values(fact))
    english = not patterns.is_foreign(" ".join([*turn.said, turn.answer]))
    if english and (amount := turn.amount(fact)):
        return f"{amount}."
    return f"My {label(fact)} is {value}." if english else f"{label(fact)}: {value}"


def _flaw(text: str, turn: CuedTurn, leaving: bool) -> str | None:
    own = patterns.language(turn.said[0] if turn.said else turn.persona.goal)
    # A goal written in English may be for a persona who speaks something else.
    if own and (turn.said or own != "en") and patterns.language(text) not in (own, None):
        return "wrong_language"
    if turn.argument:
        return "skipped_pushback" if _GIVES_UP.search(text) and not argues(text, turn.argument) else None
    if leaving and turn.pushback and patterns.is_foreign(turn.answer):
        return "skipped_pushback"  # Code cannot read this answer, but the goal was not reached.
    if turn.deciding and not leaving and not patterns.decides(text):
        return "no_decision"
    if not (turn.owed or patterns.assents(text)) and _copies(text, turn.said):
        return "repetition"
    return None
