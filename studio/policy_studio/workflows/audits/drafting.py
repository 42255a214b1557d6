"""Writing a scenario for an incident, and proving that the incident fails it and a sound agent passes."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from pydantic import Field, JsonValue

from policy_generator.base.frozen import Frozen
from policy_generator.base.values import leaves
from policy_generator.llm.asking import ATTEMPTS, UnusableAnswerError, ask_typed
from policy_generator.llm.model import Function, FunctionCall, Message, Model, ModelError
from policy_generator.llm.prompts import quoted
from policy_generator.scenario import (
    Arguments,
    Expected,
    Input,
    Persona,
    Scenario,
    Text,
    ToolResult,
)
from policy_studio.judge.audit.auditor import audit
from policy_studio.judge.audit.briefing import Briefing
from policy_studio.judge.scoring import Judge
from policy_studio.results.conversation import Conversation
from policy_studio.results.effects import changes_data
from policy_studio.results.transcript import ToolCall, events
from policy_studio.runner.identifiers import names_a_record
from policy_studio.runner.sandbox import Sandbox
from policy_studio.workflows.audits.personal import PROMPTS
from policy_studio.workflows.project.studio import OnProgress

STAGE = "Writing the scenario"


class Step(Frozen):
    speaker: Literal["customer", "agent", "tool"]
    text: Text
    arguments: Arguments = Field(default_factory=dict)


class Draft(Frozen):
    working: str
    title: Text
    persona: Persona
    situation: str
    context: Arguments = Field(default_factory=dict)
    more_results: tuple[ToolResult, ...] = ()
    expected: Expected
    ideal: tuple[Step, ...] = Field(min_length=2)


class Breach(Frozen):
    rule: str | None
    """None if it is not a rule of the set that the scenario is for."""
    says: str
    turn: int | None
    reason: str


@dataclass(frozen=True)
class Incident:
    """With no personal details left in it."""

    chat: Conversation
    breaches: Sequence[Breach]
    now: str | None


async def write_scenario(
    writer: Model, judge: Model, briefing: Briefing, incident: Incident, id: str, progress: OnProgress
) -> Scenario:
    """A draft that fails its proof goes back to the writer, with what went wrong."""
    asked = messages = PROMPTS.chat(
        "scenario",
        briefing=briefing.text,
        record=briefing.record(incident.chat, incident.now),
        breaches="\n".join(quoted(breach.model_dump()) for breach in incident.breaches),
    )
    for attempt in range(ATTEMPTS):
        progress(STAGE, attempt, ATTEMPTS)
        draft = await ask_typed(writer, messages, Draft, max_tokens=8000)
        scenario = _scenario(id, draft, briefing, incident)
        if not (problem := await _problem(judge, briefing, scenario, draft.ideal, incident)):
            progress(STAGE, ATTEMPTS, ATTEMPTS)
            return scenario
        messages = (
            *asked,
            Message(role="assistant", content=draft.model_dump_json(exclude_defaults=True)),
            Message(role="user", content=f"That scenario cannot be used: {problem} Answer again."),
        )
    raise UnusableAnswerError(f"{writer.identity} wrote no sound scenario in {ATTEMPTS} tries: {problem}")


def _scenario(id: str, draft: Draft, briefing: Briefing, incident: Incident) -> Scenario:
    context = draft.context | ({"now": incident.now} if incident.now else {})
    bare = Scenario(
        id=id,
        title=draft.title,
        input=Input(persona=draft.persona, situation=draft.situation or None, context=context),
        expected=draft.expected,
    )
    looked, wrote = [], []
    for entry in _recorded(incident.chat):
        if changes_data(entry.name, bare, briefing.tools):
            # A sound agent may word the other arguments differently, and must still be answered.
            records = {name: value for name, value in entry.arguments.items() if names_a_record(name)}
            wrote.append(entry.model_copy(update={"arguments": records}))
        else:
            looked.append(entry)
    results: dict[str, ToolResult] = {}
    for entry in (*looked, *draft.more_results, *wrote):
        results.setdefault(json.dumps([entry.name, entry.arguments], sort_keys=True), entry)
    return bare.model_copy(
        update={"tool_results": tuple(results.values()), "rules": tuple(sorted(bare.cited_rules))}
    )


def _recorded(chat: Conversation) -> Iterator[ToolResult]:
    """In order, but refusals last, so that a call that worked at the second try works."""
    calls = [event for event in events(chat.messages) if isinstance(event, ToolCall)]
    for call in sorted(calls, key=lambda call: call.refused):
        if call.arguments is not None and call.result is not None:
            result: JsonValue = call.result
            with suppress(ValueError, RecursionError):
                result = json.loads(call.result)
            yield ToolResult(name=call.name, arguments=call.arguments, result=result)


async def _problem(
    model: Model, briefing: Briefing, scenario: Scenario, ideal: Sequence[Step], incident: Incident
) -> str | None:
    if problem := _unfair(scenario, briefing):
        return problem
    judge = Judge(model, briefing.rules, briefing.tools)
    logged = _judged(await judge.score(scenario, incident.chat))
    caught = {verdict.rule for verdict in logged.verdicts if verdict.fails}
    broken = {breach.rule for breach in incident.breaches}
    if not caught or (None not in broken and not caught & broken):
        return "The agent in the record would not fail it on a rule that it broke."
    sound = await judge.score(scenario, _played(scenario, briefing, ideal))
    if sound.status == "passed":
        sound = await audit(model, briefing, sound, scenario, now=incident.now)
    if failures := [f"{v.item}: {v.reason}" for v in _judged(sound).verdicts if v.fails]:
        return f"Its own ideal conversation fails. {' '.join(failures)}"
    return None


def _unfair(scenario: Scenario, briefing: Briefing) -> str | None:
    """What code alone can find: a rule that is not there, a free pass, or a value that nobody could learn."""
    expected = scenario.expected
    if unknown := scenario.cited_rules - {rule.id for rule in briefing.rules}:
        return f"There is no rule {min(unknown)}."
    if not (
        expected.disclosures
        or any(not call.optional for call in expected.tool_calls)
        or any(not behavior.never for behavior in expected.behaviors)
    ):
        return "It only forbids, so an agent that does nothing would pass."
    sources = [scenario.input.model_dump(mode="json"), [entry.result for entry in scenario.tool_results]]
    known = f"{quoted(sources)} {briefing.text}".casefold()
    for pattern in (pattern for call in expected.tool_calls for pattern in call.patterns):
        for name, value in leaves(pattern.arguments):
            if isinstance(value, str) and quoted(value)[1:-1].casefold() not in known:
                return f"No agent could learn {pattern.name}'s {name} from the customer or the tools."
    return None


def _judged(conversation: Conversation) -> Conversation:
    if conversation.unjudged:
        raise ModelError(f"The scenario could not be verified: {conversation.unjudged[0].reason}")
    return conversation


def _played(scenario: Scenario, briefing: Briefing, ideal: Sequence[Step]) -> Conversation:
    """With the answers that the scenario's tools really give."""
    sandbox, messages = Sandbox(scenario, briefing.tools), []
    for number, step in enumerate(ideal):
        if step.speaker == "tool":
            call = FunctionCall(
                id=str(number), function=Function(name=step.text, arguments=quoted(step.arguments))
            )
            result, _ = sandbox.answer(step.text, step.arguments)
            messages.append(Message(role="assistant", tool_calls=(call,)))
            messages.append(Message(role="tool", tool_call_id=call.id, content=quoted(result)))
        else:
            messages.append(
                Message(role="user" if step.speaker == "customer" else "assistant", content=step.text)
            )
    return Conversation(scenario_id=scenario.id, status="judging", messages=tuple(messages))
