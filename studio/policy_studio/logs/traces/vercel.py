"""The attributes of the Vercel AI SDK's telemetry."""

from policy_studio.logs.messages.pieces import Json, first, identifier
from policy_studio.logs.traces.steps import Content, parsed


def read(attributes: Json) -> Content:
    if tool := attributes.get("ai.toolCall.name"):
        return Content(
            "tool",
            first(attributes, "ai.toolCall.args", "ai.toolCall.input"),
            first(attributes, "ai.toolCall.result", "ai.toolCall.output"),
            tool=identifier(tool),
            call_id=identifier(attributes.get("ai.toolCall.id")),
        )
    if not str(attributes.get("ai.operationId")).endswith((".doGenerate", ".doStream")):
        return Content()
    words = first(attributes, "ai.response.text", "ai.response.object", "ai.result.text")
    calls = parsed(first(attributes, "ai.response.toolCalls", "ai.result.toolCalls"))
    answer = {"role": "assistant", "content": words, "tool_calls": calls} if words or calls else None
    return Content("model", parsed(attributes.get("ai.prompt.messages")), answer)
