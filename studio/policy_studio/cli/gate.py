"""`gate`."""

from typing import TYPE_CHECKING, Annotated

import typer

from policy_studio.cli.command import Exit, Invocation, Result
from policy_studio.cli.output import styled, table

if TYPE_CHECKING:
    from rich.console import RenderableType

_CODES = {"PASS": Exit.DONE, "FAIL": Exit.GATE_FAILED, "INSUFFICIENT_EVIDENCE": Exit.INSUFFICIENT_EVIDENCE}
_STYLES = {"PASS": "bold green", "FAIL": "bold red", "INSUFFICIENT_EVIDENCE": "bold yellow"}


def gate(
    invocation: Invocation,
    run: Annotated[str, typer.Argument(help="The run of the version to be released.")],
    baseline: Annotated[str | None, typer.Option(help="The run that max_drop compares it with.")] = None,
) -> Result:
    """Decide a release by release.yaml. Exits 0 to allow it, 1 on failure, 3 on too little evidence."""
    from policy_studio.workflows.release import gate

    found = gate.gate(invocation.studio, invocation.run_id(run), baseline and invocation.run_id(baseline))
    rows = (
        (
            c.id,
            styled(c.decision, _STYLES[c.decision]),
            "See the first line." if c.sentence == found.sentence else c.sentence,
        )
        for c in found.checks
    )
    text: list[RenderableType] = [
        styled(f"{found.decision}: {found.sentence}", _STYLES[found.decision]),
        *found.warnings,
        "",
        table(("Rule", "Decision", "Why"), rows),
    ]
    return Result(found, text, Exit.ERRORS_REMAIN if found.errors_remain else _CODES[found.decision])
