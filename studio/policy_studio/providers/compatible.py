"""OpenAI's chat completions, as other servers imitate them. It is kept lean: a run can be bound by CPU."""

import json
import re
import uuid
from typing import Any
from urllib.parse import urlsplit

from policy_generator.llm.model import Completion, Function, FunctionCall, Message, Request, Usage
from policy_studio.providers.retries import TransientError
from policy_studio.providers.settings import ModelSettings
from policy_studio.providers.wire import (
    ABOUT_THE_SCHEMA,
    Answer,
    RejectedError,
    declined,
    is_closed,
    with_schema_in_prompt,
)
from policy_studio.web import Endpoint, Reply

Body = dict[str, Any]
_PATH = "/chat/completions"
_OPTIONAL = ("temperature", "seed")
_LIMITS = ("max_tokens", "max_completion_tokens")
_THOUGHTS = ("reasoning_content", "reasoning_details", "extra_content")
"""Where DeepSeek, OpenRouter and Gemini put what they want back in the next round of tool calls."""
_NO_SYSTEM = re.compile(
    r"(system|developer) (role|message|instruction)|roles must alternate|support 'system'"
)


class ChatCompletions:
    def __init__(self, settings: ModelSettings, key: str | None, headers: dict[str, str]) -> None:
        address = urlsplit(settings.address)
        path = address.path.rstrip("/").removesuffix(_PATH) or "/v1"
        self._endpoint = Endpoint(address._replace(path=path + _PATH).geturl())
        self._settings = settings
        self._headers = ({"authorization": f"Bearer {key}"} if key else {}) | headers
        self._limits = _LIMITS[::-1] if settings.provider == "openai" else _LIMITS
        # Claude caches only what is marked, and the gateways that name it so pass the mark on.
        self._refused = set() if (settings.model or "").startswith("anthropic/") else {"cache_control"}

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    def prepare(self, request: Request) -> Body:
        body: Body = {"model": self._settings.model, "messages": self._messages(request)}
        for name in _OPTIONAL:
            if name not in self._refused and (value := getattr(request, name)) is not None:
                body[name] = value
        if limit := next((name for name in self._limits if name not in self._refused), None):
            body[limit] = request.max_tokens
        if request.schema and (form := self._format(request.schema)):
            body["response_format"] = form
        if request.tools:
            described = {"name", "description", "parameters"}
            body["tools"] = [
                {"type": "function", "function": t.model_dump(include=described)} for t in request.tools
            ]
        return body | self._settings.extra_body

    async def send(self, prepared: Body, seconds: float) -> Answer:
        reply = await self._endpoint.post(prepared, self._headers, seconds)
        if reply.status != 200:
            raise RejectedError(reply)
        try:
            answer = json.loads(reply.text)
            _check(answer, reply)
            return _read(answer)
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
            raise TransientError(f"the reply is not a whole chat answer: {reply.text}") from None

    def adapt(self, prepared: Body, request: Request, complaint: str) -> None:
        sent = (name for name in (*_OPTIONAL, *_LIMITS) if name in prepared)
        named = {name for name in sent if re.search(rf"\b{name}\b", complaint)}
        named |= {name for name in (*_THOUGHTS, "cache_control") if name in complaint}
        if "missing" in complaint or "must be passed" in complaint:
            named -= set(_THOUGHTS)
        if _NO_SYSTEM.search(complaint):
            named.add("system")
        if request.schema and (kind := prepared.get("response_format", {}).get("type")):
            # Servers word their refusal of a recursive or free-form schema in too many ways to list.
            if kind == "json_schema" and not named and not is_closed(request.schema):
                named.add("open_schema")
            elif ABOUT_THE_SCHEMA.search(complaint):
                named.add(kind)
        self._refused |= named

    def _format(self, schema: Body) -> Body | None:
        too_open = "open_schema" in self._refused and not is_closed(schema)
        if "json_schema" not in self._refused and not too_open:
            return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        return None if "json_object" in self._refused else {"type": "json_object"}

    def _messages(self, request: Request) -> list[Body]:
        messages = list(map(self._message, with_schema_in_prompt(request)))
        if len(messages) > 1 and messages[0]["role"] == "system":
            system = messages[0]["content"]
            if "system" in self._refused:
                del messages[0]
                messages[0]["content"] = f"{system}\n\n{messages[0]['content']}"
            elif "cache_control" not in self._refused:
                marked = {"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}
                messages[0]["content"] = [marked]
        return messages

    def _message(self, message: Message) -> Body:
        if not (message.tool_calls or message.tool_call_id or message.thoughts):
            return {"role": message.role, "content": message.content}  # The same, at a tenth of the cost.
        body = message.as_json()
        if message.thoughts:
            parts = (body, *body.get("tool_calls", ()))
            for part, kept in zip(parts, json.loads(message.thoughts), strict=True):
                part.update({name: value for name, value in kept.items() if name not in self._refused})
        return body


def _check(answer: Any, reply: Reply) -> None:
    """A gateway has often sent its 200 before the model behind it fails."""
    choice = (answer.get("choices") or [{}])[0]
    ending = str(choice.get("finish_reason")).casefold()
    if error := answer.get("error") or choice.get("error"):
        code = error.get("code") if isinstance(error, dict) else None
        status = int(str(code)) if re.fullmatch(r"[45]\d\d", str(code)) else 502
        raise RejectedError(Reply(status, reply.headers, json.dumps({"error": error})))
    if ending in ("error", "abort", "insufficient_system_resource", "network_error"):
        raise TransientError(f'the generation failed partway (finish_reason "{ending}")')
    if (refusal := choice["message"].get("refusal")) or ending.startswith(("content_filter", "refusal")):
        raise declined(refusal or ending)


def _read(answer: Any) -> Answer:
    choice = answer["choices"][0]
    message = choice["message"]
    used = answer.get("usage") or {}
    usage = Usage(
        calls=1,
        input_tokens=used.get("prompt_tokens") or 0,
        output_tokens=used.get("completion_tokens") or 0,
    )
    calls = message.get("tool_calls") or ()
    thoughts = [{n: part[n] for n in _THOUGHTS if part.get(n) is not None} for part in (message, *calls)]
    completion = Completion(
        _text(message.get("content")),
        usage,
        truncated=choice.get("finish_reason") in ("length", "model_length"),
        tool_calls=tuple(map(_call, calls)),
        cache_read_tokens=(used.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
        thoughts=json.dumps(thoughts) if any(thoughts) else None,
    )
    reasoned = (
        (used.get("completion_tokens_details") or {}).get("reasoning_tokens")
        or message.get("reasoning")
        or message.get("reasoning_content")
        # Some servers leave reasoning out of the completion's count, but not out of the total.
        or (used.get("total_tokens") or 0) > usage.input_tokens + usage.output_tokens > 0
    )
    return Answer(completion, bool(reasoned), may_cut=answer.get("system_fingerprint") == "fp_ollama")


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
