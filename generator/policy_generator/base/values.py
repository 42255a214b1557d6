"""Looking into JSON values."""

from collections.abc import Iterator
from typing import Any


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each scalar inside a JSON value, with the name of the field that holds it."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, name)
    else:
        yield name, value


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
