"""Everything that reaches the terminal passes through here, and stays text: no markup, no escapes."""

import json
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.progress import Progress, TaskID
    from rich.table import Table
    from rich.text import Text

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PIPE_WIDTH = 160
_SECONDS_BETWEEN_LINES = 5


def note(text: str) -> None:
    print(_CONTROLS.sub("", text), file=sys.stderr, flush=True)


def styled(text: str, style: str) -> "Text":
    from rich.text import Text

    return Text(text, style)


def table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> "Table":
    from rich.table import Column, Table
    from rich.text import Text

    made = Table(*(Column(header, overflow="fold") for header in headers), box=None, pad_edge=False)
    for row in rows:
        made.add_row(*(cell if isinstance(cell, Text) else "" if cell is None else str(cell) for cell in row))
    return made


def print_text(parts: "Iterable[RenderableType]", file: TextIO) -> None:
    from rich.segment import Segments
    from rich.text import Text

    console = _console(file)
    for part in parts:
        if isinstance(part, str):
            file.write(_CONTROLS.sub("", part) + "\n")
            continue
        # Prose is left for the terminal to wrap, so that it can be searched and copied whole.
        segments = part.render(console, end="\n") if isinstance(part, Text) else console.render(part)
        console.print(Segments([s._replace(text=_CONTROLS.sub("", s.text)) for s in segments]), crop=False)
    file.flush()


def print_json(document: Any, file: TextIO) -> None:
    """If the last value of a dict is an iterator, it is written as a list without ever being in memory."""
    key = next(reversed(document), None) if isinstance(document, dict) else None
    if key and isinstance(document[key], Iterator):
        opening, _, closing = _json(document | {key: []}).rpartition("[]")
        file.write(f"{opening}[")
        for position, value in enumerate(document[key]):
            file.write(("," if position else "") + f"\n{_json(value)}".replace("\n", "\n    "))
        print(f"\n  ]{closing}", file=file, flush=True)
    else:
        print(_json(document), file=file, flush=True)


def _json(value: Any) -> str:
    from pydantic_core import PydanticSerializationError, to_json, to_jsonable_python

    try:
        return escape_json(to_json(value, indent=2, inf_nan_mode="null").decode())
    except PydanticSerializationError:  # A lone surrogate.
        return json.dumps(value, indent=2, default=to_jsonable_python)


def escape_json(text: str) -> str:
    """The same JSON, with nothing left in it that a terminal would obey."""
    return _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


class ProgressDisplay:
    """Call it with (stage, done, total). A terminal gets bars, and a log gets a line now and then."""

    def __init__(self) -> None:
        self._bars: Progress | None = None
        self._tasks: dict[str, TaskID] = {}
        self._lines: dict[str, tuple[float, int]] = {}

    def __call__(self, stage: str, done: int, total: int) -> None:
        if self._bars or sys.stderr.isatty():
            self._draw(_CONTROLS.sub("", stage), done, total)
            return
        when, shown = self._lines.get(stage, (-_SECONDS_BETWEEN_LINES, -1))
        if done != shown and (done == total or time.monotonic() - when >= _SECONDS_BETWEEN_LINES):
            self._lines[stage] = time.monotonic(), done
            note(f"{stage}: {done} of {total}")

    def close(self) -> None:
        """Clear the bars. The next call starts afresh."""
        if self._bars:
            self._bars.stop()
        self._bars, self._tasks, self._lines = None, {}, {}

    def _draw(self, stage: str, done: int, total: int) -> None:
        from rich import progress

        if not self._bars:
            self._bars = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
                console=_console(sys.stderr),
                transient=True,
                refresh_per_second=4,
            )
            self._bars.start()
        if stage not in self._tasks:
            self._tasks[stage] = self._bars.add_task(stage)
        self._bars.update(self._tasks[stage], completed=done, total=total)


def _console(file: TextIO) -> "Console":
    from rich.console import Console

    width = None if file.isatty() else _PIPE_WIDTH
    return Console(file=file, width=width, markup=False, emoji=False, highlight=False)
