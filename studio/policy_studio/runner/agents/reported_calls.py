"""The tool calls in an endpoint's replies. A call that is missed could be a forbidden one, so none is."""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from policy_generator.llm.model import Function, FunctionCall, Tool
from policy_studio.results.refusals import as_refusal
from policy_studio.results.transcript import parse_arguments
from policy_studio.runner.agents.streams import ReplyError

_NAMES = ("name", "tool", "tool_name", "toolName")
_IDS = ("id", "call_id", "tool_call_id", "toolCallId")
_ARGUMENTS = ("arguments", "args", "input", "parameters", "params", "input_parameters", "tool_input")
_RESULTS = ("result", "output", "response", "observation")
_FLAGS = ("error", "is_error", "isError")
_ABOUT_THE_CALL = {
    "function",
    "type",
    "event",
    "index",
    "status",
    "timestamp",
    "extra_content",
    "description",
}
_KNOWN = {*_NAMES, *_IDS, *_ARGUMENTS, *_RESULTS, *_FLAGS, *_ABOUT_THE_CALL}
_HOLDS_CALLS = re.compile(r"(?i)(tool|function).?(call|use|invocation)|^calls$|tools.?(called|used)")


@dataclass(frozen=True)
class Reported:
    call: FunctionCall
    has_id: bool
    done: bool
    """Whether it came with its result."""
    result: Any = None

    @property
    def what(self) -> tuple[str, str]:
        function = self.call.function
        return function.name, json.dumps(
            parse_arguments(function.arguments) or function.arguments, sort_keys=True
        )


class CallLog:
    """One conversation's. Many agents report every call so far with each answer."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = {tool.name for tool in tools}
        self._results: dict[tuple[str, str, str], list[Any]] = {}
        """By id, name and arguments. No result is listed for a call that the sandbox answered."""
        self._made: set[tuple[str, str]] = set()

    def new(self, entries: Sequence[Any], *, asking: bool) -> list[Reported]:
        """Those not seen before. If the reply is only `asking` for results, it wants each call run again.

        Without an id, a repeat cannot be told from a second write, and counts as one.
        """
        found = []
        for reported in map(_read, entries):
            self._made.add(reported.what)
            key = (reported.call.id, *reported.what)
            results = self._results.get(key) if reported.has_id else None
            if reported.done:
                repeated = results is not None and (not results or reported.result in results)
                self._results.setdefault(key, []).append(reported.result)
            else:
                repeated = results is not None and not asking
                self._results.setdefault(key, [])
            if not repeated:
                found.append(reported)
        return found

    def refuse_unread(self, reply: Any) -> None:
        for path, entry in self._calls_in(reply, "", listed=False):
            if _read(entry).what not in self._made:
                advice = 'Point "http.tool_calls" at it'
                raise ReplyError(
                    f"the reply has a tool call at {path} that is not read. {advice}: {json.dumps(entry)}"
                )

    def _calls_in(self, value: Any, path: str, listed: bool) -> Iterator[tuple[str, Any]]:
        """Whatever has a tool's name and its arguments, or has a name and stands in a list of calls."""
        if isinstance(value, list):
            for part in value:
                yield from self._calls_in(part, path, listed)
        elif isinstance(value, dict):
            fields = _fields(value)
            name, arguments = _first(fields, _NAMES), _first(fields, _ARGUMENTS)
            listed = listed or bool(_HOLDS_CALLS.search(str(value.get("type"))))
            declares = isinstance(arguments, dict) and arguments.get("type") == "object"
            if not isinstance(name, str):
                for key, part in value.items():
                    yield from self._calls_in(
                        part, f"{path}.{key}".lstrip("."), bool(_HOLDS_CALLS.search(key))
                    )
            elif not declares and (listed or (name in self._tools and arguments is not None)):
                yield path or "its top", value
            else:
                rest = {key: part for key, part in value.items() if key not in (*_NAMES, "function")}
                yield from self._calls_in(rest, path, listed=False)


def _read(entry: Any) -> Reported:
    fields = _fields(entry) if isinstance(entry, dict) else {}
    if not isinstance(name := _first(fields, _NAMES), str):
        raise ReplyError(f"a tool call has no name: {json.dumps(entry)}")
    arguments = next((fields[key] for key in _ARGUMENTS if fields.get(key)), None)
    stated = fields.keys() & set(_ARGUMENTS)
    unknown = [key for key in fields if key not in _KNOWN and (isinstance(fields[key], dict) or not stated)]
    if not arguments and (unread := [key for key in unknown if fields[key] and not _is_a_measure(key)]):
        raise ReplyError(
            f'the call to {name} has "{unread[0]}", which is not read. Send its arguments as "arguments", '
            'or reshape it in "http.tool_calls"'
        )
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
    given = _first(fields, _IDS)
    call = FunctionCall(
        id=str(uuid.uuid4() if given is None else given), function=Function(name=name, arguments=text)
    )
    result = _first(fields, _RESULTS)
    if flag := _first(fields, _FLAGS):
        said = flag if result is None else result
        result = as_refusal(said if isinstance(said, str) else json.dumps(said, ensure_ascii=False))
    return Reported(call, given is not None, "result" in fields or result is not None, result)


def _is_a_measure(key: str) -> bool:
    return bool(re.search(r"(?i)^(duration|latency|elapsed)|^(start|end|creat|finish)\w*(at|time)$", key))


def _fields(entry: dict[str, Any]) -> dict[str, Any]:
    function = entry.get("function")
    return entry | function if isinstance(function, dict) else entry


def _first(fields: dict[str, Any], keys: Sequence[str]) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)
