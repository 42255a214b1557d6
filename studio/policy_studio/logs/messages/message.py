"""One logged message as pieces. OpenAI's chat form is the frame, and other forms supply their own parts.

Whatever could hold words or a call is read or refused: skipping it could hide a violation.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from policy_studio.logs.messages import anthropic, gemini, genai, langchain, responses, vercel
from policy_studio.logs.messages.pieces import (
    ARGUMENT_KEYS,
    MEDIA,
    NAME_KEYS,
    Call,
    Json,
    Piece,
    Result,
    Role,
    Words,
    a_list,
    an_object,
    as_text,
    first,
    read_call,
    read_result,
)

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}
_PARTS = (anthropic.part, genai.part, responses.part, vercel.part, gemini.part)
_TEXTS = ("text", "input_text", "output_text", "refusal", "None")
_UNTYPED_MEDIA = MEDIA | {"inline_data", "inlineData", "file_data", "fileData"}
_CALLS_WITH_RESULTS = ("toolInvocations", "tools_called", "toolsCalled")
_BODY = ("content", "parts", "tool_calls", "function_call", "refusal", *_CALLS_WITH_RESULTS)
_LISTS_CALLS = re.compile(r"(calls|called|used|invocations|tool_?uses)$|^(called|used)_?tools", re.IGNORECASE)
_KEYS = {"role", "tool_call_id", *_BODY}
_SQUEEZED_KEYS = {key.replace("_", ""): key for key in _KEYS} | {"toolcall": "tool_calls"}


def is_message(value: object) -> bool:
    message = langchain.in_chat_form(an_object(value))
    return ("role" in message and not message.keys().isdisjoint(_BODY)) or responses.is_item(message)


def read_message(logged: object) -> list[Piece]:
    """Raises ValueError, saying what to change."""
    if not isinstance(logged, dict):
        raise ValueError('expected an object with "role" and "content".')
    if (
        len(logged) == 2
        and logged.get("role") in ("user", "assistant")
        and isinstance(logged.get("content"), str)
    ):
        return [Words(logged["role"], as_text(logged["content"]))]  # Most messages, so worth a short cut.
    if "role" not in logged and (item := responses.part(logged)) is not None:
        return item
    message = langchain.in_chat_form(logged)
    role = _role(message)
    content = message.get("parts") or message.get("content")
    if role == "tool" and not _holds_results(content):
        return [read_result(message, content)]
    pieces = _with_listed_calls(message, _content(role, content or message.get("refusal")))
    if role != "assistant" and any(isinstance(piece, Call) for piece in pieces):
        raise ValueError('only the agent calls tools. Give this message the role "assistant".')
    if role == "assistant":
        _refuse_unread_calls(message, {piece.name for piece in pieces if isinstance(piece, Call)})
    return pieces if pieces or isinstance(content, list) else [Words(role, "")]


def _role(message: Json) -> Role:
    for key in message.keys() - _KEYS:
        meant = _SQUEEZED_KEYS.get(re.sub(r"[\W_]", "", key.lower()))
        if meant and key != "toolCallId":
            raise ValueError(f'unknown key {json.dumps(key)}. Spell it "{meant}".')
    if not (role := _ROLES.get(str(message.get("role")).strip().lower())):
        raise ValueError('"role" must be system, user, assistant or tool.')
    if message.keys().isdisjoint(_BODY):
        raise ValueError('it has neither "content" nor "tool_calls". Put its text in "content".')
    return role


def _holds_results(content: object) -> bool:
    """Whether a tool's message wraps its results in parts, and is not itself the result."""
    kinds = ("tool-result", "tool-error", "tool-approval-response", "tool_result", "tool_call_response")
    keys = ("toolResult", "function_response", "functionResponse")
    blocks = map(an_object, a_list(content))
    return any(block.get("type") in kinds or first(block, *keys) for block in blocks)


def _content(role: Role, content: object) -> list[Piece]:
    steps = (
        [piece for block in step for piece in _part(role, block)] for step in vercel.steps(a_list(content))
    )
    return [piece for step in steps for piece in _sent_together(step)]


def _part(role: Role, block: Any) -> list[Piece]:
    if not isinstance(block, dict):
        return [Words(role, as_text(block))]
    for read in _PARTS:
        if (pieces := read(block)) is not None:
            return pieces
    kind = str(block.get("type"))
    if kind in _TEXTS:
        for key in ("text", "refusal", "content"):
            if isinstance(block.get(key), str):
                return [Words(role, as_text(block[key]))]
    if kind in MEDIA:
        return [Words(role, f"[{kind}]")]
    if kind == "None" and first(block, *_UNTYPED_MEDIA):
        return [Words(role, "[file]")]
    raise ValueError(
        f'cannot read content of type {json.dumps(kind[:40])}. Use {{"type": "text", "text": ...}}.'
    )


def _with_listed_calls(message: Json, pieces: list[Piece]) -> list[Piece]:
    """Libraries often write a call twice, as a part and in a list beside the parts."""
    in_parts = [piece for piece in pieces if isinstance(piece, Call)]
    known = {(call.id, call.name) for call in in_parts} | {(None, call.name) for call in in_parts}
    unnamed = {call.name for call in in_parts if call.id is None}
    before: list[Piece] = []
    after: list[Piece] = []
    listed = a_list(message.get("tool_calls") or message.get("function_call") or None)
    listed = listed + [each for key in _CALLS_WITH_RESULTS for each in a_list(message.get(key) or None)]
    for step in vercel.steps(listed):
        answered: list[Piece] = []
        for entry in step:
            call = read_call(entry)
            if (call.id, call.name) in known or call.name in unnamed:
                continue
            if (outcome := first(entry, "result", "output")) is None and not entry.get("is_error"):
                after.append(call)
            else:
                answered += [call, replace(read_result(entry, outcome), id=call.id, name=call.name)]
        before += _sent_together(answered)
    return before + pieces + after  # The words of a message that holds results were written after them.


def _sent_together(pieces: list[Piece]) -> list[Piece]:
    """The pieces of one model call, with no result ahead of any of its calls."""
    end = max((index for index, piece in enumerate(pieces) if isinstance(piece, Call)), default=0) + 1
    return sorted(pieces[:end], key=lambda piece: isinstance(piece, Result)) + pieces[end:]


def _refuse_unread_calls(message: Json, read: set[str]) -> None:
    for key in message.keys() - _KEYS - {"tool_call_chunks"}:
        named = a_list(message[key]) if _LISTS_CALLS.search(key) and isinstance(message[key], list) else []
        names = (each if isinstance(each, str) else first(an_object(each), *NAME_KEYS) for each in named)
        if unread := {*names_called(message[key]), *map(as_text, filter(None, names))} - read:
            raise ValueError(
                f"{json.dumps(key)} holds a call of {json.dumps(min(unread)[:80])}, and calls are not read "
                'from there. Move it to "tool_calls".'
            )


def names_called(value: object) -> Iterator[str]:
    """The tools in whatever has the shape of a call, at any depth. A tool's definition is not a call."""
    if isinstance(value, dict):
        name = first(value, *NAME_KEYS, "tool", "function", "action")
        arguments = first(value, *ARGUMENT_KEYS, "tool_input", "tool_args", "action_input", "kwargs")
        if isinstance(name, str) and arguments is not None and "properties" not in an_object(arguments):
            yield name
            return
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from names_called(child)
