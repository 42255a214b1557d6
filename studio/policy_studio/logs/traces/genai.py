"""OpenTelemetry's GenAI attributes: today's, the older events, and OpenLLMetry's numbered ones."""

from typing import Any

from policy_studio.logs.messages.pieces import Json, a_list, an_object, first, identifier
from policy_studio.logs.traces.steps import Content, nested, parsed

_CHATS = ("chat", "text_completion", "generate_content", "completion", "responses")
_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_ARGUMENTS = ("gen_ai.tool.call.arguments", "gen_ai.tool.arguments", "gen_ai.tool.input", "tool_arguments")
_RESULTS = (
    "gen_ai.tool.call.result",
    "gen_ai.tool.output",
    "tool_response",
    "gcp.vertex.agent.tool_response",
)


def read(attributes: Json, events: list[Json], name: str) -> Content:
    events = events + [an_object(event) for event in a_list(parsed(attributes.get("events")))]
    for event in events:  # Content that is too large for a span is put on an event, under the same names.
        attributes = event | attributes
    operation = first(attributes, "gen_ai.operation.name", "llm.request.type", "traceloop.span.kind")
    if operation in ("execute_tool", "tool") or (not operation and "gen_ai.tool.name" in attributes):
        return _tool(attributes, events, name)
    asked = _messages(attributes, "gen_ai.input.messages", "gen_ai.prompt", "gcp.vertex.agent.llm_request")
    answer = _messages(
        attributes, "gen_ai.output.messages", "gen_ai.completion", "gcp.vertex.agent.llm_response"
    )
    asked = asked or [_event(e, _ROLES[kind]) for e in events if (kind := str(e.get("event.name"))) in _ROLES]
    answer = answer or [_choice(e) for e in events if e.get("event.name") == "gen_ai.choice"][:1]
    is_model = operation in _CHATS or (not operation and (asked or "gen_ai.request.model" in attributes))
    return Content(
        "model" if is_model else "other",
        asked or parsed(attributes.get("traceloop.entity.input")),
        answer or parsed(first(attributes, "traceloop.entity.output", "final_result")),
        parsed(attributes.get("gen_ai.system_instructions")),
    )


def _tool(attributes: Json, events: list[Json], name: str) -> Content:
    by_name = {str(event.get("event.name")): event for event in events}
    arguments = first(attributes, *_ARGUMENTS, "gcp.vertex.agent.tool_call_args", "traceloop.entity.input")
    result = first(attributes, *_RESULTS, "traceloop.entity.output")
    tool = first(attributes, "gen_ai.tool.name", "traceloop.entity.name") or name.removeprefix(
        "execute_tool "
    )
    if tool == "(merged tools)":  # Google's kit adds this summary beside the spans of parallel calls.
        return Content()
    return Content(
        "tool",
        by_name.get("gen_ai.tool.message", {}).get("content") if arguments is None else arguments,
        parsed(by_name.get("gen_ai.choice", {}).get("message")) if result is None else result,
        tool=identifier(tool),
        call_id=identifier(attributes.get("gen_ai.tool.call.id")),
    )


def _messages(attributes: Json, *keys: str) -> Any:
    found = next(filter(None, (nested(attributes, key) for key in keys)), None)
    if isinstance(found, str) and (found.startswith("[{") or '"role":' in found):
        return [{"role": "user", "parts": [{"type": "text"}]}]  # JSON that a length limit cut short.
    if not isinstance(found, list):
        return found
    return [_with_parts(m) if isinstance(m, dict) and "parts" not in m else m for m in found]


def _event(event: Json, role: str) -> Json:
    body = an_object(parsed(event.get("gen_ai.event.content"))) or event
    fields = {key: body[key] for key in ("role", "content", "tool_calls") if key in body}
    return _with_parts({"role": role, "tool_call_id": body.get("id")} | fields)


def _choice(event: Json) -> Json:
    message = (an_object(parsed(event.get("gen_ai.event.content"))) or event).get("message")
    fields = an_object(parsed(message))
    if not fields.keys() & {"role", "content", "tool_calls"}:
        fields = {"content": message} if message else event
    return _event(fields, "assistant")


def _with_parts(message: Json) -> Json:
    """A list of parts or calls is written into an attribute as JSON text."""
    content = parsed(message.get("content"))
    marks = {"type", "text", "toolUse", "toolResult", "reasoningContent"}
    if isinstance(content, list) and content and all(an_object(part).keys() & marks for part in content):
        message = message | {"content": content}
    return message | {"tool_calls": parsed(message["tool_calls"])} if "tool_calls" in message else message
