"""Scenarios as JSON Lines: what `sets import` reads and `sets export` writes."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from policy_generator.base.errors import InputError, validated
from policy_generator.base.structured import check_size, load, load_lines
from policy_generator.scenario import Scenario

MAX_SCENARIOS_MB = 50
MAX_SCENARIOS = 10_000


def parse_scenarios(text: str, name: str) -> tuple[Scenario, ...]:
    check_size(text, name, MAX_SCENARIOS_MB)
    scenarios: dict[str, tuple[str, Scenario]] = {}
    for where, row in _rows(text.removeprefix("\ufeff"), name):
        scenario = validated(Scenario, row, where)
        if scenario.id in scenarios:
            first = scenarios[scenario.id][0].removeprefix(f"{name}, ")
            raise InputError(
                f'{where}: the id "{scenario.id}" is already used by {first}. Give each its own.'
            )
        scenarios[scenario.id] = where, scenario
    if not scenarios:
        raise InputError(
            f'{name}: holds no scenarios. Put one on each line, with at least "id", "description" and "goal".'
        )
    return tuple(scenario for _, scenario in scenarios.values())


def dump_scenarios(scenarios: Iterable[Scenario]) -> str:
    lines = (json.dumps(scenario.model_dump(mode="json"), ensure_ascii=False) for scenario in scenarios)
    # Some editors and line readers break lines at these.
    escapes = {ord(mark): f"\\u{ord(mark):04x}" for mark in "\x85\u2028\u2029"}
    return "".join(f"{line.translate(escapes)}\n" for line in lines)


def _rows(text: str, name: str) -> Iterator[tuple[str, Any]]:
    """JSON Lines, or the same scenarios saved as one JSON list or one indented object."""
    start = text.lstrip()
    if start.startswith("[") or start.partition("\n")[0].strip() == "{":
        rows = load(text, name)
        rows = rows if isinstance(rows, list) else [rows]
        _check_count(len(rows), name)
        return ((f"{name}, scenario {number}", row) for number, row in enumerate(rows, 1))
    _check_count(sum(bool(line.strip()) for line in text.split("\n")), name)
    return load_lines(text, name)


def _check_count(count: int, name: str) -> None:
    if count > MAX_SCENARIOS:
        raise InputError(
            f"{name}: {count:,} scenarios is past the limit of {MAX_SCENARIOS:,}. Split the file."
        )
