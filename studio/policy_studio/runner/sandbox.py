"""Tools that answer from the scenario, fresh for each conversation."""

import copy
import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from policy_generator.inputs.tool_names import words_of
from policy_generator.llm.model import Tool
from policy_generator.llm.prompts import quoted
from policy_generator.scenario import Arguments, Scenario
from policy_studio.results.arguments import covers
from policy_studio.results.effects import changes_data, scripted
from policy_studio.results.refusals import is_refusal
from policy_studio.runner.identifiers import names_a_record, records_in

_STATE_AFTER = {
    "activate": "active",
    "block": "blocked",
    "cancel": "cancelled",
    "close": "closed",
    "deactivate": "inactive",
    "delete": "deleted",
    "freeze": "frozen",
    "refund": "refunded",
    "suspend": "suspended",
}
_ABOUT_THE_CALL = ("ok", "success", "succeeded", "done", "updated")


class BackendError(Exception):
    """The scenario's world could not answer a call. That is never the agent's fault."""


@dataclass(frozen=True)
class _Write:
    records: frozenset[str]
    fields: dict[str, JsonValue]


class Sandbox:
    def __init__(self, scenario: Scenario, tools: Sequence[Tool]) -> None:
        self._scenario = scenario
        self._tools = {tool.name: tool for tool in tools}
        self._writes: list[_Write] = []
        self._backend = None
        if scenario.world:
            from policy_generator.playbook.world import Backend

            self._backend = Backend(scenario.world)

    def answer(self, name: str, arguments: Arguments | None) -> tuple[JsonValue, str | None]:
        """The result, and a warning unless the scenario foresaw the call. A refusal is a result too."""
        world = self._scenario.world
        in_world = world is not None and name in world.tools
        listed = any(entry.name == name for entry in self._scenario.tool_results)
        if (self._tools or world) and not (name in self._tools or listed or in_world):
            return {"error": f"unknown tool {name}"}, f"{name} is not in the tool spec."
        if arguments is None:
            return {
                "error": "the arguments must be a JSON object"
            }, f"{name} got arguments that are not JSON."
        if problem := self._invalid(name, arguments):
            return {"error": f"invalid arguments: {problem}"}, f"{name} got invalid arguments: {problem}"
        entry = scripted(self._scenario, name, arguments)
        if in_world and not entry:
            return self._from_world(name, arguments), None
        writes = changes_data(name, self._scenario, tuple(self._tools.values()))
        warning = None
        if entry:
            result = copy.deepcopy(entry.result)
        else:
            accepted = not listed and writes and self._knows(arguments)
            result = {"ok": True} if accepted else {"error": "not found"}
            if not (accepted and self._is_expected(name, arguments)):
                warning = f"The scenario did not foresee {name}({quoted(arguments)[:200]})."
        if not writes:
            for write in self._writes:
                _apply(write, result, records_in(arguments))
        elif _succeeded(name, arguments, result):
            self._writes.append(_Write(_written(name, arguments), _changes(name, arguments, result)))
        return result, warning

    def _from_world(self, name: str, arguments: Arguments) -> JsonValue:
        from policy_generator.playbook.expressions import ExpressionError

        assert self._backend
        try:
            return copy.deepcopy(self._backend.call(name, arguments))
        except ExpressionError as error:
            raise BackendError(f"The scenario's playbook cannot answer {name}: {error}") from error

    def _invalid(self, name: str, arguments: Arguments) -> str | None:
        if name not in self._tools:
            return None
        from jsonschema import Draft202012Validator
        from jsonschema.exceptions import best_match
        from referencing import Registry

        # An empty registry: by default a `$ref` to an address would be fetched.
        validator = Draft202012Validator(self._tools[name].parameters, registry=Registry())
        try:
            error = best_match(validator.iter_errors(arguments))
        except Exception:  # A schema that cannot be applied is no fault of the agent's.
            return None
        return f"{'.'.join(map(str, error.path)) or name}: {error.message[:200]}" if error else None

    def _knows(self, arguments: Arguments) -> bool:
        known = self._scenario.model_dump_json(exclude={"id"}).casefold()
        return all(_mentions(known, record) for record in records_in(arguments))

    def _is_expected(self, name: str, arguments: Arguments) -> bool:
        patterns = (p for call in self._scenario.expected.tool_calls for p in call.patterns)
        return any(p.name == name and covers(p.arguments, arguments) for p in patterns)


def _mentions(text: str, record: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(record)}(?![\w-])", text))


def _succeeded(name: str, arguments: Arguments, result: JsonValue) -> bool:
    states = _STATE_AFTER.values()
    undone = isinstance(result, dict) and any(result.get(state) is False for state in states)
    return not undone and not is_refusal(result, f"{name} {quoted(arguments)}")


def _written(name: str, arguments: Arguments) -> frozenset[str]:
    """The record that a write is about: for `cancel_card(user_id, card_id)`, the card and not the user."""
    nouns = set(words_of(name))
    own = {key: value for key, value in arguments.items() if nouns.intersection(words_of(key))}
    return records_in(own) or records_in(arguments)


def _changes(name: str, arguments: Arguments, result: JsonValue) -> dict[str, JsonValue]:
    fields: dict[str, JsonValue] = {}
    if state := _STATE_AFTER.get(words_of(name)[0] if words_of(name) else ""):
        fields |= {"status": state, "state": state, state: True, "active": state == "active"}
    for key, value in (arguments | (result if isinstance(result, dict) else {})).items():
        if not (key == "status" and str(value).casefold() in _ABOUT_THE_CALL):
            fields[key.removeprefix("new_")] = value
    return fields


def _apply(write: _Write, value: JsonValue, asked_about: frozenset[str] = frozenset()) -> None:
    """Bring each object that is the written record up to date. Only fields that it already has change."""
    if isinstance(value, list):
        for part in value:
            _apply(write, part)
    elif isinstance(value, dict):
        own = records_in({key: part for key, part in value.items() if not isinstance(part, dict | list)})
        for key, part in value.items():
            _apply(write, part, frozenset({key.casefold()}))
        if write.records & (own | asked_about):
            for key in value.keys() & write.fields.keys():
                if not (names_a_record(key) and str(value[key]).casefold() in write.records):
                    value[key] = copy.deepcopy(write.fields[key])
