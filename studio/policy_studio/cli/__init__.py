"""The command line: presentation only. A command imports its workflow when it runs, so --help is quick."""

import gc
import os
from contextlib import suppress
from typing import Annotated

import typer

from policy_studio.cli import (
    audit,
    compare,
    demo,
    doctor,
    gate,
    inspect,
    judging,
    labels,
    output,
    report,
    runs,
    sets,
    team,
    trend,
    ui,
)
from policy_studio.cli.command import Exit, add, group

app = group("Test a support agent against its written policy, with simulated users.")
sets_app = group("Make and read simulation sets.")
runs_app = group("Read, resume and import runs.")
labels_app = group("Have people judge whether the simulated user is realistic.")

# In the order of the work, which is the order that --help shows.
add(app, "demo", demo.demo)
add(app, "init", demo.init)
add(app, "doctor", doctor.doctor)
add(app, "inspect", inspect.inspect)
app.add_typer(sets_app, name="sets")
add(sets_app, "create", sets.create)
add(sets_app, "import", sets.import_)
add(sets_app, "revise", sets.revise)
add(sets_app, "export", sets.export)
add(sets_app, "show", sets.show)
add(sets_app, "list", sets.list_)
add(sets_app, "resume", sets.resume)
add(app, "run", runs.run)
app.add_typer(runs_app, name="runs")
add(runs_app, "show", runs.show)
add(runs_app, "list", runs.list_)
add(runs_app, "resume", runs.resume)
add(runs_app, "cancel", runs.cancel)
add(runs_app, "tag", runs.tag)
add(runs_app, "replay", runs.replay)
add(runs_app, "export", runs.export)
add(runs_app, "import", judging.import_)
add(runs_app, "template", judging.template)
add(runs_app, "details", judging.details)
add(runs_app, "judge", judging.judge)
add(runs_app, "overrule", judging.overrule)
add(runs_app, "scenario", audit.scenario)
add(app, "audit", audit.audit)
add(app, "compare", compare.compare)
add(app, "trend", trend.trend)
app.add_typer(labels_app, name="labels")
add(labels_app, "export", labels.export)
add(labels_app, "import", labels.import_)
add(app, "simulated-users", labels.simulated_users)
add(app, "gate", gate.gate)
add(app, "report", report.report)
add(app, "ui", ui.ui)
add(app, "worker", team.worker)
add(app, "copy", team.copy)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("policy-studio"))
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Each full collection walks all of LangGraph and SQLAlchemy, and stalls every conversation.
    gc.set_threshold(200_000, 20, 100)
    try:
        app(prog_name="policy-studio")
    except (OSError, SystemExit) as error:
        # Typer and Rich exit 1 on a closed pipe, and so does a crash. That code means that the gate failed.
        cause = error if isinstance(error, OSError) else error.__context__
        if isinstance(error, SystemExit) and (error.code != 1 or not isinstance(cause, OSError)):
            raise
        with suppress(OSError):
            output.note(f"The output could not be written: {cause}.")
        os._exit(Exit.BAD_INPUT)  # A normal exit would try to write it again.
