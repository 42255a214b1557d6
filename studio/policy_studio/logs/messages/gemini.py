"""Gemini's parts, which Google's Agent Development Kit writes into its traces."""

from policy_studio.logs.messages.pieces import Json, Piece, an_object, first, read_call, read_result


def part(block: Json) -> list[Piece] | None:
    if call := first(block, "function_call", "functionCall"):
        return [read_call(call)]
    if result := an_object(first(block, "function_response", "functionResponse")):
        return [read_result({"call_id": result.get("id")} | result, result.get("response"))]
    return [] if block.get("thought") is True else None
