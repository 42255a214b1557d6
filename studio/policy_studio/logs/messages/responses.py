"""The items of OpenAI's Responses API, where a call or a result stands beside the messages."""

from policy_studio.logs.messages.pieces import (
    Call,
    Json,
    Piece,
    as_text,
    first,
    identifier,
    read_call,
    read_result,
)

_UNSPOKEN = ("reasoning", "compaction", "mcp_list_tools", "mcp_approval_request", "mcp_approval_response")
_OUTCOMES = ("output", "outputs", "result", "results")


def is_item(item: Json) -> bool:
    kind = str(item.get("type"))
    return kind in _UNSPOKEN or kind.endswith(("_call", "_call_output", "_call_result"))


def part(item: Json) -> list[Piece] | None:
    if not is_item(item):
        return None
    kind = item["type"]
    item = {"call_id": item.get("callId")} | item  # As the Agents SDK for JavaScript spells it.
    if kind in _UNSPOKEN:
        return []
    if not kind.endswith("_call"):
        output = item.get("output")
        return [read_result(item, [output] if isinstance(output, dict) and "type" in output else output)]
    call = read_call(item) if kind == "function_call" or "name" in item else _built_in(item)
    outcome = None if kind == "image_generation_call" else first(item, *_OUTCOMES)
    if outcome is None and not item.get("error"):
        return [call]
    return [call, read_result(item | {"call_id": call.id}, outcome)]


def _built_in(item: Json) -> Call:
    """A tool such as web search, which is named by the item's type."""
    arguments = {k: v for k, v in item.items() if k not in ("id", "call_id", "type", "status", *_OUTCOMES)}
    name = as_text(item["type"].removesuffix("_call"))
    return Call(identifier(first(item, "call_id", "id")), name, as_text(arguments))
