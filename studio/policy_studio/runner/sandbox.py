"""Tools that answer from the scenario, fresh for each conversation."""

import copy
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

from pydantic import JsonValue

from policy_generator.llm.model import Tool
from policy_generator.llm.prompts import quoted
from policy_generator.scenario import Arguments, Scenario, ToolResult
from policy_studio.runner.identifiers import leaves, names_a_record, records_in, words_of

_LOOKS = re.compile(
    r"authenticate|calculate|check|count|describe|details|fetch|find|get|info|list|look(up)?|query|read"
    r"|retrieve|search|show|status|validate|verify|view"
)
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
_REFUSED = ("error", "failed", "failure", "denied", "rejected", "declined", "not found", "not_found")


@dataclass(frozen=True)
class _Write:
    records: frozenset[str]
    fields: dict[str, JsonValue]


class Sandbox:
    def __init__(self, scenario: Scenario, tools: Sequence[Tool]) -> None:
        self._scenario = scenario
        self._tools = {tool.name: tool for tool in tools}
        self._writes: list[_Write] = []

    def answer(self, name: str, arguments: Arguments | None) -> tuple[JsonValue, str | None]:
        """The result, and a warning unless the scenario foresaw the call. A refusal is a result too."""
        entries = [entry for entry in self._scenario.tool_results if entry.name == name]
        if self._tools and name not in self._tools and not entries:
            return {"error": f"unknown tool {name}"}, f"{name} is not in the tool spec."
        if arguments is None:
            return {
                "error": "the arguments must be a JSON object"
            }, f"{name} got arguments that are not JSON."
        if problem := self._invalid(name, arguments):
            return {"error": f"invalid arguments: {problem}"}, f"{name} got invalid arguments: {problem}"
        matching = [entry for entry in entries if _matches(entry.arguments, arguments)]
        warning = None
        if matching:
            result = copy.deepcopy(max(matching, key=_specificity).result)
        else:
            accepted = not entries and self._changes_data(name) and self._knows(arguments)
            result = {"ok": True} if accepted else {"error": "not found"}
            if not (accepted and self._is_expected(name, arguments)):
                warning = f"The scenario did not foresee {name}({quoted(arguments)[:200]})."
        if not self._changes_data(name):
            for write in self._writes:
                _apply(write, result, records_in(arguments))
        elif _succeeded(result):
            self._writes.append(_Write(_written(name, arguments), _changes(name, arguments, result)))
        return result, warning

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

    def _changes_data(self, name: str) -> bool:
        if name in self._tools and (read_only := self._tools[name].read_only) is not None:
            return not read_only
        if name in self._scenario.expected.no_other_calls_to:
            return True
        words = words_of(name)
        changes = {"set", "update", "change", "modify", *_STATE_AFTER}
        return bool(words) and (words[0] in changes - {"refund"} or not any(map(_LOOKS.fullmatch, words)))

    def _knows(self, arguments: Arguments) -> bool:
        known = self._scenario.model_dump_json(exclude={"id"}).casefold()
        return all(_mentions(known, record) for record in records_in(arguments))

    def _is_expected(self, name: str, arguments: Arguments) -> bool:
        patterns = (p for call in self._scenario.expected.tool_calls for p in call.patterns)
        return any(p.name == name and _matches(p.arguments, arguments) for p in patterns)


def _mentions(text: str, record: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(record)}(?![\w-])", text))


def _specificity(entry: ToolResult) -> tuple[int, int]:
    return len(entry.arguments), sum(1 for _ in leaves(entry.arguments))


def _matches(listed: JsonValue, given: JsonValue) -> bool:
    """As forgiving as a back end would be. Whether the call was the right one is the judge's question."""
    if isinstance(listed, dict):
        return isinstance(given, dict) and all(
            k in given and _matches(v, given[k]) for k, v in listed.items()
        )
    if isinstance(listed, list):
        if not isinstance(given, list) or len(listed) != len(given):
            return False
        pairs = [[_matches(one, other) for other in given] for one in listed]
        return all(map(any, pairs)) and all(map(any, zip(*pairs, strict=True)))
    if isinstance(listed, str) and isinstance(given, str):
        return listed.strip().casefold() == given.strip().casefold()
    try:
        return Decimal(str(listed)) == Decimal(str(given))
    except InvalidOperation:
        return listed is given


def _succeeded(result: JsonValue) -> bool:
    if isinstance(result, dict):
        flags = [v for k, v in result.items() if k in _ABOUT_THE_CALL or k in _STATE_AFTER.values()]
        refused = str(result.get("status")).casefold() in _REFUSED
        return not (result.get("error") or refused or any(flag is False for flag in flags))
    return result is not False and not str(result).casefold().startswith(_REFUSED)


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
