"""Anthropic's content blocks, and their counterparts in Amazon Bedrock's Converse API."""

from policy_studio.logs.messages.pieces import Json, Piece, an_object, read_call, read_result


def part(block: Json) -> list[Piece] | None:
    kind = str(block.get("type"))
    if kind in ("tool_use", "server_tool_use", "mcp_tool_use"):
        return [read_call(block)]
    if kind.endswith("tool_result"):
        return [read_result(block, block.get("content", block.get("output")))]
    if "toolUse" in block:
        return [read_call(block["toolUse"])]
    if result := an_object(block.get("toolResult")):
        return [read_result(result, result.get("content"))]
    if kind in ("thinking", "redacted_thinking") or block.keys() & {"reasoningContent", "cachePoint"}:
        return []
    return None
