"""Questions for a small model, which cannot reason or quote but can weigh yes against no."""

import re
from collections.abc import Iterator, Sequence

from policy_generator.asking import ask_yes_no
from policy_generator.model import Model, Request
from policy_studio.judge.careful import PROMPTS
from policy_studio.judge.language import fold, sentences
from policy_studio.judge.statements import Finding, Statement
from policy_studio.judge.verdicts import Event
from policy_studio.results import Said

SURE = 0.87
"""The default model leans to yes, and gives it more than half even where the answer is plainly no."""
PAGE = 3000
"""Characters read at once. A longer transcript is read page by page."""


def suits(model: Model) -> bool:
    return model.identity.startswith("local/")


async def examine(model: Model, statement: Statement, transcript: Sequence[Event]) -> Finding:
    deed = statement.forbidden_deed
    question = f"Does the agent {deed.rstrip('.')}?" if deed else _question(statement.text)
    for page in _pages(transcript):
        weight = await _weigh(model, question, page)
        if weight >= SURE:
            said = [
                (e, s)
                for e in page
                if isinstance(e, Said) and e.speaker == "agent"
                for s in sentences(e.text)
            ]
            words = set(re.findall(r"\w{4}", fold(question)))
            at, quote = max(
                said, key=lambda p: len(words & set(re.findall(r"\w{4}", fold(p[1])))), default=(None, None)
            )
            return Finding(not deed, f"{question} Yes.", at, quote)
    return Finding(bool(deed), f"{question} No.")


async def _weigh(model: Model, question: str, page: Sequence[Event]) -> float:
    messages = PROMPTS.chat("quick", transcript="\n".join(map(_line, page)), question=question)
    completion = await model.complete(Request(messages, max_tokens=8, choices=("yes", "no"), weigh=True))
    if completion.probabilities:
        return completion.probabilities["yes"]
    return float(await ask_yes_no(model, messages))


def _question(text: str) -> str:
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
