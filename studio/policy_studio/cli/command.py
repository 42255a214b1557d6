"""What every command shares: its options, its one answer on stdout, and its exit code."""

import gc
import inspect
import os
import sys
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from policy_studio.cli import output
from policy_studio.workflows.jobs.signals import interrupt_when_told_to_stop

if TYPE_CHECKING:
    from rich.console import RenderableType

    from policy_studio.workflows.project.studio import Studio

Encoding = Annotated[str, typer.Option("--encoding", help="The files' encoding, such as utf-16 or cp949.")]
MaxCost = Annotated[
    float | None,
    typer.Option("--max-cost", metavar="AMOUNT", help="Stop before the total spent on models passes this."),
]


class Exit(IntEnum):
    DONE = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    INSUFFICIENT_EVIDENCE = 3
    ERRORS_REMAIN = 5
    BUG = 70
    """Python's own code for a crash is 1, which a script would read as a failed gate."""
    INTERRUPTED = 130


@dataclass(frozen=True)
class Result:
    document: Any
    """Printed with --json. Models, dataclasses and dates may stand in it as they are."""
    text: "Iterable[RenderableType]"
    """Printed otherwise. A string is shown literally, never as markup."""
    code: int = Exit.DONE


class Invocation:
    """The first argument of every command."""

    def __init__(self, json: bool, config: Path | None, app: str | None) -> None:
        self.json = json
        self.config = config
        self.app = app
        self.progress = output.ProgressDisplay()

    @cached_property
    def studio(self) -> "Studio":
        from policy_studio.workflows.project.studio import Studio

        return Studio.open(self.config, self.app)

    def note(self, text: str) -> None:
        """Tell the person something on stderr."""
        output.note(text)

    def run_id(self, name: str) -> str:
        """The run that an id or a tag names."""
        from policy_studio.workflows.runs.tags import run_named

        if (found := run_named(self.studio, name)) != name:
            self.note(f"{name} is {found}.")
        return found

    def note_other_applications(self) -> None:
        """A list shows one application, so say where the rest is."""
        from policy_studio.workflows.project.lookup import other_applications

        if others := other_applications(self.studio):
            self.note(f"This is {self.studio.application}. --app chooses another: {', '.join(others)}.")


def _shared_options(
    json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
    config: Annotated[Path | None, typer.Option(help="The studio.yaml, if it is not in this folder.")] = None,
    app: Annotated[str | None, typer.Option(help="An application other than the file's.")] = None,
) -> None:
    """Only its signature is used."""


def group(help: str) -> typer.Typer:
    return typer.Typer(
        help=help,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def add(parent: typer.Typer, name: str, function: Callable[..., Result]) -> None:
    """Register `function(invocation, ...)`. Its other parameters are Typer's; its docstring is its help."""

    def command(json: bool, config: Path | None, app: str | None, **arguments: Any) -> None:
        interrupt_when_told_to_stop()
        with _reserve_stdout() as stdout:
            code = _answer(function, Invocation(json, config, app), arguments, stdout)
        if not (threads := sys.modules.get("policy_studio.runner.agents.threads")):
            gc.freeze()  # Spares the last collection, which only the user's own code could need.
        elif threads.any_abandoned():
            sys.stderr.flush()
            os._exit(code)  # Python would wait for ever for a hung agent's thread pool.
        raise typer.Exit(code)

    own = list(inspect.signature(function, eval_str=True).parameters.values())[1:]
    shared = inspect.signature(_shared_options).parameters.values()
    parameters = [p.replace(kind=inspect.Parameter.KEYWORD_ONLY) for p in (*own, *shared)]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {p.name: p.annotation for p in parameters}
    parent.command(name, help=inspect.getdoc(function))(command)


def _reserve_stdout() -> TextIO:
    """From here on, whatever the agent, its threads or its child processes print goes to stderr."""
    if not sys.stdout:
        raise OSError("stdout is closed")
    sys.stdout.flush()
    reserved = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return reserved


def _answer(
    function: Callable[..., Result], invocation: Invocation, arguments: dict[str, Any], stdout: TextIO
) -> int:
    try:
        try:
            result = function(invocation, **arguments)
        finally:
            invocation.progress.close()
        if invocation.json:
            output.print_json(result.document, stdout)
        else:
            output.print_text(result.text, stdout)
        return result.code
    except (typer.Exit, typer.BadParameter, BrokenPipeError):
        raise
    except (Exception, KeyboardInterrupt) as error:
        code, message = _failure(error)
        output.note(message)
        if invocation.json:
            output.print_json({"error": message}, stdout)
        return code


def _failure(error: BaseException) -> tuple[Exit, str]:
    from policy_generator.base.errors import InputError
    from policy_generator.llm.model import ModelError

    match error:
        case InputError():
            return Exit.BAD_INPUT, str(error)
        case OSError(strerror=str(cause)):
            return Exit.BAD_INPUT, f"{error.filename}: {cause}." if error.filename else f"{cause}."
        case ModelError():
            return Exit.ERRORS_REMAIN, str(error)
        case KeyboardInterrupt():
            return Exit.INTERRUPTED, "Interrupted."
    traceback.print_exception(error)
    return Exit.BUG, f"This is a bug in Policy Studio: {error!r}"


def split_ids(values: list[str] | None) -> tuple[str, ...]:
    return tuple(id.strip() for value in values or () for id in value.split(","))
