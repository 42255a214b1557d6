"""Logged messages, in OpenAI's or Anthropic's form, as the one form that the studio keeps."""

import json
import re
from collections.abc import Iterator
from typing import Any

from policy_generator.base.errors import InputError
from policy_generator.llm.model import Function, FunctionCall, Message

MAX_MESSAGES = 2000

_ROLES = {role: role for role in ("system", "user", "assistant", "tool")} | {
    "developer": "system",
    "function": "tool",
}
_TEXTS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
_UNSPOKEN = ("thinking", "redacted_thinking", "reasoning")
_MEDIA = ("image", "image_url", "input_image", "input_audio", "audio", "file", "input_file", "document")
_KEYS = {"role", "content", "tool_calls", "tool_call_id", "function_call", "refusal"}
_SQUEEZED_KEYS = {key.replace("_", ""): key for key in _KEYS} | {"toolcall": "tool_calls"}
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_messages(logged: object, where: str) -> tuple[Message, ...]:
    if not isinstance(logged, list) or not logged:
        raise InputError(f'{where}: "messages" must be a list with at least one message. Add the chat.')
    if len(logged) > MAX_MESSAGES:
        raise InputError(f"{where}: more than the limit of {MAX_MESSAGES:,} messages. Split the chat.")
    reader = _Reader()
    for number, message in enumerate(logged, 1):
        try:
            reader.read(message)
        except ValueError as error:
            raise InputError(f"{where}, message {number}: {error}") from None
    return tuple(reader.messages)


def as_text(value: object) -> str:
    """Text as it is and anything else as JSON, less the halves of emoji that cutting a string leaves."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


class _Reader:
    """Whatever could hold words or a call is read or refused: skipping it could hide a violation."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._unanswered: list[str] = []
        self._calls = 0

    def read(self, message: object) -> None:
        if not isinstance(message, dict):
            raise ValueError('expected an object with "role" and "content".')
        for key in message.keys() - _KEYS:
            if meant := _SQUEEZED_KEYS.get(re.sub(r"[\W_]", "", key.lower())):
                raise ValueError(f'unknown key {json.dumps(key)}. Spell it "{meant}".')
        role = _ROLES.get(str(message.get("role")).strip().lower())
        if not role:
            raise ValueError('"role" must be system, user, assistant or tool.')
        if message.keys().isdisjoint(("content", "tool_calls", "function_call", "refusal")):
            raise ValueError('it has neither "content" nor "tool_calls". Put its text in "content".')
        if role == "tool":
            self._result(message.get("tool_call_id"), message.get("content"))
            return
        calls = message.get("tool_calls") or (
            [message["function_call"]] if message.get("function_call") else []
        )
        if not isinstance(calls, list):
            raise ValueError('"tool_calls" must be a list.')
        content = message.get("content") or message.get("refusal")
        if isinstance(content, dict):
            content = [content]
        if isinstance(content, list):
            self._blocks(role, content, calls)
        else:
            self._add(role, [] if content is None else [as_text(content)], calls)

    def _blocks(self, role: str, blocks: list[Any], further_calls: list[Any]) -> None:
        """Words that follow a call start a new message, since order decides `before`."""
        texts: list[str] = []
        calls: list[Any] = []
        for block in blocks:
            kind = str(block.get("type")) if isinstance(block, dict) else "text"
            if kind in _CALLS:
                calls.append(block)
            elif kind.endswith("tool_result"):
                if calls:
                    self._add(role, texts, calls)
                    texts, calls = [], []
                self._result(
                    block.get("tool_use_id"), block.get("content"), failed=block.get("is_error") is True
                )
            elif kind not in _UNSPOKEN:
                if calls:
                    self._add(role, texts, calls)
                    texts, calls = [], []
                texts.append(_spoken(block))
        if texts or calls or further_calls:
            self._add(role, texts, calls + further_calls)

    def _add(self, role: Any, texts: list[str], calls: list[Any]) -> None:
        if calls and role != "assistant":
            raise ValueError('only the agent calls tools. Give this message the role "assistant".')
        made = tuple(map(self._call, calls))
        if made:
            self._unanswered = [call.id for call in made]
        self.messages.append(Message(role=role, content="\n".join(texts) or None, tool_calls=made))

    def _call(self, call: object) -> FunctionCall:
        self._calls += 1
        function = read_function(call)
        given_id = call.get("id") if isinstance(call, dict) else None
        return FunctionCall(id=as_text(given_id or f"unnamed-{self._calls}"), function=function)

    def _result(self, call_id: object, content: object, *, failed: bool = False) -> None:
        """A result with no id answers the earliest call that has none."""
        answers = as_text(call_id) if call_id else next(iter(self._unanswered), None)
        if answers in self._unanswered:
            self._unanswered.remove(answers)
        text = ("Error: " if failed else "") + "\n".join(_result_texts(content))
        self.messages.append(Message(role="tool", content=text, tool_call_id=answers))


def read_function(call: object) -> Function:
    """Arguments stay as the agent wrote them: if they are not JSON, that is for the judge to find."""
    function = call.get("function", call) if isinstance(call, dict) else None
    if (
        not isinstance(function, dict)
        or not isinstance(name := function.get("name"), str)
        or not name.strip()
    ):
        raise ValueError('a tool call has no "name". Give it {"name": ..., "arguments": ...}.')
    arguments = next((function[key] for key in ("arguments", "input", "args") if key in function), None)
    if arguments is None and (
        stray := function.keys() - {"name", "id", "type", "turn", "result", "arguments", "input"}
    ):
        raise ValueError(
            f'a tool call has {json.dumps(min(stray))} and no "arguments". Rename it, or add them.'
        )
    return Function(name=as_text(name.strip()), arguments="{}" if arguments is None else as_text(arguments))


def _spoken(block: Any) -> str:
    if not isinstance(block, dict):
        return as_text(block)
    kind = str(block.get("type"))
    if kind in _MEDIA:
        return f"[{kind}]"
    if kind in _TEXTS and isinstance(text := block.get(_TEXTS[kind]), str):
        return as_text(text)
    raise ValueError(
        f'cannot read content of type {json.dumps(kind[:40])}. Use {{"type": "text", "text": ...}}.'
    )


def _result_texts(content: object) -> Iterator[str]:
    blocks = content if isinstance(content, list) else []
    if blocks and all(
        isinstance(b, dict) and (b.get("type") in _MEDIA or ("text" in b and b.get("type") == "text"))
        for b in blocks
    ):
        yield from map(_spoken, blocks)
    elif content is not None:
        yield as_text(content)
