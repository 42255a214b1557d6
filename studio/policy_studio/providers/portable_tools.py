"""Tools as every service takes them, and the model's calls turned back into those of the spec.

MCP and OpenAPI allow names such as `bookings.cancel`, keys such as `filter[id]` and a choice of shapes at the
top of a schema. OpenAI and Anthropic refuse each of these.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from policy_generator.base.frozen import digest
from policy_generator.llm.model import Completion, Function, FunctionCall, Request, Tool
from policy_studio.results.transcript import parse_arguments

LONGEST_NAME = 64
_CHOICES = ("oneOf", "anyOf", "allOf")
_REFUSED_AT_THE_TOP = (*_CHOICES, "not", "enum", "const")


class PortableTools:
    def __init__(self, tools: Sequence[Tool]) -> None:
        flat = {tool.name: _flattened(tool.parameters) for tool in tools}
        self._names = _aliases(flat, r"[^A-Za-z0-9_-]")
        self._keys = {name: _aliases(flat[name].get("properties", ()), r"[^A-Za-z0-9_.-]") for name in flat}
        self._tools = tuple(self._portable(tool, flat[tool.name]) for tool in tools)

    def outward(self, request: Request) -> Request:
        messages = (
            message.model_copy(update={"tool_calls": tuple(map(self._sent, message.tool_calls))})
            for message in request.messages
        )
        return replace(request, messages=tuple(messages), tools=self._tools)

    def inward(self, completion: Completion) -> Completion:
        return replace(completion, tool_calls=tuple(map(self._meant, completion.tool_calls)))

    def _sent(self, call: FunctionCall) -> FunctionCall:
        name = call.function.name
        return _renamed(call, self._names.get(name, name), self._keys.get(name, {}))

    def _meant(self, call: FunctionCall) -> FunctionCall:
        name = _reversed(self._names).get(call.function.name, call.function.name)
        return _renamed(call, name, _reversed(self._keys.get(name, {})))

    def _portable(self, tool: Tool, schema: dict[str, Any]) -> Tool:
        if keys := self._keys[tool.name]:
            schema["properties"] = {keys.get(key, key): part for key, part in schema["properties"].items()}
            schema["required"] = [keys.get(key, key) for key in schema.get("required", ())]
        description = tool.description
        if dropped := {key: tool.parameters[key] for key in _REFUSED_AT_THE_TOP if key in tool.parameters}:
            description += f"\n\nThe arguments must also fit: {json.dumps(dropped, ensure_ascii=False)}"
        return Tool(name=self._names.get(tool.name, tool.name), description=description, parameters=schema)


def _flattened(schema: dict[str, Any]) -> dict[str, Any]:
    """One object with the properties of every shape. The sandbox still holds a call to the whole schema."""
    flat = {"type": "object"} | {key: part for key, part in schema.items() if key not in _REFUSED_AT_THE_TOP}
    shapes = [_flattened(s) for key in _CHOICES for s in schema.get(key, ()) if isinstance(s, dict)]
    found: dict[str, list[Any]] = {}
    for shape in shapes:
        for key, part in shape.get("properties", {}).items():
            if part not in found.setdefault(key, []):
                found[key].append(part)
    if found:
        merged = {key: parts[0] if len(parts) == 1 else {"anyOf": parts} for key, parts in found.items()}
        flat["properties"] = merged | schema.get("properties", {})
    return flat


def _aliases(names: Iterable[str], refused: str) -> dict[str, str]:
    """For the names that need one. No two are alike, and none is like a name that stays."""
    taken = set(names := list(names))
    aliases = {}
    for name in names:
        if (alias := re.sub(refused, "_", name)[:LONGEST_NAME]) != name:
            aliases[name] = f"{alias[: LONGEST_NAME - 9]}_{digest(name)[:8]}" if alias in taken else alias
            taken.add(aliases[name])
    return aliases


def _reversed(aliases: Mapping[str, str]) -> dict[str, str]:
    return {alias: name for name, alias in aliases.items()}


def _renamed(call: FunctionCall, name: str, keys: Mapping[str, str]) -> FunctionCall:
    text = call.function.arguments
    if keys and (arguments := parse_arguments(text)):
        text = json.dumps({keys.get(key, key): value for key, value in arguments.items()}, ensure_ascii=False)
    return FunctionCall(id=call.id, function=Function(name=name, arguments=text))
