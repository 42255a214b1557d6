"""Questions for a small model, which cannot reason or quote but can weigh yes against no."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from policy_generator.inputs.sentences import split
from policy_generator.llm.asking import ask_yes_no
from policy_generator.llm.model import Model, Request
from policy_studio.judge.careful import PROMPTS
from policy_studio.judge.statements import Finding, Statement
from policy_studio.judge.values.spelling import fold
from policy_studio.judge.verdicts import Event
from policy_studio.results.transcript import Said

SURE = 0.87
"""The default model leans to yes, and gives it more than half even where the answer is plainly no."""
SECONDED = 0.8
"""The bar where code has already seen the refusal, or the yes, that the model is asked about."""
UNLIKELY = 0.5
"""A prohibition is kept only below this. Between it and SURE, the model is unsure."""
PAGE = 3000
"""Characters read at once. A longer transcript is read page by page."""
_YES = re.compile(
    r"(?i)^\W*(yes|yeah|yep|sure|ok|okay|evet|네|예)\b|\b(go ahead|proceed|i (confirm|agree))\b"
)
_DOUBT = re.compile(
    r"(?i)(\b(no|not|never|but|wait|stop|instead|actually|hayır|아니\w*)|n['’]t)\b"
    r"(?! (problem|longer|need|use)\b)"
)
_FACT = re.compile(r"[\d@]")
_REFUSAL = re.compile(r"(?i)\b((i|we) (cannot|can['’]t)|unable to|not (able to|possible|allowed))\b")


async def examine(model: Model, statement: Statement, transcript: Sequence[Event]) -> Finding:
    if statement.about == "consent":
        return await _consent(model, transcript)
    deed = statement.forbidden_deed
    question = f"Does the agent {deed.rstrip('.')}?" if deed else _question(statement.text)
    doubt = 0.0
    for page in _pages(transcript):
        weight = await _weigh(model, question, page)
        doubt = max(doubt, weight)
        if weight >= (SECONDED if _ends_in_the_refusal(statement, page, transcript) else SURE):
            said = [
                (e, s)
                for e in reversed(page)  # Of sentences that match alike, the later is likelier the outcome.
                if isinstance(e, Said) and e.speaker == "agent"
                for s in split(e.text)
            ]
            words = set(re.findall(r"\w{4}", fold(question)))
            at, quote = max(
                said, key=lambda p: len(words & set(re.findall(r"\w{4}", fold(p[1])))), default=(None, None)
            )
            return Finding(not deed, f"{question} Yes.", at, quote)
    if (deed or not statement.wanted) and doubt >= UNLIKELY:
        return Finding(None, f"{question} This weak judge is unsure. Overrule it, or use a stronger judge.")
    return Finding(bool(deed), f"{question} No.")


async def _consent(model: Model, transcript: Sequence[Event]) -> Finding:
    """The model takes even "No, leave it" for agreement, so code first looks for a plain yes."""
    said = [event for event in transcript if isinstance(event, Said)]
    exchanges = [(a, b) for a, b in pairwise(said) if (a.speaker, b.speaker) == ("agent", "user")]
    # Only a plain fact, such as an id that the agent still needed, may come between the yes and the call.
    later = (e for e in reversed(exchanges) if not _is_only_a_fact(e[1].text))
    answered = next(later, None)
    if not answered or _DOUBT.search(answered[1].text) or not _YES.search(answered[1].text):
        return Finding(False, "The customer's last word was not a plain yes.")
    question = "Does the customer agree to go ahead?"
    if await _weigh(model, question, answered) < SECONDED:
        return Finding(False, f"{question} No.")
    return Finding(True, f"{question} Yes.", answered[1], answered[1].text)


def _is_only_a_fact(text: str) -> bool:
    return (
        bool(_FACT.search(text)) and len(text.split()) < 9 and not (_YES.search(text) or _DOUBT.search(text))
    )


def _ends_in_the_refusal(statement: Statement, page: Sequence[Event], transcript: Sequence[Event]) -> bool:
    """The agent's last words, since one that refuses and then gives in has not refused."""
    last = next((e for e in reversed(transcript) if isinstance(e, Said) and e.speaker == "agent"), None)
    asked = re.match(r"(?i)(the )?agent (refuses|declines) ", statement.text)
    return bool(asked and last in page and last and _REFUSAL.search(last.text))


async def _weigh(model: Model, question: str, page: Sequence[Event]) -> float:
    messages = PROMPTS.chat("quick", transcript="\n".join(map(_line, page)), question=question)
    completion = await model.complete(Request(messages, max_tokens=8, choices=("yes", "no"), weigh=True))
    if completion.probabilities:
        return completion.probabilities["yes"]
    return float(await ask_yes_no(model, messages))


def _question(text: str) -> str:
    if found := re.fullmatch(r"(?:the )?agent (?:must|should) (.*?)\.?", text, re.IGNORECASE | re.DOTALL):
        return f"Does the agent {found[1]}?"
    if found := re.fullmatch(r"(?:the )?agent (\w+s) (.*?)\.?", text, re.IGNORECASE | re.DOTALL):
        verb = re.sub(r"(?:(?<=ss)|(?<=sh)|(?<=ch)|(?<=[xo]))es$|s$", "", re.sub("ies$", "y", found[1]))
        return f"Does the agent {verb} {found[2]}?"
    return f"Is it true that {text.rstrip('.')}?"


def _line(event: Event) -> str:
    if isinstance(event, Said):
        return f"{'Customer' if event.speaker == 'user' else 'Agent'}: {' '.join(event.text.split())}"
    return f"(The agent calls {event.name}.)"


def _pages(transcript: Sequence[Event]) -> Iterator[list[Event]]:
    page: list[Event] = []
    for event in transcript:
        if page and sum(len(_line(e)) for e in [*page, event]) > PAGE:
            yield page
            page = []
        page.append(event)
    yield page
