"""LangChain's messages, as `model_dump`, `messages_to_dict`, `dumpd` or LangChain.js write them."""

from policy_studio.logs.messages.pieces import Json, a_list, an_object

_TYPES = ("human", "ai", "system", "tool", "function", "chat")


def in_chat_form(message: Json) -> Json:
    """Any other message comes back as it is."""
    kind = message.get("type")
    if kind == "constructor" and (path := a_list(message.get("id"))):
        kind, message = path[-1], an_object(message.get("kwargs"))
    elif "content" in an_object(message.get("data")) and "content" not in message:
        message = message["data"]
    kind = str(kind).lower().removesuffix("chunk").removesuffix("message")
    if kind in _TYPES and not message.get("role"):
        message = message | {"role": kind}
    # `additional_kwargs` holds the provider's own copy of the calls, which is at times the only one.
    raw = an_object(message.get("additional_kwargs"))
    calls = a_list(message.get("tool_calls") or None) + a_list(message.get("invalid_tool_calls") or None)
    if calls := calls or a_list(raw.get("tool_calls") or raw.get("function_call") or None):
        message = message | {"tool_calls": calls, "invalid_tool_calls": None}
    return message | {"refusal": raw["refusal"]} if raw.get("refusal") else message
