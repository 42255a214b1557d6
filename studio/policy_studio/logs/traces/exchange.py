"""A model call's input and output as pieces, however the tracer wrapped them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from policy_studio.logs.messages.message import is_message, read_message
from policy_studio.logs.messages.pieces import (
    Json,
    NotRecordedError,
    Piece,
    Role,
    Words,
    a_list,
    an_object,
    as_text,
    first,
)
from policy_studio.logs.traces.steps import Step, parsed

_WRAPPERS = ("messages", "contents", "input", "output", "message", "prompt", "completion")
_HIDDEN = ("__REDACTED__", "<elided>", "[REDACTED]", "<redacted>")
_SPEAKERS = ("user", "assistant")


@dataclass(frozen=True)
class Exchange:
    step: Step
    instructions: str
    asked: list[list[Piece]]
    """The history that the model was given, a message at a time, without its instructions."""
    answer: list[Piece]


def read_exchange(step: Step) -> Exchange:
    """Raises ValueError if it cannot be read whole."""
    content = step.content
    if content.input is None or (content.output is None and not step.error):
        raise NotRecordedError
    request = an_object(content.input)
    given = content.instructions or first(request, "system", "instructions")
    given = given or an_object(request.get("config")).get("system_instruction")
    asked = [*messages_in(given, "system"), *messages_in(content.input, "user")]
    # The error of a failed call is at times recorded as its output.
    answers = (
        []
        if step.error and not is_message(content.output) and not isinstance(content.output, list)
        else messages_in(content.output, "assistant")
    )
    system = [p.text for pieces in asked for p in pieces if isinstance(p, Words) and p.role == "system"]
    history = [[p for p in pieces if not (isinstance(p, Words) and p.role == "system")] for pieces in asked]
    return Exchange(
        step, "\n".join(dict.fromkeys(system)), list(filter(None, history)), [p for a in answers for p in a]
    )


def messages_in(value: Any, role: Role) -> list[list[Piece]]:
    """What is not in the form of a message is taken as the words of `role`."""
    return [
        list(_joined(read_message(message)))
        for message in _unwrapped(value, role)
        if not _is_definition(message)
    ]


def _unwrapped(value: Any, role: Role) -> Iterator[Json]:
    fields = an_object(value)
    if is_message(value):
        # In OpenTelemetry's older events, a result's `id` is that of its call.
        yield {"tool_call_id": fields.get("id")} | fields if fields.get("role") == "tool" else fields
    elif role == "assistant" and (calls := _bare_calls(value)):
        yield {"role": role, "tool_calls": calls}
    elif "role" in fields:
        if fields["role"] in _SPEAKERS and fields.keys() <= {"role", "tool_call_id", "finish_reason"}:
            raise NotRecordedError
        yield {"content": None} | fields
    elif isinstance(value, list) and any(
        is_message(v) or "role" in an_object(v) or isinstance(v, list) for v in value
    ):
        for each in value:
            yield from _unwrapped(each, role)
    elif (inner := _inside(fields)) is not None:
        yield from _unwrapped(inner, role)
    elif fields.keys() & {"content", "tool_calls", "parts"}:
        yield {"role": role} | fields
    elif value not in (None, [], {}):
        parts = isinstance(value, list) and all("type" in an_object(part) for part in value)
        yield {"role": role, "content": value if parts else as_text(value)}


def _bare_calls(value: Any) -> list[Any]:
    """Langfuse records the AI SDK's answer as just its list of calls."""
    calls = a_list(value)
    return calls if all({"toolName", "toolCallId"} <= an_object(call).keys() for call in calls) else []


def _inside(fields: Json) -> Any:
    """The messages in a provider's request or response."""
    if choices := a_list(first(fields, "choices", "candidates", "generations")):
        return choices[0]
    if is_message(fields.get("content")):
        return fields["content"]
    return first(fields, *_WRAPPERS)


def _is_definition(message: Json) -> bool:
    """Langfuse's LangChain handler lists the tools on offer as messages from a tool."""
    if message.get("role") != "tool" or message.get("tool_call_id"):
        return False
    fields = an_object(parsed(message.get("content")))
    return fields.get("type") == "function" or bool(
        "name" in fields and fields.keys() & {"input_schema", "parameters"}
    )


def _joined(pieces: list[Piece]) -> Iterator[Piece]:
    """Words in a row become one piece, since a history may cut them into other parts than the answer did."""
    for role, run in groupby(pieces, lambda piece: piece.role if isinstance(piece, Words) else None):
        if role is None:
            yield from run
            continue
        texts = [piece.text for piece in run if isinstance(piece, Words) and piece.text.strip()]
        if any(text in _HIDDEN for text in texts):
            raise NotRecordedError
        if texts:
            yield Words(role, "\n".join(texts))
