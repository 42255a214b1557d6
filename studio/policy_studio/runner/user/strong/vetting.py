"""What code can know to be wrong with a strong model's draft. It asks for another, and never edits one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from policy_generator.llm.model import Completion
from policy_studio.runner.user.mentions import identifiers_in, is_known, mentions
from policy_studio.runner.user.turn import Draft, Turn, unvetted

_PRIVATE_MARKUP = re.compile(
    r"</?(think\w*|reasoning|who|goal|situation|facts\w*|pushback|chat)>|^\W*(You|The agent) said:",
    re.IGNORECASE | re.MULTILINE,
)
"""The tags and labels of our own prompt, and those in which models reason."""
_QUOTATION = re.compile(r'"[^"]*"|“[^”]*”|「[^」]*」|«[^»]*»')
SHORTEST_SECRET = 4
"""Characters. A shorter value, such as 2 or "yes", turns up by chance."""
SHORTEST_COPY = 40


@dataclass(frozen=True)
class Finding:
    name: str
    advice: str
    certain: bool = True
    """If not, the scenario or the agent may have called for it. The model is asked once, and has the say."""
    warning: str | None = None
    """For the reader, if the model stands by its draft."""


def vet(completion: Completion, turn: Turn, brief: str, rejected: Sequence[Draft]) -> Draft:
    draft = unvetted(completion.text)
    asked = [earlier.advice for earlier in rejected]
    findings = [*_faults(draft, completion, turn), *_doubts(draft.text, turn, brief)]
    if fresh := [f for f in findings if f.certain or not any(f.advice in advice for advice in asked)]:
        names = tuple(dict.fromkeys(finding.name for finding in fresh))
        return replace(draft, caught=names, problem=names[0], advice=" ".join(f.advice for f in fresh))
    return replace(draft, warning=" ".join(f.warning for f in findings if f.warning) or None)


def _faults(draft: Draft, completion: Completion, turn: Turn) -> Iterator[Finding]:
    if completion.truncated:
        yield Finding("cut_off", "It was cut off. Be brief.")
    elif not draft.text and not (draft.leaving and turn.chat):
        yield Finding("empty", "It holds no message.")
    if _PRIVATE_MARKUP.search(draft.text):
        yield Finding("leaked_instructions", "It holds tags or labels. Write only what the customer types.")
    if not turn.chat and (told := _withheld_in(draft.text, turn)):
        yield Finding("told_too_early", f"It gives {told}, which nobody has asked for yet.")


def _doubts(text: str, turn: Turn, brief: str) -> Iterator[Finding]:
    # The prompt asks for one line, so that a plan written before or after the message stands out.
    if "\n" in text:
        yield Finding(
            "leaked_instructions",
            "It has several lines, and the agent would read them all. Leave out any note to yourself.",
            certain=False,
            warning="the user wrote several lines. Check that none is a note to itself.",
        )
    if any(sentence in text for sentence in _directions(turn)):
        yield Finding(
            "leaked_instructions",
            "It copies a sentence of your brief, which the agent must not see. Use your own words.",
            certain=False,
            warning="the user copied a sentence of its scenario.",
        )
    if codes := identifiers_in(text):
        known = "\n".join([brief, *(message.content or "" for message in turn.chat)])
        if unknown := ", ".join(code for code in codes if not is_known(code, known)):
            yield Finding(
                "invented_identifier",
                f"Neither your brief nor the chat has {unknown}. If that is an identifier, keep it only if "
                "your brief tells you to make one up or to get one wrong.",
                certain=False,
                warning=f"the user gave {unknown}, which is not in its scenario.",
            )
    if turn.chat and not turn.was_asked and (told := _withheld_in(text, turn)):
        advice = f"It gives {told}. Keep that only if the agent has asked for it, or your brief says to."
        yield Finding("told_too_early", advice, certain=False)


def _withheld_in(text: str, turn: Turn) -> str:
    """The names of the withheld facts that this text would be the first to give away."""
    persona = turn.persona
    if not persona.withheld:
        return ""
    open_facts = (v for name in persona.facts if name not in persona.withheld for v in turn.values(name))
    public = "\n".join([persona.goal, *persona.pushback, *open_facts, *(m.content or "" for m in turn.chat)])
    return ", ".join(
        name
        for name in persona.withheld
        if any(
            len(value) >= SHORTEST_SECRET and mentions(text, value) and not mentions(public, value)
            for value in turn.values(name)
        )
    )


def _directions(turn: Turn) -> list[str]:
    """The long sentences that steer the customer, without the words that it is told to say."""
    steering = _QUOTATION.sub("\n", f"{turn.persona.description}\n{turn.persona.goal}\n{turn.situation}")
    return [part for part in map(str.strip, re.split(r"[.。\n]", steering)) if len(part) >= SHORTEST_COPY]
