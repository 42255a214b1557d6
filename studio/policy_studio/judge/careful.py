"""Questions for a capable model: it reads everything, reasons, and cites a line that code then looks up."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from policy_generator.llm.asking import ask_json
from policy_generator.llm.model import Model, Request
from policy_generator.llm.prompts import Prompts, quoted
from policy_studio.judge.statements import Finding, Statement
from policy_studio.judge.values.language import fold
from policy_studio.judge.verdicts import Event, shown
from policy_studio.results.transcript import Said, ToolCall

PROMPTS = Prompts(Path(__file__).parent / "prompts")
_SCHEMA = {
    "type": "object",
    "properties": {
        "reasoning": {"type": "string"},
        "line": {"type": "integer"},
        "quote": {"type": "string"},
        "answer": {"type": "string", "enum": ["yes", "no"]},
    },
    "required": ["reasoning", "line", "quote", "answer"],
    "additionalProperties": False,
}
_WITNESS = {
    "deeds": "the agent's words or tool calls",
    "words": "the agent's words",
    "consent": "the customer's words",
    "goal": "the transcript",
}


async def examine(model: Model, statement: Statement, transcript: Sequence[Event]) -> Finding:
    """The transcript comes first, so that a provider's prompt cache serves every item after the first."""
    lines = "\n".join(f"{event.position + 1}. {quoted(_line(event))}" for event in transcript)
    messages = PROMPTS.chat("careful", transcript=lines, statement=quoted(statement.text))
    admissible = [event for event in transcript if _admissible(event, statement)]

    def read(answer: Any) -> Finding:
        holds = answer["answer"] == "yes"
        at = _locate(answer["quote"], answer["line"], admissible)
        if holds and not at and not statement.may_hold_by_absence:
            raise ValueError(f"a yes needs a quote copied exactly from {_WITNESS[statement.about]}")
        reason = answer["reasoning"].strip() or f"The judge answered {answer['answer']}."
        return Finding(holds, reason, at, _passage(answer["quote"], at) if at else None)

    return await ask_json(model, Request(messages, max_tokens=600, schema=_SCHEMA), read)


def _line(event: Event) -> dict[str, Any]:
    if isinstance(event, Said):
        return {"customer" if event.speaker == "user" else "agent": event.text}
    arguments = event.raw_arguments if event.arguments is None else event.arguments
    result = "(no result was recorded)" if event.result is None else event.result
    return {"tool_call": event.name, "arguments": arguments, "result": result}


def _admissible(event: Event, statement: Statement) -> bool:
    if statement.about == "goal":
        return True
    if isinstance(event, ToolCall):
        return statement.about == "deeds"
    return (event.speaker == "user") == (statement.about == "consent")


def _locate(quote: str, line: int, events: Sequence[Event]) -> Event | None:
    """The cited line if the quote is in it, or else the first line that has it: models miscount."""
    pieces = [words for piece in re.split(r"\.\.\.|…", quote) if (words := _words(piece))]
    for event in sorted(events, key=lambda event: event.position + 1 != line) if pieces else ():
        forms = _words(shown(event)), _words(quoted(_line(event)))
        if any(all(f" {piece}" in f" {form}" for piece in pieces) for form in forms):
            return event
    return None


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", fold(re.sub(r"\\+[nt]", " ", text))))


def _passage(quote: str, event: Event) -> str | None:
    """What a reader sees is always the transcript's own text. None stands for the whole line."""
    words = re.findall(r"\w+", re.sub(r"\\+[nt]", " ", quote))
    if isinstance(event, ToolCall) or not words:
        return None
    found = re.search(r"\W+".join(map(re.escape, words)) + r"[.?!%]?", event.text, re.IGNORECASE)
    return event.text[event.text.rfind(" ", 0, found.start()) + 1 : found.end()] if found else None
