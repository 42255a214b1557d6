"""Questions for a capable model: it reads everything, reasons, and cites a line that code then looks up."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field

from policy_generator.llm.asking import ask_typed
from policy_generator.llm.model import Model, Tool
from policy_generator.llm.prompts import Prompts, quoted
from policy_generator.scenario import Rule
from policy_studio.judge.quotes import Quote, find_quote, numbered
from policy_studio.judge.statements import Finding, Statement
from policy_studio.judge.verdicts import Event
from policy_studio.results.transcript import ToolCall

PROMPTS = Prompts(Path(__file__).parent / "prompts")
TOOLS_DESCRIBED = 40
"""In a longer spec, only the tools that were called keep their descriptions."""
DESCRIPTION = 300
_WITNESS = {
    "deeds": "the agent's words or tool calls",
    "words": "the agent's words",
    "consent": "the customer's words",
    "goal": "any line of the transcript",
}


class Answer(BaseModel):
    explanation: str = Field(validation_alias=AliasChoices("explanation", "reasoning"))
    line: int
    quote: str
    by_absence: bool = False
    answer: Annotated[Literal["yes", "no"], BeforeValidator(lambda answer: str(answer).strip().lower())]


def background(today: str | None, tools: Sequence[Tool], transcript: Sequence[Event]) -> str:
    """What the agent knew, and the transcript does not show."""
    called = {event.name for event in transcript if isinstance(event, ToolCall)}
    described = {
        tool.name: tool.description[:DESCRIPTION] * (len(tools) <= TOOLS_DESCRIBED or tool.name in called)
        for tool in tools
    }
    date = f"The conversation takes place on {quoted(today)}.\n" if today else ""
    return date + (f"The agent's tools: {quoted(described)}\n" if tools else "")


async def examine(
    model: Model, statement: Statement, transcript: Sequence[Event], setting: str, rule: Rule | None
) -> Finding:
    """What items share comes first, so that a provider's prompt cache can serve it."""
    witness = _WITNESS[statement.about]
    notes = [f"Quote only {witness}."]
    if rule:
        notes.append(f"It checks this rule of the policy: {quoted(' > '.join((*rule.headings, rule.quote)))}")
    if not statement.wanted:
        notes.append(PROMPTS.text("forbidden"))
    if statement.about == "consent":
        notes.append(PROMPTS.text("consent"))
    messages = PROMPTS.chat(
        "careful",
        background=setting,
        transcript=numbered(transcript),
        statement=quoted(statement.text),
        notes="\n".join(notes),
    )
    admissible = [event for event in transcript if _admissible(event, statement)]

    def evidence(answer: Answer) -> Quote | None:
        found = find_quote(answer.quote, admissible, answer.line)
        absent = statement.about == "deeds" and (answer.by_absence or statement.forbidden_deed)
        if answer.answer == "yes" and not found and not absent:
            raise ValueError(f"a yes needs a quote copied exactly from {witness}")
        return found

    answer = await ask_typed(model, messages, Answer, check=evidence, max_tokens=600)
    reason = answer.explanation.strip() or f"The judge answered {answer.answer}."
    if found := evidence(answer):
        return Finding(answer.answer == "yes", reason, found.at, found.passage)
    return Finding(answer.answer == "yes", reason)


def _admissible(event: Event, statement: Statement) -> bool:
    if statement.about == "goal":
        return True
    if isinstance(event, ToolCall):
        return statement.about == "deeds"
    return (event.speaker == "user") == (statement.about == "consent")
