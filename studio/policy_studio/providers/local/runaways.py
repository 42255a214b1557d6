"""Keeping a small model from writing on until its token limit, which takes minutes on a CPU."""

import re
from typing import Any

LARGEST = 10**16
"""Enough for a card number."""
SMALLEST_STEP = 0.001
REPEATED_CHARACTERS = 60
_REPEATS = re.compile(r"(.{1,60}?)\1{4,}", re.DOTALL)
_COMPACT = {"x-guidance": {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}}


def finite(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema for the engine's grammar, in which neither whitespace nor a number can go on for ever."""
    bounded: dict[str, Any] = _with_short_numbers(schema)
    return bounded | _COMPACT


def _with_short_numbers(node: Any) -> Any:
    if isinstance(node, list):
        return list(map(_with_short_numbers, node))
    if not isinstance(node, dict):
        return node
    inner = {key: _with_short_numbers(value) for key, value in node.items()}
    declared = node.get("type")
    kinds = declared if isinstance(declared, list) else [declared]
    if ("number" not in kinds and "integer" not in kinds) or node.keys() & {"enum", "const", "multipleOf"}:
        return inner
    bounded = {"minimum": -LARGEST, "maximum": LARGEST} | inner
    # The engine reads multipleOf as having no sign, so negative numbers need a branch of their own.
    short = {"anyOf": [{"multipleOf": SMALLEST_STEP}, {"type": "number", "maximum": -SMALLEST_STEP}]}
    return short | bounded if "number" in kinds else bounded


def has_run_away(text: str) -> bool:
    """Whether the text ends in a long stretch of one thing repeated."""
    repeats = _REPEATS.match(text[-400:][::-1])
    return bool(repeats and len(repeats[0]) >= REPEATED_CHARACTERS)
