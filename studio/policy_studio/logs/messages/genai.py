"""The parts of a message in OpenTelemetry's GenAI conventions."""

from policy_studio.logs.messages.pieces import (
    Json,
    NotRecordedError,
    Piece,
    an_object,
    read_call,
    read_result,
)


def part(block: Json) -> list[Piece] | None:
    kind = block.get("type")
    if kind in ("tool_call", "tool_call_chunk", "invalid_tool_call"):
        return [read_call({"arguments": {}} | block | an_object(block.get("tool_call")))]
    if kind == "server_tool_call":
        return [read_call({"arguments": block.get("server_tool_call", {})} | block)]
    if kind in ("tool_call_response", "server_tool_call_response"):
        for key in ("response", "result", "content", kind):
            if key in block:
                return [read_result({"call_id": block.get("id")} | block, block[key])]
        return [read_result({"call_id": block.get("id")} | block, None)]
    if kind == "text" and block.keys() == {"type"}:
        raise NotRecordedError("a message has no text. Record the content of messages.")
    return None
