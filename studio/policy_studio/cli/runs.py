"""`run` and `runs ...`."""

import gc
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any

import typer

from policy_studio.cli.command import Exit, Invocation, Result
from policy_studio.cli.output import table
from policy_studio.cli.sets import SetId

if TYPE_CHECKING:
    from rich.console import RenderableType

    from policy_studio.workflows.jobs.dispatch import Workers
    from policy_studio.workflows.runs.plan import RunRequest

RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, such as run-1.")]
Version = Annotated[str | None, typer.Option("--app-version", help="A version of the agent, by name.")]
Concurrency = Annotated[
    int | None,
    typer.Option("--concurrency", min=1, help="Conversations at once: 8, or 1 on the local model."),
]
Audit = Annotated[
    bool | None,
    typer.Option("--audit/--no-audit", help="Judge against the whole policy too.", show_default=False),
]
OnWorkers = Annotated[bool, typer.Option("--workers", help="Have `policy-studio worker` processes play it.")]


def _ids(name: str, help: str) -> Any:
    return typer.Option(name, metavar="ID", help=f"{help} Repeat it, or separate ids with commas.")


def run(
    invocation: Invocation,
    set_id: SetId,
    version: Version = None,
    user_model: Annotated[str | None, typer.Option(help="The simulated user's model, by name.")] = None,
    judge_model: Annotated[str | None, typer.Option(help="The judge's model, by name.")] = None,
    replicates: Annotated[int | None, typer.Option(help="Conversations for each scenario.")] = None,
    concurrency: Concurrency = None,
    scenarios: Annotated[list[str] | None, _ids("--scenario", "Only this scenario.")] = None,
    rules: Annotated[list[str] | None, _ids("--rule", "Only scenarios that cite this rule.")] = None,
    failed_in: Annotated[
        str | None, typer.Option(metavar="RUN", help="Only scenarios that failed there.")
    ] = None,
    exclude: Annotated[list[str] | None, _ids("--exclude", "Leave this scenario out.")] = None,
    workers: OnWorkers = False,
    audit: Audit = None,
) -> Result:
    """Play a set against a version of the agent, and judge each conversation."""
    from policy_generator.base.errors import validated
    from policy_studio.workflows.runs.plan import RunRequest

    asked = {
        "version": version,
        "user_model": user_model,
        "judge_model": judge_model,
        "replicates": replicates,
        "concurrency": concurrency,
        "scenarios": split_ids(scenarios),
        "rules": split_ids(rules),
        "failed_in": failed_in,
        "exclude": split_ids(exclude),
        "audit": audit,
    }
    return _start(invocation, set_id, validated(RunRequest, asked, "The run"), workers)


def replay(
    invocation: Invocation,
    run_id: RunId,
    scenario: Annotated[str, typer.Argument(help="The conversation's scenario, such as S-01.")],
    turn: Annotated[int, typer.Option(min=1, help="The user's messages up to this one are said again.")] = 1,
    replicate: Annotated[int, typer.Option(min=0, help="Which of the scenario's conversations.")] = 0,
    version: Version = None,
) -> Result:
    """Play one conversation again, against any version, with the same words up to a turn."""
    from policy_studio.workflows.runs.plan import Replay, plan_replay

    asked = Replay(run_id=run_id, scenario_id=scenario, replicate=replicate, turn=turn)
    return _start(invocation, *plan_replay(invocation.studio, asked, version))


def resume(
    invocation: Invocation, run_id: RunId, concurrency: Concurrency = None, workers: OnWorkers = False
) -> Result:
    """Finish a run that was stopped, and run its errors again."""
    from policy_studio.workflows.runs.start import resume_run

    def work(on_stored: Callable[[str], None]) -> None:
        on_stored(run_id)
        resume_run(
            invocation.studio, run_id, invocation.progress, concurrency, workers=_workers(invocation, workers)
        )

    return attend(invocation, work)


def cancel(invocation: Invocation, run_id: RunId) -> Result:
    """Stop a run, wherever it is being played. What is finished is kept."""
    runs = invocation.studio.store.runs
    running = runs.entry(run_id).status == "running"
    runs.cancel(run_id)
    text = f"{run_id} is stopping." if running else f"{run_id} is not running."
    return Result({"id": run_id, "cancelled": running}, [text])


def show(
    invocation: Invocation,
    run_id: RunId,
    scenarios: Annotated[list[str] | None, _ids("--scenario", "Show this scenario's transcripts.")] = None,
    transcripts: Annotated[bool, typer.Option("--transcripts", help="Show every transcript.")] = False,
) -> Result:
    """Show a run's results, and why each conversation failed."""
    from policy_studio.cli.views.run import run_result

    shown = run_result(invocation, run_id, scenarios=split_ids(scenarios), transcripts=transcripts)
    return Result(shown.document, shown.text)


def list_(
    invocation: Invocation,
    set_id: Annotated[
        str | None, typer.Option("--set", metavar="SET", help="Only the runs of this set.")
    ] = None,
) -> Result:
    """List the application's runs, newest first."""
    studio = invocation.studio
    if set_id:
        studio.store.sets.get(set_id, scenarios=False)
    entries = studio.store.runs.entries(None if set_id else studio.application, set_id)
    invocation.note_other_applications()

    def text() -> "Iterator[RenderableType]":
        headers = ("Run", "Set", "Version", "Status", "Passed", "Failed", "Error", "Pending", "Created")
        rows = [
            (e.id, e.set_id, e.agent.name, e.status, *e.counts.values(), f"{e.created_at.astimezone():%F %R}")
            for e in entries
        ]
        yield table(headers, rows) if rows else "No runs yet. Start one with `policy-studio run SET`."

    keys = ("id", "application", "set_id", "status", "stopped_because", "created_at", "counts")
    return Result(
        [{key: getattr(e, key) for key in keys} | {"version": e.agent.name} for e in entries], text()
    )


def split_ids(values: list[str] | None) -> tuple[str, ...]:
    return tuple(id.strip() for value in values or () for id in value.split(","))


def _workers(invocation: Invocation, wanted: bool) -> "Workers | None":
    from policy_studio.workflows.jobs.dispatch import Workers

    return Workers(invocation.note) if wanted else None


def _start(invocation: Invocation, set_id: str, request: "RunRequest", workers: bool = False) -> Result:
    if not workers:
        _load_for_good("policy_studio.workflows.runs.start", "policy_studio.runner.user.graph")
    from policy_studio.workflows.runs.start import start_run

    start = partial(start_run, workers=_workers(invocation, workers))
    return attend(invocation, partial(start, invocation.studio, set_id, request, invocation.progress))


def _load_for_good(*modules: str) -> None:
    """The garbage collector would spend a second on these. The user's code is loaded later, and collected."""
    gc.disable()
    try:
        for module in modules:
            import_module(module)
        gc.freeze()
    finally:
        gc.enable()


def attend(invocation: Invocation, work: Callable[[Callable[[str], None]], object]) -> Result:
    """Show the run that `work` names, also when Ctrl-C cuts it short."""
    from policy_studio.cli.views.run import run_result

    named: list[str] = []

    def on_stored(run_id: str) -> None:
        named.append(run_id)
        invocation.note(f"Working on {run_id}. Ctrl-C stops it and keeps what is finished.")

    try:
        work(on_stored)
    except KeyboardInterrupt:
        if not named:
            raise
        shown = run_result(invocation, named[0])
        return Result(shown.document, shown.text, Exit.INTERRUPTED)
    return run_result(invocation, named[0])
