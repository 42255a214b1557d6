"""OpenInference's attributes, as Phoenix and Arize record them."""

from typing import Any

from policy_studio.logs.messages.pieces import Json, a_list, an_object, first, identifier
from policy_studio.logs.traces.steps import Content, nested, parsed

_RETOLD = ("tool-call", "tool-response")
"""Roles under which a history retells, as prose, what the spans of tools record."""


def read(attributes: Json, name: str) -> Content:
    kind = str(attributes.get("openinference.span.kind")).upper()
    asked, answer = attributes.get("input.value"), attributes.get("output.value")
    if kind == "TOOL" and (asked is not None or "tool.name" in attributes):  # A hand-over has neither.
        tool, call_id = attributes.get("tool.name", name), first(attributes, "tool_call.id", "tool.id")
        return Content("tool", asked, answer, tool=identifier(tool), call_id=identifier(call_id))
    if kind != "LLM":
        return Content("other", parsed(asked), parsed(answer))
    return Content(
        "model",
        _messages(attributes, "llm.input_messages") or parsed(asked),
        _messages(attributes, "llm.output_messages") or parsed(answer),
    )


def _messages(attributes: Json, key: str) -> list[Json]:
    messages = [_unwrapped(message, "message") for message in a_list(nested(attributes, key))]
    return [_message(m) for m in messages if m.keys() - {"role"} and m.get("role") not in _RETOLD]


def _message(fields: Json) -> Json:
    parts = [_unwrapped(part, "message_content") for part in a_list(fields.get("contents"))]
    calls = [_call(_unwrapped(call, "tool_call")) for call in a_list(fields.get("tool_calls"))]
    if name := fields.get("function_call_name"):
        calls.append({"name": name, "arguments": fields.get("function_call_arguments_json")})
    return {
        # Anthropic's results come in the user's message, and are recorded under that role.
        "role": "tool" if fields.get("tool_call_id") else fields.get("role"),
        "content": [part for part in parts if part.get("type") != "tool_use"] or fields.get("content"),
        "tool_calls": calls,
        "tool_call_id": fields.get("tool_call_id"),
        "name": fields.get("name"),
    }


def _call(fields: Json) -> Json:
    return {"id": fields.get("id")} | _unwrapped(fields, "function")


def _unwrapped(value: Any, key: str) -> Json:
    """The fields under `key`, which an export may write as an object or as a prefix."""
    fields = an_object(value)
    prefixed = {k.removeprefix(f"{key}."): v for k, v in fields.items() if k.startswith(f"{key}.")}
    return an_object(fields.get(key)) or prefixed or fields
