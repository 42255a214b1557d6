"""OpenAI's chat completions, as OpenAI serves them and as other servers imitate them."""

import json
import re
import uuid
from typing import Any

from policy_generator.llm.model import Completion, Function, FunctionCall, Message, Request, Usage
from policy_studio.providers.remote import Answer, Body, with_schema_in_prompt

_OPTIONAL = ("temperature", "seed")
_LIMITS = ("max_tokens", "max_completion_tokens")
_FORMATS = ("json_schema", "json_object")


class OpenAI:
    path = "/chat/completions"

    def __init__(self, hosted: bool) -> None:
        self._limits = _LIMITS[::-1] if hosted else _LIMITS
        self._refused: set[str] = set()

    def headers(self, key: str | None) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def body(self, model: str, request: Request) -> Body:
        # Few schemas qualify for `strict`, and without it a server may ignore the format: so say it too.
        messages = list(map(_message, with_schema_in_prompt(request) if request.schema else request.messages))
        if "system" in self._refused and len(messages) > 1 and messages[0]["role"] == "system":
            system = messages.pop(0)
            messages[0]["content"] = f"{system['content']}\n\n{messages[0]['content']}"
        body: Body = {"model": model, "messages": messages}
        for name in _OPTIONAL:
            if name not in self._refused and (value := getattr(request, name)) is not None:
                body[name] = value
        if limit := self._first_allowed(self._limits):
            body[limit] = request.max_tokens
        if request.schema and (kind := self._first_allowed(_FORMATS)):
            detail = {"json_schema": {"name": "answer", "schema": request.schema}}
            body["response_format"] = {"type": kind} | (detail if kind == "json_schema" else {})
        if request.tools:
            described = {"name", "description", "parameters"}
            body["tools"] = [
                {"type": "function", "function": t.model_dump(include=described)} for t in request.tools
            ]
        return body

    def adapt(self, sent: Body, complaint: str) -> None:
        named = {
            name for name in (*_OPTIONAL, *_LIMITS) if name in sent and re.search(rf"\b{name}\b", complaint)
        }
        if "response_format" in sent and re.search(
            r"response.?format|schema|json.?(mode|object)|grammar", complaint
        ):
            named.add(sent["response_format"]["type"])
        if re.search(
            r"(system|developer) (role|message|instruction)|roles must alternate|support 'system'", complaint
        ):
            named.add("system")
        self._refused |= named

    def read(self, answer: Any, request: Request) -> Answer:
        choice = answer["choices"][0]
        message = choice["message"]
        used = answer.get("usage") or {}
        usage = Usage(
            calls=1,
            input_tokens=used.get("prompt_tokens") or 0,
            output_tokens=used.get("completion_tokens") or 0,
        )
        calls = tuple(map(_call, message.get("tool_calls") or ()))
        truncated = choice.get("finish_reason") == "length"
        reasoned = (
            (used.get("completion_tokens_details") or {}).get("reasoning_tokens")
            or message.get("reasoning")
            or message.get("reasoning_content")
            # Some servers leave reasoning out of the completion's count, but not out of the total.
            or (used.get("total_tokens") or 0) > usage.input_tokens + usage.output_tokens > 0
        )
        return Answer(Completion(_text(message.get("content")), usage, truncated, calls), bool(reasoned))

    def _first_allowed(self, options: tuple[str, ...]) -> str | None:
        return next((option for option in options if option not in self._refused), None)


def _message(message: Message) -> Body:
    if message.tool_calls or message.tool_call_id:
        return message.as_json()
    return {"role": message.role, "content": message.content}  # The same, at a tenth of the cost.


def _text(content: Any) -> str:
    """Some servers send a list of parts, with the reasoning in one of them."""
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(part["text"] for part in content if part["type"] == "text")


def _call(call: Any) -> FunctionCall:
    arguments = call["function"].get("arguments") or "{}"
    function = Function(
        name=call["function"]["name"],
        arguments=arguments if isinstance(arguments, str) else json.dumps(arguments),
    )
    return FunctionCall(id=call.get("id") or uuid.uuid4().hex[:9], function=function)
