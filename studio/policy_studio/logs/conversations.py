"""From a log in any format that we read to its conversations."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from tempfile import TemporaryFile
from typing import Any

from pydantic import ConfigDict, Field

from policy_generator.base.errors import InputError, validated
from policy_generator.base.frozen import Frozen
from policy_generator.llm.model import Message
from policy_generator.scenario import Text
from policy_studio.logs.chat import read_messages
from policy_studio.logs.files import FORMATS, LISTS, Log
from policy_studio.logs.messages.message import is_message, names_called
from policy_studio.logs.messages.pieces import Json, a_list, an_object, first, identifier
from policy_studio.logs.spool import Spool
from policy_studio.logs.times import moment
from policy_studio.logs.traces import langfuse, otel
from policy_studio.logs.traces.grouping import sessions
from policy_studio.logs.traces.session import read_session
from policy_studio.logs.traces.steps import Step
from policy_studio.results.conversation import Conversation, Ending

MAX_CONVERSATIONS = 100_000

_SESSIONS = (
    "session_id",
    "sessionId",
    "conversation_id",
    "conversationId",
    "thread_id",
    "threadId",
    "chat_id",
    "chatId",
)
_TIMES = ("timestamp", "time", "started_at", "start_time", "created_at", "createdAt", "created", "date")
_CALLS_APART = ("tool_calls", "toolCalls", "tools_called", "function_calls", "intermediate_steps")


@dataclass(frozen=True)
class Logged:
    """One conversation of a log. `id` and `replicate` together are unique in it."""

    id: str
    replicate: int
    messages: tuple[Message, ...]
    ended: Ending | None = None
    time: datetime | None = None
    """When it began, if the log says."""
    gap: str | None = None
    """Why some of what was said is missing. Such a conversation is an error, and must not be judged."""
    warnings: tuple[str, ...] = ()

    def conversation(self) -> Conversation:
        found = Conversation(
            scenario_id=self.id,
            replicate=self.replicate,
            ended=self.ended,
            messages=self.messages,
            warnings=self.warnings,
            started_at=self.time,
        )
        return found.broken("agent", self.gap) if self.gap else found


class _Header(Frozen):
    """Logs carry keys of their own, so unknown ones are let be."""

    model_config = ConfigDict(extra="ignore")

    scenario_id: Text | None = None
    replicate: int | None = Field(default=None, ge=0, le=1_000_000)
    ended: Ending | None = None


@dataclass(frozen=True)
class _Found:
    where: str
    header: _Header
    logged: Logged
    """Its id is a traced session's, or empty."""
    own_id: str = ""


def read_log(
    log: Log, scenario_ids: Collection[str] | None = None, *, numbered: bool = False
) -> Iterator[Logged]:
    """One conversation at a time, in the same order at each reading.

    Each goes by its `scenario_id`, or else by its own id or its number. With `scenario_ids` it must be one.
    `numbered` passes over the ids of chats, though not of traced sessions.
    """
    seen: dict[tuple[str, int], str] = {}
    counts = Counter[str]()
    for count, found in enumerate(_found(log), 1):
        where, header, logged = found.where, found.header, found.logged
        if count > MAX_CONVERSATIONS:
            raise InputError(
                f"{where}: more than the limit of {MAX_CONVERSATIONS:,} conversations. Split the file."
            )
        name = header.scenario_id or logged.id or (not numbered and found.own_id) or f"chat-{count}"
        if scenario_ids is not None and name not in scenario_ids:
            raise _not_in_set(header.scenario_id, where)
        replicate = counts[name] if header.replicate is None else header.replicate
        if (name, replicate) in seen:
            raise InputError(
                f"{where}: {name}, replicate {replicate}, is also at {seen[name, replicate]}. "
                'Remove one, or give each its own "replicate".'
            )
        seen[name, replicate] = where
        counts[name] += 1
        answered = logged.gap or any(
            m.role == "assistant" and (m.tool_calls or (m.content or "").strip()) for m in logged.messages
        )
        yield replace(logged, id=name, replicate=replicate, ended=header.ended if answered else "unanswered")
    if not seen:
        raise InputError(f"{log.name}: holds no conversations, and no span of a model call. {FORMATS}")


def _found(log: Log) -> Iterator[_Found]:
    """Whole chats come as they are read. Loose messages and spans wait on disk until the file ends."""
    with TemporaryFile() as file:
        loose, steps = Spool[Json](file), Spool[Step](file)
        for where, value in log.lines():
            try:
                for record in _records(value):
                    if (chat := _sort(record, loose, steps, where)) is not None:
                        yield _chat(chat, where)
            except RecursionError:
                raise InputError(f"{where}: nested too deeply. Flatten it.") from None
        for session, places in loose.places.items():
            where = f"{log.name}, session {session}" if session else log.name
            messages = loose.get(places)
            named = {key: messages[0][key] for key in ("scenario_id", *_SESSIONS) if key in messages[0]}
            yield _chat(named | {"messages": messages}, where)
        for session, own in sessions(steps):
            if found := _traced(session, own, f"{log.name}, session {session[:80]}"):
                yield found


def _records(value: Any) -> Iterator[Any]:
    """The records inside an export's wrapping."""
    fields = an_object(value)
    lists = [fields[key] for key in LISTS if isinstance(fields.get(key), list)]
    if lists and "messages" not in fields:
        for record in lists[0]:
            yield from _records(record)
    elif isinstance(value, list) and value and all(_is_traced(an_object(each)) for each in value):
        yield from value
    elif not fields or not fields.keys() <= {"resource", "scope", "schemaUrl"}:  # OTLP omits an empty list.
        yield value


def _is_traced(record: Json) -> bool:
    return "messages" not in record and (langfuse.is_record(record) or otel.is_span(record))


def _sort(record: Any, loose: Spool[Json], steps: Spool[Step], where: str) -> Json | None:
    """The record if it is a whole chat. Otherwise it is put aside."""
    fields = an_object(record)
    if "messages" in fields:
        return fields
    if is_message(record):
        loose.put(identifier(first(fields, *_SESSIONS, "scenario_id")) or "", fields)
    elif _is_traced(fields):
        for step in langfuse.read_record(fields) if langfuse.is_record(fields) else [otel.read_span(fields)]:
            steps.put(step.trace, step)
    elif isinstance(record, list) and any(map(is_message, record)):
        return {"messages": record}
    elif any(map(is_message, items := _items(fields))):
        return fields | {"messages": items}
    else:
        raise InputError(
            f"{where}: this is not a format that we know. {FORMATS} "
            'Export one of these, or put one conversation on each line, as {"messages": [...]}.'
        )
    return None


def _items(record: Json) -> list[Any]:
    """The items of a conversation in the Responses API, or of a request and its response."""
    asked = first(record, "items", "input")
    if asked is None:
        return []
    opening = [{"role": "user", "content": asked}] if isinstance(asked, str) else a_list(asked)
    answer = a_list(record.get("output"))
    return opening + answer if answer or not isinstance(asked, str) else []


def _chat(record: Json, where: str) -> _Found:
    header = validated(_Header, record, where)
    messages = read_messages(record["messages"], where)
    read = {call.function.name for message in messages for call in message.tool_calls}
    for key in _CALLS_APART:
        if set(names_called(record.get(key))) - read:
            raise InputError(
                f'{where}: "{key}" stands beside the messages, so the order of its calls is unknown. '
                'Put each call in the "tool_calls" of the agent\'s message.'
            )
    time = moment(first(record, *_TIMES)) or moment(first(record["messages"][0], *_TIMES))
    own_id = (identifier(first(record, "id", *_SESSIONS)) or "").strip()
    return _Found(where, header, Logged("", 0, messages, time=time), own_id)


def _traced(session_id: str, steps: list[Step], where: str) -> _Found | None:
    steps = otel.with_log_records(steps)
    if not (session := read_session(steps)):
        return None
    scenario_id = next((step.labels["scenario_id"] for step in steps if "scenario_id" in step.labels), None)
    time = moment(min(step.start for step in steps))
    logged = Logged(session_id, 0, session.messages, time=time, gap=session.gap, warnings=session.warnings)
    return _Found(where, validated(_Header, {"scenario_id": scenario_id}, where), logged)


def _not_in_set(scenario_id: str | None, where: str) -> InputError:
    if scenario_id is None:
        return InputError(f'{where}: "scenario_id" is missing. Add it, or import the chats without a set.')
    return InputError(
        f"{where}: the set has no scenario {json.dumps(scenario_id[:80], ensure_ascii=False)}. "
        "Check the id and the set; `policy-studio sets show` lists its scenarios."
    )
