"""`worker` and `copy`."""

from contextlib import suppress
from typing import Annotated

import typer

from policy_studio.cli.command import Invocation, Result
from policy_studio.evidence.wording import counted


def worker(
    invocation: Invocation,
    concurrency: Annotated[int, typer.Option(min=1, help="Conversations at once.")] = 16,
) -> Result:
    """Play the conversations of `run --workers`, until Ctrl-C."""
    from policy_studio.workflows.jobs.worker import Worker

    serving = Worker(invocation.studio, concurrency, invocation.note)
    with suppress(KeyboardInterrupt):
        serving.serve()
    return Result(
        {"conversations": serving.conversations},
        [f"Finished {counted(serving.conversations, 'conversation')}."],
    )


def copy(
    invocation: Invocation,
    target: Annotated[str | None, typer.Argument(help="A new file, or an empty database's URL.")] = None,
    source: Annotated[str | None, typer.Option("--from", help="A file or URL to copy from.")] = None,
) -> Result:
    """Archive a studio, restore it, or move it to PostgreSQL.

    The end that is left out is this studio.
    """
    from policy_studio.workflows.project.copying import copy_studio

    copied = copy_studio(invocation.studio, target, source)
    return Result(
        copied, [f"Copied {copied.sets} sets and {copied.runs} runs from {copied.source} to {copied.target}."]
    )
