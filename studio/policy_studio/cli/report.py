"""`report`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from policy_studio.cli.command import Invocation, Result


class Form(StrEnum):
    HTML = "html"
    MARKDOWN = "markdown"
    JUNIT = "junit"
    CSV = "csv"


def report(
    invocation: Invocation,
    run: Annotated[str, typer.Argument(help="The run to report on.")],
    baseline: Annotated[str | None, typer.Option(help="A run to compare it with.")] = None,
    out: Annotated[
        list[Path] | None,
        typer.Option(
            help="A file to write: .html, .md, .xml (JUnit) or .csv. Repeatable. Default: RUN.html."
        ),
    ] = None,
    format: Annotated[Form | None, typer.Option(help="The format, whatever the file's name.")] = None,
) -> Result:
    """Write a run's report: HTML to attach, Markdown for a pull request, JUnit for CI, or CSV."""
    from policy_studio.workflows.reports.contents import gather
    from policy_studio.workflows.reports.files import write_text
    from policy_studio.workflows.reports.formats import FORMATS, format_of

    run = invocation.run_id(run)
    paths = out or [Path(run + FORMATS[format or Form.HTML].suffix)]
    forms = {path: FORMATS[format] if format else format_of(path.name) for path in paths}
    found = gather(invocation.studio, run, baseline and invocation.run_id(baseline))
    for path, content in [(path, form.render(found)) for path, form in forms.items()]:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, content.decode())
    return Result({"files": list(forms)}, [f"Wrote {path}." for path in forms])
