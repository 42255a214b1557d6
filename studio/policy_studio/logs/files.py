"""A log's JSON values, read one at a time so that a large log takes little memory."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, Self, TextIO

import ijson

from policy_generator.base.documents import DEFAULT_ENCODING, MAX_DEPTH, MB, decode, read_bytes, undecodable
from policy_generator.base.errors import InputError

MAX_LOG_MB = 200
"""For a log that is held in memory: an upload or a pipe."""
MAX_FILE_MB = 2000
MAX_LINE_MB = 50
"""Or for one entry of a document."""

OTLP_LISTS = (
    "resourceSpans",
    "resource_spans",
    "batches",
    "scopeSpans",
    "scope_spans",
    "instrumentationLibrarySpans",
    "spans",
    "resourceLogs",
    "scopeLogs",
    "logRecords",
)
LISTS = (*OTLP_LISTS, "data", "traces", "conversations")
"""The keys under which an export keeps its list of records."""

FORMATS = (
    "We read messages in the form of OpenAI (Chat Completions or Responses), Anthropic, LangChain or the "
    "Vercel AI SDK, and traces from OpenTelemetry GenAI, OpenInference or Langfuse."
)

_HALF_PAIR = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
_CHUNK = 64 * 1024
_Events = Iterator[tuple[str, Any]]


@dataclass(frozen=True)
class Log:
    """A file's bytes or its path, and the name that messages call it by."""

    name: str
    data: bytes | Path
    encoding: str = DEFAULT_ENCODING

    @classmethod
    def at(cls, path: Path, encoding: str = DEFAULT_ENCODING) -> Self:
        """A log is read more than once, so what comes through a pipe is kept."""
        return cls(str(path), path if path.is_file() else read_bytes(path, MAX_LOG_MB), encoding)

    def lines(self) -> Iterator[tuple[str, Any]]:
        """The place and value of each line of JSON Lines, or of each entry of one JSON document."""
        with self._text() as text:
            read = self._lines if _is_json_lines(text) else self._entries
        with self._text() as text:
            yield from read(text)

    def _lines(self, text: TextIO) -> Iterator[tuple[str, Any]]:
        for number, line in enumerate(iter(partial(text.readline, MAX_LINE_MB * MB + 1), ""), 1):
            where = f"{self.name}, line {number}"
            if len(line) > MAX_LINE_MB * MB:
                raise InputError(f"{where}: longer than the limit of {MAX_LINE_MB} MB. Shorten it.")
            if (line := line.removeprefix("\ufeff")).strip():
                try:
                    yield where, json.loads(line)
                except (ValueError, RecursionError) as error:
                    decode(line.encode(errors="replace"), self.name)  # A binary file has its own message.
                    cause = getattr(error, "msg", "too deep or too long a value")
                    raise InputError(
                        f"{where}: not JSON ({cause}). Put one JSON object on each line."
                        + (f" {FORMATS}" if number == 1 else "")
                    ) from None

    def _entries(self, text: TextIO) -> Iterator[tuple[str, Any]]:
        number, size = 1, 0

        def chunks() -> Iterator[bytes]:
            nonlocal size
            for chunk in _chunks(text):
                if (size := size + len(chunk)) > MAX_LINE_MB * MB:
                    raise InputError(
                        f"{self.name}, entry {number}: longer than the limit of {MAX_LINE_MB} MB. Shorten it."
                    )
                yield chunk

        events = ijson.basic_parse(ijson.from_iter(chunks()), multiple_values=True)
        try:
            for event in events:
                for entry in _records(event, events, LISTS, 0):
                    yield f"{self.name}, entry {number}", entry
                    number, size = number + 1, 0
        except (UnicodeError, InputError):
            raise
        except (ijson.JSONError, ValueError, ArithmeticError) as error:
            cause = " ".join(str(error).partition("\n")[0].split())[:100].rstrip(".")
            raise InputError(
                f"{self.name}, near entry {number}: not valid JSON ({cause}). "
                "Check that the file is whole, and has no NaN, comment or extra comma."
            ) from None

    @contextmanager
    def _text(self) -> Iterator[TextIO]:
        try:
            with closing(
                self.data.open("rb") if isinstance(self.data, Path) else io.BytesIO(self.data)
            ) as raw:
                limit = MAX_FILE_MB if isinstance(self.data, Path) else MAX_LOG_MB
                if raw.seek(0, io.SEEK_END) > limit * MB:
                    raise InputError(
                        f"{self.name}: larger than the limit of {limit:,} MB. Split it into smaller files."
                    )
                raw.seek(0)
                yield io.TextIOWrapper(raw, self.encoding)
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror}. Check the path.") from None
        except (UnicodeError, LookupError) as error:
            raise undecodable(self.name, self.encoding, error) from None


def _is_json_lines(text: TextIO) -> bool:
    """Otherwise it is one document, or several indented ones in a row."""
    lines = (line.removeprefix("\ufeff") for line in iter(partial(text.readline, MB), ""))
    filled = filter(str.strip, lines)
    opening, second = next(filled, "").strip(), next(filled, "")
    if not opening.startswith(("{", "[")) or "\0" in opening:
        return True
    try:
        return isinstance(json.loads(opening), dict) or bool(second)
    except (ValueError, RecursionError):
        return opening[0] == "{" and opening != "{" and second.startswith("{") and len(opening) < MB - 1


def _chunks(text: TextIO) -> Iterator[bytes]:
    """Without the escaped halves of emoji that cutting a string leaves, which ijson cannot read."""
    while chunk := text.read(_CHUNK):
        parts = [chunk]
        while "\\" in parts[-1][-12:] and len(parts) < _CHUNK:  # Never cut inside an escape.
            parts.append(text.read(64))
        whole = _HALF_PAIR.sub(lambda found: found[1] or "\ufffd", "".join(parts))
        yield whole.lstrip("\ufeff").encode(errors="replace")


def _records(event: tuple[str, Any], events: _Events, lists: tuple[str, ...], depth: int) -> Iterator[Any]:
    """The entries of a list, or of the list inside an export's wrapping. Anything else is one entry."""
    if depth > MAX_DEPTH:
        raise ValueError(f"nested deeper than {MAX_DEPTH} levels")
    if event[0] == "start_array" and not depth:
        yield from _each_record(events, (), depth)
    elif event[0] == "start_map":
        fields: dict[str, Any] = {}
        wraps = False
        while (key := next(events))[0] != "end_map":
            start = next(events)
            if key[1] in lists and start[0] == "start_array" and "messages" not in fields:
                wraps = True
                yield from _each_record(events, OTLP_LISTS if key[1] in OTLP_LISTS else (), depth)
            else:
                fields[key[1]] = _value(start, events, depth + 1)
        if not wraps or "messages" in fields:
            yield fields
    else:
        yield _value(event, events, depth)


def _each_record(events: _Events, lists: tuple[str, ...], depth: int) -> Iterator[Any]:
    while (event := next(events))[0] != "end_array":
        yield from _records(event, events, lists, depth + 1)


def _value(event: tuple[str, Any], events: _Events, depth: int) -> Any:
    """Built here because ijson's own builder has no limit on depth, and needs its square in memory."""
    kind, value = event
    if depth > MAX_DEPTH:
        raise ValueError(f"nested deeper than {MAX_DEPTH} levels")
    if kind == "start_map":
        value = {}
        while (key := next(events))[0] != "end_map":
            value[key[1]] = _value(next(events), events, depth + 1)
    elif kind == "start_array":
        value = []
        while (event := next(events))[0] != "end_array":
            value.append(_value(event, events, depth + 1))
    return float(value) if isinstance(value, Decimal) else value
