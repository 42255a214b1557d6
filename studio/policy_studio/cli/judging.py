"""`runs import`, `runs template`, `runs details`, `runs judge` and `runs overrule`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from policy_studio.cli.command import Encoding, Exit, Invocation, Result
from policy_studio.cli.runs import Audit, Concurrency, RunId, Tags
from policy_studio.evidence.wording import counted

if TYPE_CHECKING:
    from policy_studio.logs.files import Log

JudgeModel = Annotated[str | None, typer.Option("--judge-model", help="The judge's model, by name.")]


def import_(
    invocation: Invocation,
    file: Annotated[Path, typer.Argument(help="Logged chats or traces, or a folder from `runs export`.")],
    set_id: Annotated[
        str | None, typer.Option("--set", metavar="SET", help="Score against this set.")
    ] = None,
    version: Annotated[str, typer.Option("--app-version", help="A name for the logged agent.")] = "imported",
    judge_model: JudgeModel = None,
    concurrency: Concurrency = None,
    tags: Tags = None,
    encoding: Encoding = "utf-8",
) -> Result:
    """Store logged conversations as a run, and score them if they belong to a set."""
    from policy_generator.base.errors import InputError
    from policy_studio.workflows.git.run_folder import import_run
    from policy_studio.workflows.runs.imports import import_log
    from policy_studio.workflows.runs.tags import parse_tags, tag_run

    wanted = parse_tags(tags or ())
    if file.is_dir():
        if set_id or judge_model:
            raise InputError(
                "An exported run brings its own set and verdicts. Leave out --set and --judge-model."
            )
        restored = import_run(invocation.studio, file, encoding)
        tag_run(invocation.studio, restored.run_id, wanted)
        for warning in restored.warnings:
            invocation.note(warning)
        return _shown(invocation, restored.run_id, judge=False)
    done = import_log(
        invocation.studio,
        _read(file, encoding),
        set_id,
        version=version,
        judge_model=judge_model,
        progress=invocation.progress,
    )
    tag_run(invocation.studio, done.run_id, wanted)
    if not done.new:
        invocation.note(f"These conversations are already stored, as {done.run_id}.")
    if set_id is None:
        invocation.note("With no --set the chats are stored but not scored.")
    return _shown(invocation, done.run_id, judge=done.needs_judging, concurrency=concurrency)


def template(
    invocation: Invocation,
    run_id: RunId,
    out: Annotated[Path, typer.Option(help="The JSON Lines file to write.")],
) -> Result:
    """Write a details file to fill in with the tool calls that a run awaits."""
    from policy_studio.workflows.reports.files import write_text
    from policy_studio.workflows.runs.details import template

    run_id = invocation.run_id(run_id)
    text = template(invocation.studio, run_id)
    write_text(out, text)
    count = text.count("\n")
    told = f'Wrote {counted(count, "conversation")} to {out}. Fill in "tool_calls" on each line.'
    then = f"Then upload it with: policy-studio runs details {run_id} {out}"
    return Result({"id": run_id, "out": out, "conversations": count}, [told, then])


def details(
    invocation: Invocation,
    run_id: RunId,
    file: Annotated[Path, typer.Argument(help="The calls. `runs template` writes a file to fill in.")],
    encoding: Encoding = "utf-8",
) -> Result:
    """Upload the tool calls of a version with `tool_calls: uploaded`, and score them."""
    from policy_studio.workflows.project.lookup import run_entry
    from policy_studio.workflows.runs.details import upload

    studio, run_id = invocation.studio, invocation.run_id(run_id)
    if not upload(studio, run_id, _read(file, encoding)):
        invocation.note("These calls are already stored.")
    return _shown(invocation, run_id, judge="judging" in run_entry(studio, run_id).by_status)


def judge(
    invocation: Invocation,
    run_id: RunId,
    judge_model: JudgeModel = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Ask again what the model already answered.")
    ] = False,
    concurrency: Concurrency = None,
    audit: Audit = None,
) -> Result:
    """Judge a run's transcripts again, as a new run. Nothing is replayed."""
    from policy_studio.workflows.runs.rejudge import copy_for_judging

    copy_id = copy_for_judging(
        invocation.studio, invocation.run_id(run_id), judge_model, fresh=fresh, audit=audit
    )
    return _shown(invocation, copy_id, judge=True, concurrency=concurrency)


def overrule(
    invocation: Invocation,
    run_id: RunId,
    scenario: Annotated[str, typer.Argument(help="The conversation's scenario, such as S-01.")],
    item: Annotated[str, typer.Argument(help="The item, such as B1.")],
    met: Annotated[bool, typer.Option("--met/--not-met", help="Your answer. Met is the good outcome.")],
    reason: Annotated[str, typer.Option(help="Why.")],
    by: Annotated[str, typer.Option(help="Your name.")],
    replicate: Annotated[int, typer.Option(min=0, help="Which of the scenario's conversations.")] = 0,
) -> Result:
    """Overrule one verdict, or confirm it. Both answers stay on record."""
    from policy_studio.cli.views.run import run_result
    from policy_studio.workflows.runs.overrule import overrule

    run_id = invocation.run_id(run_id)
    overrule(invocation.studio, run_id, (scenario, replicate), item, met=met, by=by, reason=reason)
    shown = run_result(invocation, run_id, scenarios=[scenario])
    return Result(shown.document, shown.text)


def _read(file: Path, encoding: str) -> "Log":
    from policy_studio.logs.files import Log

    return Log.at(file, encoding)


def _shown(invocation: Invocation, run_id: str, *, judge: bool, concurrency: int | None = None) -> Result:
    from policy_studio.cli.views.run import run_result
    from policy_studio.workflows.runs.rejudge import judge_stored

    if judge:
        invocation.note(f"Judging {run_id}. Ctrl-C stops it and keeps what is finished.")
        try:
            judge_stored(invocation.studio, run_id, invocation.progress, concurrency)
        except KeyboardInterrupt:
            shown = run_result(invocation, run_id)
            return Result(shown.document, shown.text, Exit.INTERRUPTED)
    return run_result(invocation, run_id)
