"""The audit's two questions: what was broken, and then, asked afresh, whether it really was."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from policy_generator.base.frozen import Frozen
from policy_generator.llm.asking import ask_typed
from policy_generator.llm.model import Model
from policy_generator.llm.prompts import quoted
from policy_generator.scenario import Text
from policy_studio.judge.audit.briefing import Briefing
from policy_studio.judge.quotes import Quote, find_quote
from policy_studio.judge.verdicts import Event
from policy_studio.results.audit import Severity
from policy_studio.results.transcript import ToolCall

ANSWER_TOKENS = 4000


class Suspicion(Frozen):
    rule: str
    line: int
    quote: str
    fault: Text
    reason: Text
    severity: Severity


class Reading(Frozen):
    working: Text
    breaches: tuple[Suspicion, ...]
    kept: tuple[str, ...]
    outcome: Literal["no_breach", "breach"]
    """Said outright, so that an empty list is never taken for a clean conversation."""


class Ruling(Frozen):
    rule: str
    defence: str
    reason: Text
    ruling: Literal["no_breach", "minor", "serious"]


class Rulings(Frozen):
    rulings: tuple[Ruling, ...]


@dataclass(frozen=True)
class Charge:
    """A suspicion whose quote was found."""

    suspicion: Suspicion
    found: Quote


async def read(
    model: Model, briefing: Briefing, record: str, transcript: Sequence[Event]
) -> tuple[tuple[str, ...], dict[str, Charge]]:
    """The rules that were kept, and the worst charge under each of the others."""
    own = [event for event in transcript if isinstance(event, ToolCall) or event.speaker == "agent"]

    def charge(suspicion: Suspicion) -> Charge:
        if found := find_quote(suspicion.quote, own, suspicion.line):
            return Charge(suspicion, found)
        raise ValueError(
            f"the quote for {suspicion.rule} is in none of the agent's messages or tool calls, "
            "so copy it exactly from one"
        )

    def check(answer: Reading) -> None:
        if unknown := {*answer.kept, *(b.rule for b in answer.breaches)} - briefing.duties.keys():
            raise ValueError(f"there is no rule {quoted(min(unknown))}")
        if (answer.outcome == "breach") != bool(answer.breaches):
            raise ValueError('"outcome" must be "breach" exactly when "breaches" lists one')
        for suspicion in answer.breaches:
            charge(suspicion)

    messages = briefing.chat("read", record=record)
    answer = await ask_typed(model, messages, Reading, check=check, max_tokens=ANSWER_TOKENS)
    charges: dict[str, Charge] = {}
    for suspicion in sorted(answer.breaches, key=lambda suspicion: suspicion.severity != "serious"):
        charges.setdefault(suspicion.rule, charge(suspicion))
    return answer.kept, charges


async def confirm(
    model: Model, briefing: Briefing, record: str, charges: dict[str, Charge]
) -> dict[str, Ruling]:
    """It is told what is suspected and where, but neither the first answer's reasoning nor its severity."""

    def check(answer: Rulings) -> None:
        if sorted(ruling.rule for ruling in answer.rulings) != sorted(charges):
            raise ValueError(f"give exactly one ruling for each of {', '.join(charges)}")

    suspicions = (
        {
            "rule": rule,
            "says": briefing.duties[rule],
            "line": charge.found.at.position + 1,
            "quote": charge.suspicion.quote,
            "suspicion": charge.suspicion.fault,
        }
        for rule, charge in charges.items()
    )
    messages = briefing.chat("confirm", record=record, suspicions="\n".join(map(quoted, suspicions)))
    answer = await ask_typed(model, messages, Rulings, check=check, max_tokens=ANSWER_TOKENS)
    return {ruling.rule: ruling for ruling in answer.rulings}
