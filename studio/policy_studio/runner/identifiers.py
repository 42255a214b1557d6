"""Telling the values that name a record from other values."""

import re
from collections.abc import Iterator

from policy_generator.base import values
from policy_generator.inputs.tool_names import words_of
from policy_generator.scenario import Scenario

_NAMES_A_RECORD = re.compile(r"(^|_)(ids?|number|no|code|ref|reference|email|sku|iban|username)$")


def names_a_record(name: str) -> bool:
    return bool(_NAMES_A_RECORD.search("_".join(words_of(name))))


def leaves(value: object) -> Iterator[tuple[str, str]]:
    """Each text or number in a JSON value, under its nearest key."""
    found = values.leaves(value)
    return ((name, str(leaf)) for name, leaf in found if leaf is not None and not isinstance(leaf, bool))


def records_in(value: object) -> frozenset[str]:
    return frozenset(text.strip().casefold() for name, text in leaves(value) if names_a_record(name) and text)


def scenario_records(scenario: Scenario) -> frozenset[str]:
    calls = (*scenario.expected.tool_calls, *scenario.expected.forbidden_tool_calls)
    return records_in(
        [
            scenario.input.persona.facts,
            scenario.input.context,
            *(entry.arguments for entry in scenario.tool_results),
            *(pattern.arguments for call in calls for pattern in call.patterns),
        ]
    )
