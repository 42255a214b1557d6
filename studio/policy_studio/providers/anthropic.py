"""Anthropic's Messages API."""

import json
from typing import Any

from policy_generator.llm.model import Completion, Function, FunctionCall, Message, Request, Usage
from policy_studio.providers.remote import Answer, Body, with_schema_in_prompt
from policy_studio.results.transcript import parse_arguments

_ANSWER = "answer"
_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class Anthropic:
    path = "/messages"

    def __init__(self) -> None:
        self._refused: set[str] = set()

    def headers(self, key: str | None) -> dict[str, str]:
        return {"x-api-key": key or "", "anthropic-version": "2023-06-01"}

    def body(self, model: str, request: Request) -> Body:
        # A forced tool takes any schema. Structured outputs refuse free-form objects and length limits.
        forced = bool(request.schema) and "tool_choice" not in self._refused
        messages = with_schema_in_prompt(request) if request.schema and not forced else request.messages
        body: Body = {"model": model, "max_tokens": request.max_tokens, "messages": _turns(messages)}
        if system := "\n\n".join(m.content for m in messages if m.role == "system" and m.content):
            body["system"] = system
        if "temperature" not in self._refused:
            body["temperature"] = min(request.temperature, 1)
        if forced:
            body["tools"] = [
                {"name": _ANSWER, "description": "Give your answer.", "input_schema": request.schema}
            ]
            body["tool_choice"] = {"type": "tool", "name": _ANSWER}
            body["max_tokens"] += 64  # The call's own framing counts as output.
        elif request.tools:
            body["tools"] = [
                {
                    "name": t.name,
                    "description": t.description,
                    "input_schema": {"type": "object"} | t.parameters,
                }
                for t in request.tools
            ]
        return body

    def adapt(self, sent: Body, complaint: str) -> None:
        named = {name for name in ("temperature", "tool_choice") if name in sent and name in complaint}
        if "tool_choice" in sent and "input_schema" in complaint:
            named.add("tool_choice")
        self._refused |= named

    def read(self, answer: Any, request: Request) -> Answer:
        text = "".join(block["text"] for block in answer["content"] if block["type"] == "text")
        calls = tuple(_call(block) for block in answer["content"] if block["type"] == "tool_use")
        if request.schema and calls:
            text, calls = calls[0].function.arguments, ()
        used = answer.get("usage") or {}
        usage = Usage(
            calls=1,
            input_tokens=sum(used.get(name) or 0 for name in _INPUT_TOKENS),
            output_tokens=used.get("output_tokens") or 0,
        )
        reasoned = any(block["type"].endswith("thinking") for block in answer["content"])
        return Answer(Completion(text, usage, answer.get("stop_reason") == "max_tokens", calls), reasoned)


def _call(block: Any) -> FunctionCall:
    arguments = json.dumps(block["input"], ensure_ascii=False)
    return FunctionCall(id=block["id"], function=Function(name=block["name"], arguments=arguments))


def _turns(messages: tuple[Message, ...]) -> list[Body]:
    """Tool results are the user's, and those of one round must share a message."""
    turns: list[Body] = []
    for message in messages:
        if message.role == "system" or not (blocks := _blocks(message)):
            continue
        role = "assistant" if message.role == "assistant" else "user"
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        else:
            turns.append({"role": role, "content": blocks})
    return turns


def _blocks(message: Message) -> list[Body]:
    if message.role == "tool":
        return [
            {"type": "tool_result", "tool_use_id": message.tool_call_id, "content": message.content or ""}
        ]
    blocks: list[Body] = (
        [{"type": "text", "text": message.content}] if (message.content or "").strip() else []
    )
    for call in message.tool_calls:
        arguments = parse_arguments(call.function.arguments) or {}
        blocks.append({"type": "tool_use", "id": call.id, "name": call.function.name, "input": arguments})
    return blocks
