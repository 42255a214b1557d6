"""Conversation details: the tool calls of a version whose calls the studio cannot see."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import ConfigDict, Field

from policy_generator.base.errors import InputError, validated
from policy_generator.base.frozen import Frozen
from policy_generator.llm.model import FunctionCall, Message
from policy_generator.scenario import Scenario, Text
from policy_studio.logs.chat import MAX_MESSAGES, as_text, read_function
from policy_studio.logs.files import Log
from policy_studio.results.conversation import Conversation
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.runs.plan import stored_request
from policy_studio.workflows.runs.rejudge import finished_run, judge_stamp, unjudged

REPLACED = "Its tool calls were replaced by a later upload."

Key = tuple[str, int]


class _Line(Frozen):
    model_config = ConfigDict(extra="ignore")

    run_id: Text | None = None
    scenario_id: Text | None = None
    replicate: int | None = Field(default=None, ge=0)
    session_id: Text | None = None
    tool_calls: list[dict[str, Any]] | None = Field(max_length=MAX_MESSAGES)
    """Null is a line of the template that is not filled in. An empty list says that no call was made."""


class _When(Frozen):
    model_config = ConfigDict(extra="ignore")

    turn: int | None = Field(default=None, ge=0)


def template(studio: Studio, run_id: str) -> str:
    """A details file to fill in, with a line for each conversation whose calls are not yet known."""
    lines = [
        {
            "run_id": run_id,
            "scenario_id": conversation.scenario_id,
            "replicate": conversation.replicate,
            "session_id": conversation.session_id,
            "user_messages": [m.content for m in conversation.messages if m.role == "user"],
            "tool_calls": None,
        }
        for conversation in _played(studio, run_id).values()
        if not conversation.calls_known
    ]
    if not lines:
        raise InputError(
            f"No conversation of {run_id} awaits its tool calls, so there is nothing to fill in."
        )
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)


def upload(studio: Studio, run_id: str, file: Log) -> int:
    """Store all of the file's calls or none. Returns how many conversations now wait for `judge_stored`."""
    run, set_id = finished_run(studio, run_id)
    played = _played(studio, run_id)
    request = stored_request(studio, run_id)
    if judge_stamp(studio, request.judge_model, audit=bool(request.audit)) != run.judge:
        raise InputError(
            f"The judge has changed since {run_id} was scored, and one run cannot have two. "
            f"Use `policy-studio runs judge {run_id}`, and upload the details to the run that it makes."
        )
    scenarios = {scenario.id: scenario for scenario in studio.store.sets.get(set_id).scenarios}
    changed = {
        key: messages
        for key, messages in _read(file, run_id, played, scenarios).items()
        if not played[key].calls_known or messages != played[key].messages
    }

    def with_calls(current: Conversation) -> Conversation:
        warnings = dict.fromkeys([*current.warnings, *([REPLACED] if current.calls_known else [])])
        messages = changed[current.scenario_id, current.replicate]
        return unjudged(current).with_messages(messages).with_(calls_known=True, warnings=tuple(warnings))

    studio.store.conversations.change(run_id, changed, with_calls)
    return len(changed)


def _played(studio: Studio, run_id: str) -> dict[Key, Conversation]:
    run = studio.store.runs.get(run_id)
    if run.agent.settings.get("tool_calls") != "uploaded":
        raise InputError(
            f'{run_id} already has its tool calls. Details are for a version with "tool_calls: uploaded".'
        )
    return {
        (c.scenario_id, c.replicate): c
        for c in run.conversations
        if c.status not in ("waiting", "running") and not (c.error and c.error.source != "judge")
    }


def _read(
    file: Log, run_id: str, played: Mapping[Key, Conversation], scenarios: Mapping[str, Scenario]
) -> dict[Key, tuple[Message, ...]]:
    sessions = {c.session_id: key for key, c in played.items() if c.session_id}
    replicated = {scenario_id for scenario_id, replicate in played if replicate}
    found: dict[Key, tuple[Message, ...]] = {}
    for where, value in file.lines():
        line = validated(_Line, value, where)
        if line.run_id not in (None, run_id):
            raise InputError(f"{where}: these details are for another run, not {run_id}. Check the file.")
        if line.scenario_id in replicated and line.replicate is None and not line.session_id:
            raise InputError(f'{where}: {line.scenario_id} was played more than once. Add "replicate".')
        key = _key(line, sessions, where)
        if key not in played:
            raise InputError(
                f"{where}: {run_id} has no finished conversation for {key[0]}, replicate {key[1]}. "
                f"`policy-studio runs template {run_id}` lists those that it has."
            )
        if key in found:
            raise InputError(
                f"{where}: {key[0]}, replicate {key[1]}, is given twice. Put its calls on one line."
            )
        if line.tool_calls is not None:
            found[key] = _merged(played[key], scenarios[key[0]], line.tool_calls, where)
    if not found:
        raise InputError(f'{file.name}: no line has "tool_calls" filled in. Write [] where no call was made.')
    return found


def _key(line: _Line, sessions: Mapping[str, Key], where: str) -> Key:
    if line.session_id:
        key = sessions.get(line.session_id)
        if key and line.scenario_id in (None, key[0]) and line.replicate in (None, key[1]):
            return key
        raise InputError(
            f'{where}: "session_id" fits no such conversation of this run. Check the run and the line.'
        )
    if line.scenario_id is None:
        raise InputError(
            f'{where}: it names no conversation. Add "scenario_id" and "replicate", or "session_id".'
        )
    return line.scenario_id, line.replicate or 0


def _merged(
    conversation: Conversation, scenario: Scenario, calls: Sequence[dict[str, Any]], where: str
) -> tuple[Message, ...]:
    """The spoken messages, with each call after its turn's user message and before the answer."""
    spoken = [
        Message(role=m.role, content=m.content)
        for m in conversation.messages
        if m.role != "tool" and m.content
    ]
    turns = _turns(calls, scenario, sum(m.role == "user" for m in spoken), where)
    by_turn: dict[int, list[Message]] = {}
    for number, (turn, call) in enumerate(zip(turns, calls, strict=True), 1):
        by_turn.setdefault(turn, []).extend(_call_messages(call, number, where))
    merged, turn = by_turn.get(0, []), 0
    for message in spoken:
        merged.append(message)
        if message.role == "user":
            turn += 1
            merged += by_turn.get(turn, [])
    return tuple(merged)


def _turns(calls: Sequence[dict[str, Any]], scenario: Scenario, last: int, where: str) -> list[int]:
    """A guessed turn could make a late disclosure look timely, so one is guessed only for untimed items."""
    expected = scenario.expected
    timed = any(d.before for d in expected.disclosures + expected.forbidden_disclosures)
    timed |= any(call.confirmed for call in expected.tool_calls)
    turns = [validated(_When, call, f"{where}, call {n}").turn for n, call in enumerate(calls, 1)]
    if not timed and all(turn is None for turn in turns):
        return [last] * len(turns)
    for number, turn in enumerate(turns, 1):
        if turn is None or turn > last:
            raise InputError(
                f'{where}, call {number}: "turn" is needed, from 0 to {last}. '
                "Give the number of the user's message that the agent was answering."
            )
    return [turn for turn in turns if turn is not None]


def _call_messages(call: dict[str, Any], number: int, where: str) -> Iterator[Message]:
    try:
        made = FunctionCall(id=f"uploaded-{number}", function=read_function(call))
    except ValueError as error:
        raise InputError(f"{where}, call {number}: {error}") from None
    yield Message(role="assistant", tool_calls=(made,))
    if "result" in call:
        yield Message(role="tool", tool_call_id=made.id, content=as_text(call["result"]))
