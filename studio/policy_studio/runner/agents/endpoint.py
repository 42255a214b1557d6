"""An agent behind an HTTP endpoint. A request is never retried: the agent may already have acted on it."""

import json
import os
import re
import uuid
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.parser import ParsedResult

from policy_generator.base.errors import InputError
from policy_generator.llm.model import Function, FunctionCall, Message, Tool, Usage
from policy_studio.runner.agents.kinds import (
    MAX_ROUNDS,
    Agent,
    AgentError,
    answer_calls,
    converse,
    endless_calls,
)
from policy_studio.runner.dialogue import Dialogue
from policy_studio.runner.handle import Case
from policy_studio.runner.identifiers import leaves
from policy_studio.runner.settings import PLACEHOLDER, VARIABLE, HttpSettings
from policy_studio.web import SECRET_NAME, Endpoint, NoReplyError, excerpt, public_address, secrets_in

_VALUES = (
    "message",
    "messages",
    "session_id",
    "scenario_id",
    "replicate",
    "context",
    "tools",
    "tool_results",
)
_OPENAI_STYLE: dict[str, Any] = {
    "messages": "{{messages}}",
    "session_id": "{{session_id}}",
    "context": "{{context}}",
}


class HttpAgent(Agent):
    def __init__(self, settings: HttpSettings, timeout: float) -> None:
        self._settings = settings
        self._template = settings.body or _OPENAI_STYLE | (
            {"model": settings.model} if settings.model else {}
        )
        self._headers = {"x-session-id": "{{session_id}}"} | {
            name: _header(name, value) for name, value in settings.headers.items()
        }
        _check_placeholders([self._template, self._headers])
        self._answer = _path("answer", settings.answer)
        self._calls = _path("tool_calls", settings.tool_calls)
        self._endpoint = Endpoint(settings.url, timeout)
        self._secrets = [
            *secrets_in(settings.url),
            *(
                os.environ[name].strip()
                for value in settings.headers.values()
                for name in VARIABLE.findall(value)
            ),
            *(value.rpartition(" ")[2] for value in self._headers.values()),
            *(value for name, value in leaves(settings.body) if SECRET_NAME.search(name)),
        ]

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    async def talk(self, case: Case, dialogue: Dialogue, tools: Sequence[Tool]) -> None:
        described = {"name", "description", "parameters"}
        dialogue.session_id = str(uuid.uuid4())
        values: dict[str, Any] = {
            "session_id": dialogue.session_id,
            "scenario_id": case.id,
            "replicate": case.replicate,
            "context": case.context,
            "tools": [{"type": "function", "function": tool.model_dump(include=described)} for tool in tools],
        }

        async def answer(history: list[Message]) -> str:
            values.update(message=history[-1].content, tool_results=[])
            for _ in range(MAX_ROUNDS):
                response = await self._post(values | {"messages": [m.as_json() for m in history]})
                _meter(dialogue, response)
                text, calls = self._read(response, dialogue)
                if text and not calls:
                    return text
                if not calls:
                    raise self._fault(f"no text at {self._settings.answer} in {json.dumps(response)}")
                history += answer_calls(dialogue, text, calls)
                values["tool_results"] = [message.as_json() for message in history[-len(calls) :]]
            raise endless_calls()

        await converse(dialogue, answer)

    async def _post(self, values: dict[str, Any]) -> Any:
        headers = {
            name: PLACEHOLDER.sub(lambda found: quote(_text(found[1], values)), value)
            for name, value in self._headers.items()
        }
        try:
            reply = await self._endpoint.post(_fill(self._template, values), headers)
        except NoReplyError as error:
            raise self._fault(str(error)) from None
        if not 200 <= reply.status < 300:
            raise self._fault(f"HTTP {reply.status}: {reply.text}")
        try:
            return json.loads(reply.text)
        except (ValueError, RecursionError):
            raise self._fault(f"the reply is not JSON: {reply.text}") from None

    def _read(self, response: Any, dialogue: Dialogue) -> tuple[str | None, list[FunctionCall]]:
        """The text, and the calls that await a result. One that comes with its result is only recorded."""
        try:
            text = self._answer.search(response)
            found = self._calls.search(response) or []
        except JMESPathError as error:
            raise self._fault(str(error)) from None
        if not isinstance(text, str | None):
            raise self._fault(f"{self._settings.answer} is not text but {json.dumps(text)}")
        waiting = []
        for entry in found if isinstance(found, list) else [found]:
            if not (call := _call(entry)):
                raise self._fault(f"a tool call has no name: {json.dumps(entry)}")
            if "result" in entry:
                dialogue.record_tool_call(call.function.name, call.function.arguments, entry["result"])
            else:
                waiting.append(call)
        return text, waiting

    def _fault(self, cause: str) -> AgentError:
        return AgentError(f"{public_address(self._settings.url)}: {excerpt(cause, self._secrets)}")


def _call(entry: Any) -> FunctionCall | None:
    function = entry.get("function", entry) if isinstance(entry, dict) else None
    if not isinstance(function, dict) or not isinstance(name := function.get("name"), str):
        return None
    arguments = next((function[key] for key in ("arguments", "args", "input") if key in function), None) or {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return FunctionCall(id=str(entry.get("id") or uuid.uuid4()), function=Function(name=name, arguments=text))


def _meter(dialogue: Dialogue, response: Any) -> None:
    used = response.get("usage") if isinstance(response, dict) else None
    match used:
        case {"prompt_tokens": int(read), "completion_tokens": int(written)}:
            usage = Usage(calls=1, input_tokens=read, output_tokens=written)
            dialogue.agent_usage = (dialogue.agent_usage or Usage()) + usage


def _fill(template: Any, values: dict[str, Any]) -> Any:
    """Values go into the parsed template, once, so that no message can change the request's shape."""
    if isinstance(template, dict):
        return {key: _fill(part, values) for key, part in template.items()}
    if isinstance(template, list):
        return [_fill(part, values) for part in template]
    if not isinstance(template, str):
        return template
    if whole := PLACEHOLDER.fullmatch(template):
        return _value(whole[1], values)
    return PLACEHOLDER.sub(lambda found: _text(found[1], values), template)


def _value(path: str, values: Any) -> Any:
    for key in path.split("."):
        values = values.get(key) if isinstance(values, dict) else None
    return values


def _text(path: str, values: dict[str, Any]) -> str:
    value = _value(path, values)
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _check_placeholders(template: object) -> None:
    for _, text in leaves(template):
        for path in PLACEHOLDER.findall(text):
            if path.partition(".")[0] not in _VALUES:
                raise InputError(f'"http": {{{{{path}}}}} is unknown. Use one of {", ".join(_VALUES)}.')


def _header(name: str, template: str) -> str:
    def read(found: re.Match[str]) -> str:
        if not (value := os.environ.get(found[1], "").strip()):
            raise InputError(f'"http": the header {name} needs the environment variable {found[1]}. Set it.')
        return value

    value = VARIABLE.sub(read, template).strip()
    if not re.fullmatch(r"[\w-]+", name, re.ASCII) or not (value.isascii() and value.isprintable()):
        raise InputError(f'"http": the header {name!r} must be one line of ASCII. Check its name and value.')
    return value


def _path(key: str, expression: str) -> ParsedResult:
    try:
        return jmespath.compile(expression)
    except JMESPathError:
        raise InputError(f'"http.{key}": not a JMESPath. Write one such as data.messages[0].text.') from None
