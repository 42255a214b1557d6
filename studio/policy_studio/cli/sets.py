"""`sets ...`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from policy_studio.cli.command import Encoding, Exit, Invocation, MaxCost, Result, split_ids
from policy_studio.cli.output import escape_json, table

if TYPE_CHECKING:
    from rich.console import RenderableType

SetId = Annotated[str, typer.Argument(metavar="SET", help="A set's id, such as set-1.")]
ToolSpec = Annotated[Path | None, typer.Option("--tools", help="The agent's tool spec.")]
Name = Annotated[
    str | None, typer.Option("--name", help="What to call the set. By default, the file's name.")
]


def create(
    invocation: Invocation,
    policy: Annotated[
        list[Path],
        typer.Argument(help="A policy, in one file or several: Markdown, text, Word, PDF or HTML."),
    ],
    tools: ToolSpec = None,
    records: Annotated[Path | None, typer.Option(help="Test records to build the scenarios on.")] = None,
    count: Annotated[
        int | None, typer.Option(help="How many scenarios. By default, enough for every rule.")
    ] = None,
    revises: Annotated[
        str | None, typer.Option(metavar="SET", help="Keep all of this set that the edit does not touch.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="The generator's model, by name.")] = None,
    name: Name = None,
    encoding: Encoding = "utf-8",
    playbook: Annotated[
        Path | None, typer.Option(help="A corrected playbook, to use instead of compiling one.")
    ] = None,
    now: Annotated[
        str | None, typer.Option(metavar="TIME", help="When the scenarios take place, as 2026-03-02T10:00.")
    ] = None,
    max_cost: MaxCost = None,
) -> Result:
    """Turn a policy into rules and scenarios."""
    from policy_generator.inputs.records import MAX_RECORDS_MB
    from policy_generator.playbook.file import MAX_PLAYBOOK_MB
    from policy_studio.cli.views.simulation_set import spending
    from policy_studio.workflows.sets.sources import Source, inspect, read_policies, read_tools

    text, spec = read_policies(policy, encoding), read_tools(tools, encoding)
    rows = Source.read(records, MAX_RECORDS_MB, encoding) if records else None
    tables = Source.read(playbook, MAX_PLAYBOOK_MB, encoding) if playbook else None
    inspect(text, spec)  # A bad file is refused before the database is opened.

    from policy_studio.workflows.sets.create import plan_set, store_plan

    studio = invocation.studio
    plan = plan_set(
        studio,
        text,
        spec,
        rows,
        count=count,
        model=model,
        name=name,
        revises=revises,
        playbook=tables,
        now=now,
        max_cost=max_cost,
    )
    for warning in plan.warnings:
        invocation.note(warning)
    set_id = store_plan(studio, plan)
    invocation.note(f"Generating {set_id} with {plan.model}. Estimate: {spending(plan.estimate)}.")
    return resume(invocation, set_id)


def resume(invocation: Invocation, set_id: SetId, max_cost: MaxCost = None) -> Result:
    """Carry on generating a set, without asking the model anything twice."""
    from policy_studio.cli.views.simulation_set import set_result
    from policy_studio.workflows.sets.create import generate_set

    try:
        made = generate_set(invocation.studio, set_id, invocation.progress, max_cost=max_cost)
    except KeyboardInterrupt:
        return set_result(invocation.studio, set_id, code=Exit.INTERRUPTED)
    if made.error:
        invocation.note(f"{set_id}: {made.error}")
    return set_result(invocation.studio, set_id, code=Exit.ERRORS_REMAIN if made.error else Exit.DONE)


def import_(
    invocation: Invocation,
    file: Annotated[Path, typer.Argument(help="Scenarios in JSON Lines, or a folder from `sets export`.")],
    tools: ToolSpec = None,
    name: Name = None,
    revises: Annotated[
        str | None, typer.Option(metavar="SET", help="Keep this set's policy and rules.")
    ] = None,
    encoding: Encoding = "utf-8",
) -> Result:
    """Make a set from a file of scenarios, or from an exported folder."""
    from policy_studio.cli.views.simulation_set import set_result
    from policy_studio.workflows.sets.imports import import_path

    made = import_path(invocation.studio, file, tools, name=name, revises=revises, encoding=encoding)
    return set_result(invocation.studio, made.id)


def revise(
    invocation: Invocation,
    set_id: SetId,
    put: Annotated[
        Path | None, typer.Option(help="Scenarios that correct those with their ids, or are added.")
    ] = None,
    drop: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Drop this scenario. Repeatable.")
    ] = None,
    encoding: Encoding = "utf-8",
) -> Result:
    """Correct, add or drop scenarios, as a new set that keeps all the rest."""
    from policy_generator.inputs.scenario_file import MAX_SCENARIOS_MB, parse_scenarios
    from policy_studio.cli.views.simulation_set import set_result
    from policy_studio.workflows.sets.revise import revise
    from policy_studio.workflows.sets.sources import Source

    file = Source.read(put, MAX_SCENARIOS_MB, encoding) if put else None
    scenarios = parse_scenarios(file.text, file.name) if file else ()
    return set_result(
        invocation.studio, revise(invocation.studio, set_id, put=scenarios, drop=split_ids(drop)).id
    )


def export(
    invocation: Invocation,
    set_id: SetId,
    out: Annotated[Path | None, typer.Option(help="The file for its scenarios. By default, stdout.")] = None,
    folder: Annotated[Path | None, typer.Option(help="Write the whole set to this folder, for git.")] = None,
    playbook: Annotated[Path | None, typer.Option(help="Write only its playbook, to this file.")] = None,
) -> Result:
    """Write a set's scenarios as JSON Lines, its playbook, or all of it as a folder."""
    from policy_generator.base.errors import InputError
    from policy_generator.inputs.scenario_file import dump_scenarios
    from policy_studio.workflows.git.set_folder import export_set
    from policy_studio.workflows.reports.files import write_text
    from policy_studio.workflows.sets.create import ready_set

    if sum(path is not None for path in (out, folder, playbook)) > 1:
        raise InputError("Give only one of --out, --folder and --playbook.")
    found = ready_set(invocation.studio, set_id)
    if folder:
        export_set(invocation.studio, set_id, folder)
        return Result(
            {"id": set_id, "folder": folder, "digest": found.digest}, [f"Wrote {set_id} to {folder}."]
        )
    if playbook:
        if not found.playbook:
            raise InputError(f"{set_id} has no playbook. Only a strong generator model writes one.")
        write_text(playbook, found.playbook)
        return Result({"id": set_id, "playbook": playbook}, [f"Wrote the playbook to {playbook}."])
    lines = escape_json(dump_scenarios(found.scenarios))
    if out:
        write_text(out, lines)
    text = f"Wrote {len(found.scenarios)} scenarios to {out}." if out else lines.removesuffix("\n")
    return Result({"id": set_id, "out": out, "scenarios": found.scenarios}, [text])


def show(
    invocation: Invocation,
    set_id: SetId,
    scenario: Annotated[list[str] | None, typer.Option(help="Show this scenario in full.")] = None,
) -> Result:
    """Show a set's rules, scenarios, coverage and remarks."""
    from policy_studio.cli.views.simulation_set import set_result

    return set_result(invocation.studio, set_id, scenarios=scenario or ())


def list_(invocation: Invocation) -> Result:
    """List the application's sets, newest first."""
    from policy_studio.workflows.project.lookup import list_sets

    entries = list_sets(invocation.studio)
    invocation.note_other_applications()

    def text() -> "Iterator[RenderableType]":
        rows = [
            (e.id, e.name, e.status, e.scenarios, e.revises, f"{e.created_at.astimezone():%F %R}")
            for e in entries
        ]
        headers = ("Set", "Name", "Status", "Scenarios", "Revises", "Created")
        yield (
            table(headers, rows) if rows else "No sets yet. Make one with `policy-studio sets create POLICY`."
        )

    return Result(entries, text())
