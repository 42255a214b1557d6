"""An agent behind an HTTP endpoint. A request is never retried: the agent may already have acted on it."""

import json
import re
import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.parser import ParsedResult

from policy_generator.base.errors import InputError
from policy_generator.llm.model import FunctionCall, Message, Tool, Usage
from policy_studio.runner.agents.kinds import (
    ALREADY_SAID,
    MAX_ROUNDS,
    Agent,
    AgentError,
    answer_calls,
    converse,
    endless_calls,
)
from policy_studio.runner.agents.reported_calls import CallLog
from policy_studio.runner.agents.streams import ReplyError, Stream, joined, merged, read_stream, whole_calls
from policy_studio.runner.dialogue import Dialogue
from policy_studio.runner.handle import Case
from policy_studio.runner.identifiers import leaves
from policy_studio.runner.settings import HttpSettings
from policy_studio.web import (
    PLACEHOLDER,
    SECRET_NAME,
    Endpoint,
    NoReplyError,
    Reply,
    UnreachableError,
    excerpt,
    header_secrets,
    public_address,
    read_headers,
    secrets_in,
)

_VALUES = (
    "message",
    "messages",
    "session_id",
    "scenario_id",
    "replicate",
    "context",
    "tools",
    "tool_results",
    "previous",
)
_OPENAI_STYLE: dict[str, Any] = {
    "messages": "{{messages}}",
    "session_id": "{{session_id}}",
    "context": "{{context}}",
}
_ACCEPT = "text/event-stream, application/json"
_CHOICES = jmespath.compile("choices")
_ENDING = jmespath.compile("choices[0].finish_reason")
_REFUSAL = jmespath.compile("choices[0].message.refusal")
_FAILURE = jmespath.compile("choices[0].error || (choices && error)")


class _Turn(NamedTuple):
    """What one request brought."""

    whole: Any
    text: str | None
    calls: list[Any]
    parts: list[Any]
    """Where a call that is not among them could stand."""


class HttpAgent(Agent):
    def __init__(self, settings: HttpSettings, timeout: float, *, reports_calls: bool) -> None:
        self._settings = settings
        self._timeout = timeout
        self._reports_calls = reports_calls
        asked = {"model": settings.model, "stream": settings.stream}
        self._template = settings.body or _OPENAI_STYLE | {
            key: value for key, value in asked.items() if value
        }
        self._headers = {"x-session-id": "{{session_id}}"} | ({"accept": _ACCEPT} if settings.stream else {})
        self._headers |= read_headers(settings.headers, '"http"')
        _check_placeholders([self._template, self._headers, settings.url])
        if PLACEHOLDER.search(urlsplit(settings.url).netloc):
            raise InputError('"http.url": a placeholder may stand in the path or the query, not in the host.')
        self._answer = _path("answer", settings.answer)
        self._calls = _path("tool_calls", settings.tool_calls)
        self._done = _path("done", settings.done) if settings.done else None
        self._endpoint = Endpoint(settings.url)
        self._secrets = [
            *secrets_in(settings.url),
            *header_secrets(settings.headers),
            *(value for name, value in leaves(settings.body) if SECRET_NAME.search(name)),
        ]

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    async def talk(self, case: Case, dialogue: Dialogue, tools: Sequence[Tool]) -> None:
        described = {"name", "description", "parameters"}
        dialogue.session_id = str(uuid.uuid4())
        log = CallLog(tools)
        values: dict[str, Any] = {
            "session_id": dialogue.session_id,
            "scenario_id": case.id,
            "replicate": case.replicate,
            "context": case.context,
            "tools": [{"type": "function", "function": tool.model_dump(include=described)} for tool in tools],
            "previous": None,
        }

        async def answer(history: list[Message]) -> object:
            values.update(message=history[-1].content, tool_results=[])
            spoke = False
            for _ in range(MAX_ROUNDS):
                turn = self._read(await self._post(values | {"messages": [m.as_json() for m in history]}))
                values["previous"] = _remembered(values["previous"], turn.whole)
                _meter(dialogue, turn.whole)
                if _ENDING.search(turn.whole) == "length":
                    dialogue.warn(
                        "An answer was cut off at the agent's token limit, and is judged as it came."
                    )
                calls = self._waiting(turn, log, dialogue)
                if not calls and turn.text:
                    return turn.text
                if not calls and spoke and (turn.text == "" or _ENDING.search(turn.whole)):
                    return ALREADY_SAID
                if not calls:
                    raise ReplyError(f"no text at {self._settings.answer} in {json.dumps(turn.whole)}")
                spoke = spoke or bool(turn.text and turn.text.strip())
                history += answer_calls(dialogue, turn.text, calls)
                values["tool_results"] = [message.as_json() for message in history[-len(calls) :]]
            raise endless_calls()

        try:
            await converse(dialogue, answer)
        except (ReplyError, NoReplyError, JMESPathError) as error:
            advice = f". {error.advice}" if isinstance(error, UnreachableError) else ""
            cause = excerpt(f"{error}{advice}", self._secrets)
            raise AgentError(f"{public_address(self._settings.url)}: {cause}") from None

    async def _post(self, values: dict[str, Any]) -> Reply:
        headers = {
            name: filled
            for name, value in self._headers.items()
            if (filled := PLACEHOLDER.sub(lambda found: _in_header(found[1], values), value)) or not value
        }
        url = PLACEHOLDER.sub(lambda found: quote(_text(found[1], values), safe=""), self._settings.url)
        reply = await self._endpoint.post(_fill(self._template, values), headers, self._timeout, url)
        if not 200 <= reply.status < 300:
            raise ReplyError(reply.redirect if reply.status < 400 else f"HTTP {reply.status}: {reply.text}")
        return reply

    def _read(self, reply: Reply) -> _Turn:
        if stream := read_stream(reply):
            turn = self._join(stream)
        else:
            try:
                whole = json.loads(reply.text)
            except (ValueError, RecursionError):
                raise ReplyError(f"the reply is not JSON: {reply.text}") from None
            turn = _Turn(whole, self._text_in(whole), _listed(self._calls.search(whole)), [whole])
        _check_ending(turn.whole)
        return turn

    def _join(self, stream: Stream) -> _Turn:
        """A path that was left at its default reads the joined reply. Any other reads each event."""
        whole = joined(stream)
        if self._done:
            ended = any(self._done.search(event) for event in stream.events)
        else:
            ended = (not stream.chunks or _ENDING.search(whole)) and whole.get("done") is not False
        if not (ended or stream.closed):
            raise ReplyError("the stream broke off before its last event")
        usual = HttpSettings.model_fields
        texts = [whole] if self._settings.answer == usual["answer"].default else stream.events
        calls = [whole] if self._settings.tool_calls == usual["tool_calls"].default else stream.events
        elsewhere = [e for e in stream.events if not (_CHOICES.search(e) or self._calls.search(e))]
        return _Turn(
            whole,
            "".join(self._text_in(event) or "" for event in texts),
            whole_calls(piece for event in calls for piece in _listed(self._calls.search(event))),
            [whole, *elsewhere] if stream.chunks else elsewhere,
        )

    def _text_in(self, value: Any) -> str | None:
        if not isinstance(text := self._answer.search(value), str | None):
            raise ReplyError(f"{self._settings.answer} is not text but {json.dumps(text)}")
        return text

    def _waiting(self, turn: _Turn, log: CallLog, dialogue: Dialogue) -> list[FunctionCall]:
        """The calls that await a result. One that comes with its result is only recorded."""
        new = log.new(turn.calls, asking=not turn.text or _ENDING.search(turn.whole) == "tool_calls")
        if self._reports_calls:
            log.refuse_unread(turn.parts)
        for reported in new:
            if reported.done:
                function = reported.call.function
                dialogue.record_tool_call(function.name, function.arguments, reported.result)
        return [reported.call for reported in new if not reported.done]


def _check_ending(whole: Any) -> None:
    """A fragment that was judged as a whole answer could pass."""
    ending = _ENDING.search(whole)
    if why := _REFUSAL.search(whole) or (ending == "content_filter" and ending):
        raise ReplyError(f"the agent's model refused, or its answer was filtered: {why}")
    if error := _FAILURE.search(whole) or (ending == "error" and 'finish_reason "error"'):
        raise ReplyError(f"the reply reports a failure: {error}")


def _remembered(earlier: Any, whole: Any) -> Any:
    """An agent may give its id once only, so a field that a later reply leaves out keeps its value."""
    return merged(earlier, whole) if isinstance(earlier, dict) and isinstance(whole, dict) else whole


def _listed(found: Any) -> list[Any]:
    return found if isinstance(found, list) else [found] if found else []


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
    for key in re.findall(r"[^.\[\]]+", path):
        if isinstance(values, list) and re.fullmatch(r"-?[0-9]+", key):
            values = values[int(key)] if -len(values) <= int(key) < len(values) else None
        else:
            values = values.get(key) if isinstance(values, dict) else None
    return values


def _in_header(path: str, values: dict[str, Any]) -> str:
    """What the agent issued goes back as it came, where a header can carry it."""
    text = _text(path, values)
    return text if path.startswith("previous.") and text.isascii() and text.isprintable() else quote(text)


def _text(path: str, values: dict[str, Any]) -> str:
    value = _value(path, values)
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _check_placeholders(template: object) -> None:
    for _, text in leaves(template):
        for path in PLACEHOLDER.findall(text):
            if path.partition(".")[0] not in _VALUES:
                raise InputError(f'"http": {{{{{path}}}}} is unknown. Use one of {", ".join(_VALUES)}.')


def _path(key: str, expression: str) -> ParsedResult:
    try:
        return jmespath.compile(expression)
    except JMESPathError:
        raise InputError(f'"http.{key}": not a JMESPath. Write one such as data.messages[0].text.') from None
