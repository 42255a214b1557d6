"""A user's file that may be JSON, JSON Lines or YAML, as plain JSON values."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from policy_generator.base.documents import MAX_DEPTH, MB, json_lines, load_yaml
from policy_generator.base.errors import InputError

MAX_EXPANDED_MB = 100


def check_size(text: str, name: str, max_mb: int) -> None:
    if len(text.encode(errors="replace")) > max_mb * MB:
        raise InputError(f"{name}: larger than the limit of {max_mb} MB. Split it into smaller files.")


def load(text: str, name: str) -> Any:
    """The content decides the form, since uploads and pasted text have no telling name.

    JSON Lines give a list, and a blank file gives None.
    """
    text = text.removeprefix("\ufeff")
    if not text.lstrip().startswith(("{", "[")) or name.lower().endswith((".yaml", ".yml")):
        return _plain(load_yaml(text, name), name)
    try:
        value = json.loads(text, object_pairs_hook=partial(_unique, name=name))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data" or "\n" in text[: error.pos].strip():
            raise InputError(
                f"{name}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
                "Look there for a missing or extra comma, quote or bracket, or a comment."
            ) from None
        return [row for _, row in load_lines(text, name)]
    except (ValueError, RecursionError):
        raise InputError(f"{name}: holds a value that is too deep or too long. Simplify it.") from None
    return _plain(value, name)


def load_lines(text: str, name: str) -> Iterator[tuple[str, Any]]:
    """Each line's place and value. A repeated key is refused: the value that it hides could be a check."""
    lines = filter(str.strip, text.split("\n"))
    for (where, _), line in zip(json_lines(text, name), lines, strict=True):
        yield where, _plain(json.loads(line, object_pairs_hook=partial(_unique, name=where)), where)


def _plain(value: Any, where: str) -> Any:
    """`value` with text keys, refused if it could not be stored as JSON in UTF-8."""
    level, size = [value], 0
    for _ in range(MAX_DEPTH):
        # YAML aliases can repeat one long text far past the size of the file.
        size += sum(len(each) for each in level if isinstance(each, str))
        if size > MAX_EXPANDED_MB * MB:
            raise InputError(f"{where}: expands past {MAX_EXPANDED_MB} MB. Use fewer YAML aliases.")
        nested = (
            [*v, *v.values()] if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)
        )
        if not (level := [child for children in nested for child in children]):
            break
    else:
        raise InputError(f"{where}: nested deeper than the limit of {MAX_DEPTH} levels. Flatten it.")
    try:
        return json.loads(json.dumps(value, ensure_ascii=False, allow_nan=False).encode())
    except (TypeError, ValueError):
        raise InputError(
            f"{where}: holds a value that JSON cannot (NaN, infinity, binary data, a set or half of a "
            "Unicode pair). Write it as text."
        ) from None


def _unique(pairs: list[tuple[str, Any]], name: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f"{name}: the key {json.dumps(key)} is given twice in one object. Keep one.")
        found[key] = value
    return found
