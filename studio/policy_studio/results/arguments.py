"""Whether a call has the arguments that a scenario lists."""

import re
from collections.abc import Sequence
from decimal import Decimal
from unicodedata import normalize

from pydantic import JsonValue

from policy_generator.llm.prompts import quoted
from policy_generator.scenario import CallPattern
from policy_studio.results.matching import best_assignment
from policy_studio.results.transcript import ToolCall

_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")


def covers(listed: JsonValue, given: JsonValue) -> bool:
    """With lists in any order, as a back end would take them."""
    return _same(listed, given, ordered=False)


def matches(pattern: CallPattern, call: ToolCall) -> bool:
    return call.name == pattern.name and not differences(pattern, call)


def differences(pattern: CallPattern, call: ToolCall) -> dict[str, str]:
    """A phrase for each listed argument that the call got wrong, by its name."""
    if (given := call.arguments) is None:
        return {"": "its arguments are not a JSON object"}
    wanted = pattern.arguments
    missing = {name: f"{name} is missing" for name in wanted if name not in given}
    unchecked = [name for name in wanted if name in given]
    for group in pattern.unordered:
        names = [name for name in ([group] if isinstance(group, str) else group) if name in unchecked]
        if _same_rows([wanted[name] for name in names], [given[name] for name in names]):
            unchecked = [name for name in unchecked if name not in names]
    return missing | {
        name: f"{name} is {quoted(given[name])}, not {quoted(wanted[name])}"
        for name in unchecked
        if not _same(wanted[name], given[name])
    }


def _same(wanted: JsonValue, given: JsonValue, *, ordered: bool = True) -> bool:
    if isinstance(wanted, dict) and isinstance(given, dict):
        return all(key in given and _same(part, given[key], ordered=ordered) for key, part in wanted.items())
    if isinstance(wanted, list) and isinstance(given, list):
        if ordered:
            return len(wanted) == len(given) and all(map(_same, wanted, given))
        return _same_rows([wanted], [given], ordered=False)
    if isinstance(wanted, str) and isinstance(given, str):
        return _plain(wanted) == _plain(given)
    if type(wanted) is type(given):
        return wanted == given
    number = _number(wanted)
    return number is not None and number == _number(given)


def _plain(text: str) -> str:
    return normalize("NFC", text).strip().casefold()


def _number(value: JsonValue) -> Decimal | None:
    """True is not 1, and "007" is a code rather than 7."""
    if type(value) in (int, float) or (isinstance(value, str) and _NUMBER.fullmatch(value.strip())):
        return Decimal(str(value))
    return None


def _same_rows(wanted: Sequence[JsonValue], given: Sequence[JsonValue], *, ordered: bool = True) -> bool:
    """Whether one reordering, applied to every list, turns the given lists into the wanted ones."""
    columns = [column for column in (*wanted, *given) if isinstance(column, list)]
    if len(columns) != 2 * len(wanted) or len(set(map(len, columns))) != 1:
        return False
    wanted_rows = [list(row) for row in zip(*columns[: len(wanted)], strict=True)]
    given_rows = [list(row) for row in zip(*columns[len(wanted) :], strict=True)]
    fits = {
        i: [
            j
            for j, other in enumerate(given_rows)
            if all(_same(a, b, ordered=ordered) for a, b in zip(row, other, strict=True))
        ]
        for i, row in enumerate(wanted_rows)
    }
    return len(best_assignment(fits)) == len(fits)
