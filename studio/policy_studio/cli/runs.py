"""`run` and `runs ...`."""

import gc
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from policy_studio.cli.command import Exit, Invocation, MaxCost, Result, split_ids
from policy_studio.cli.output import table
from policy_studio.evidence.wording import counted

if TYPE_CHECKING:
    from rich.console import RenderableType

    from policy_studio.workflows.jobs.dispatch import Workers
    from policy_studio.workflows.runs.estimate import RunEstimate
    from policy_studio.workflows.runs.plan import RunRequest

RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, such as run-1, or a tag: KEY=VALUE.")]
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
Tags = Annotated[list[str] | None, typer.Option("--tag", metavar="KEY=VALUE", help="A tag. Repeatable.")]


def _ids(name: str, help: str) -> Any:
    return typer.Option(name, metavar="ID", help=f"{help} Repeat it, or separate ids with commas.")


def run(
    invocation: Invocation,
    set_id: Annotated[str, typer.Argument(metavar="SET", help="A set's id, or its exported folder.")],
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
    tags: Tags = None,
    max_cost: MaxCost = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Only say what it is likely to spend.")
    ] = False,
) -> Result:
    """Play a set against a version of the agent, and judge each conversation."""
    from policy_generator.base.errors import validated
    from policy_studio.workflows.git.set_folder import set_named
    from policy_studio.workflows.runs.estimate import estimate_run
    from policy_studio.workflows.runs.plan import RunRequest
    from policy_studio.workflows.runs.tags import parse_tags

    asked = {
        "version": version,
        "user_model": user_model,
        "judge_model": judge_model,
        "replicates": replicates,
        "concurrency": concurrency,
        "scenarios": split_ids(scenarios),
        "rules": split_ids(rules),
        "failed_in": failed_in and invocation.run_id(failed_in),
        "tags": parse_tags(tags or ()),
        "max_cost": max_cost,
        "exclude": split_ids(exclude),
        "audit": audit,
    }
    request = validated(RunRequest, asked, "The run")
    set_id = set_named(invocation.studio, set_id)
    expected = estimate_run(invocation.studio, set_id, request)
    if estimate:
        return Result(expected, [_estimated(expected)])
    invocation.note(_estimated(expected))
    return _start(invocation, set_id, request, workers)


def _estimated(expected: "RunEstimate") -> str:
    from policy_studio.cli.views.simulation_set import spending

    basis = f"Going by {expected.based_on}" if expected.based_on else "As a rough guess"
    return f"{basis}, {counted(expected.conversations, 'conversation')} will take {spending(expected.usage)}."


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

    asked = Replay(run_id=invocation.run_id(run_id), scenario_id=scenario, replicate=replicate, turn=turn)
    return _start(invocation, *plan_replay(invocation.studio, asked, version))


def resume(
    invocation: Invocation,
    run_id: RunId,
    concurrency: Concurrency = None,
    workers: OnWorkers = False,
    max_cost: MaxCost = None,
) -> Result:
    """Finish a run that was stopped, and run its errors again."""
    from policy_studio.workflows.runs.start import resume_run

    run_id = invocation.run_id(run_id)

    def work(on_stored: Callable[[str], None]) -> None:
        on_stored(run_id)
        resume_run(
            invocation.studio,
            run_id,
            invocation.progress,
            concurrency,
            workers=_workers(invocation, workers),
            max_cost=max_cost,
        )

    return attend(invocation, work)


def cancel(invocation: Invocation, run_id: RunId) -> Result:
    """Stop a run, wherever it is being played. What is finished is kept."""
    from policy_studio.workflows.project.lookup import cancel_run, run_entry

    run_id = invocation.run_id(run_id)
    running = run_entry(invocation.studio, run_id).status == "running"
    cancel_run(invocation.studio, run_id)
    text = f"{run_id} is stopping." if running else f"{run_id} is not running."
    return Result({"id": run_id, "cancelled": running}, [text])


def tag(
    invocation: Invocation,
    run_id: RunId,
    tags: Annotated[list[str], typer.Argument(metavar="KEY=VALUE...", help="The tags to add.")],
) -> Result:
    """Tag a run, so that it can be named by that, as after a release."""
    from policy_studio.workflows.runs.tags import parse_tags, tag_run

    tagged = tag_run(invocation.studio, invocation.run_id(run_id), parse_tags(tags))
    told = f"{tagged.id} has the tags {tags_text(tagged.provenance.tags)}."
    return Result({"id": tagged.id, "tags": tagged.provenance.tags}, [told])


def export(
    invocation: Invocation,
    run_id: RunId,
    folder: Annotated[Path, typer.Option(help="The folder to write.")],
) -> Result:
    """Write a finished run with its set and realism labels, as a baseline to keep in git."""
    from policy_studio.workflows.git.run_folder import export_run

    run_id = invocation.run_id(run_id)
    labels = export_run(invocation.studio, run_id, folder)
    told = f"Wrote {run_id}, its set and {labels} realism labels to {folder}."
    return Result({"id": run_id, "folder": folder, "labels": labels}, [told])


def tags_text(tags: dict[str, str]) -> str:
    return " ".join(map("=".join, tags.items()))


def show(
    invocation: Invocation,
    run_id: RunId,
    scenarios: Annotated[list[str] | None, _ids("--scenario", "Show this scenario's transcripts.")] = None,
    transcripts: Annotated[bool, typer.Option("--transcripts", help="Show every transcript.")] = False,
) -> Result:
    """Show a run's results, and why each conversation failed."""
    from policy_studio.cli.views.run import run_result

    shown = run_result(
        invocation, invocation.run_id(run_id), scenarios=split_ids(scenarios), transcripts=transcripts
    )
    return Result(shown.document, shown.text)


def list_(
    invocation: Invocation,
    set_id: Annotated[
        str | None, typer.Option("--set", metavar="SET", help="Only the runs of this set.")
    ] = None,
    tags: Tags = None,
) -> Result:
    """List the application's runs, newest first."""
    from policy_studio.workflows.project.lookup import find_set, list_runs
    from policy_studio.workflows.runs.tags import has_tags, parse_tags

    if set_id:
        find_set(invocation.studio, set_id, scenarios=False)
    wanted = parse_tags(tags or ())
    entries = [entry for entry in list_runs(invocation.studio, set_id) if has_tags(entry, wanted)]
    invocation.note_other_applications()

    def text() -> "Iterator[RenderableType]":
        headers = (
            "Run",
            "Set",
            "Version",
            "Status",
            "Passed",
            "Failed",
            "Error",
            "Pending",
            "Created",
            "Tags",
        )
        rows = [
            (
                e.id,
                e.set_id,
                e.agent.name,
                e.status,
                *e.counts.values(),
                f"{e.created_at.astimezone():%F %R}",
                tags_text(e.provenance.tags),
            )
            for e in entries
        ]
        yield table(headers, rows) if rows else "No runs yet. Start one with `policy-studio run SET`."

    keys = ("id", "application", "set_id", "status", "stopped_because", "created_at", "counts")
    return Result(
        [
            {key: getattr(e, key) for key in keys} | {"version": e.agent.name} | dict(e.provenance)
            for e in entries
        ],
        text(),
    )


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
