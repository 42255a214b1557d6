"""Bytes to text, and text to JSON, JSON Lines or YAML: the one place where users' files are decoded."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from policy_generator.base.errors import InputError

MB = 1024 * 1024
MAX_DEPTH = 100
MAX_VALUES = 2_000_000
DEFAULT_ENCODING = "utf-8-sig"

_ADVICE = "Save it as UTF-8, or name its encoding with --encoding (such as utf-16, cp1252 or cp949)."


def read_bytes(path: Path, max_mb: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(max_mb * MB + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    if len(data) > max_mb * MB:
        raise InputError(f"{path}: larger than the limit of {max_mb} MB. Split it into smaller files.")
    return data


def decode(data: bytes, name: str, encoding: str = DEFAULT_ENCODING) -> str:
    """Text with plain newlines and no byte-order mark."""
    if data.startswith((b"%PDF", b"PK\x03\x04")):
        raise InputError(f"{name}: this is a PDF or an Office document, not text. Save it as plain text.")
    try:
        text = data.decode(encoding)
    except (LookupError, UnicodeError) as error:
        raise undecodable(name, encoding, error) from None
    if "\0" in text:
        raise InputError(f"{name}: holds NUL bytes, so it is binary or UTF-16. {_ADVICE}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def undecodable(name: str, encoding: str, error: LookupError | UnicodeError) -> InputError:
    if isinstance(error, LookupError):
        return InputError(f'{name}: "{encoding}" is not a known encoding. {_ADVICE}')
    return InputError(f"{name}: not valid {encoding.removesuffix('-sig')} text. {_ADVICE}")


def read_text(path: Path, max_mb: int, encoding: str = DEFAULT_ENCODING) -> str:
    return decode(read_bytes(path, max_mb), str(path), encoding)


def json_lines(text: str, name: str) -> Iterator[tuple[str, Any]]:
    """Each non-empty line's place ("file, line 3") and value."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            where = f"{name}, line {number}"
            try:
                yield where, json.loads(line)
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", "too deep or too long a value")
                raise InputError(f"{where}: not JSON ({cause}). Put one JSON object on each line.") from None


def load_yaml(text: str, name: str) -> Any:
    """YAML, refused if aliases would expand it past the limits or if a mapping repeats a key."""
    try:
        _check_size(text, name)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{name}{line}: not valid YAML ({error.problem}). Fix that line.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{name}: not valid YAML ({error}).") from None


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f'"{key.value}" is given twice', key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _convert_only(tag: str, pattern: str) -> None:
    """YAML 1.1 would read the id 00123 as 83, the time 10:30 as 630, and the country NO as false."""
    name = f"tag:yaml.org,2002:{tag}"
    convert = _Loader.yaml_constructors[name]
    _Loader.add_constructor(
        name, lambda loader, node: convert(loader, node) if re.fullmatch(pattern, node.value) else node.value
    )


_convert_only("int", r"-?(0|[1-9]\d*)")
_convert_only("float", r"-?(0|[1-9]\d*)?\.\d*([eE][-+]\d+)?")
_convert_only("bool", "(?i)true|false")
_convert_only("timestamp", "")


def _check_size(text: str, name: str) -> None:
    """Count values as if aliases were expanded, without building anything."""
    total = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            sizes[event.anchor] = MAX_VALUES  # An alias inside its own anchor never ends.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = total - start
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > MAX_DEPTH:
            raise InputError(f"{name}: nested deeper than the limit of {MAX_DEPTH} levels. Flatten it.")
        if total > MAX_VALUES:
            raise InputError(
                f"{name}: expands past the limit of {MAX_VALUES:,} values. Use fewer YAML aliases."
            )
