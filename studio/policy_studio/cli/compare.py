"""`compare`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from policy_studio.cli.command import Exit, Invocation, Result
from policy_studio.cli.output import styled, table

if TYPE_CHECKING:
    from rich.console import RenderableType

    from policy_studio.evidence.comparison import Comparison


def compare(
    invocation: Invocation,
    baseline: Annotated[str, typer.Argument(help="The run to compare against.")],
    candidate: Annotated[str, typer.Argument(help="The run of the new version, or of the new set.")],
) -> Result:
    """Compare two runs: paired on the scenarios that they share, otherwise side by side."""
    from policy_studio.workflows.release import compare

    found = compare.compare(invocation.studio, invocation.run_id(baseline), invocation.run_id(candidate))
    code = Exit.DONE
    if found.baseline.counts.error or found.candidate.counts.error:
        code = Exit.ERRORS_REMAIN
    elif found.paired and not found.finding:
        code = Exit.INSUFFICIENT_EVIDENCE
    return Result(found, _text(found), code)


def _text(found: "Comparison") -> "Iterator[RenderableType]":
    from policy_studio.evidence.wording import listed, percent, rate_text

    finding = (found.shared or found).finding or ""
    yield styled(found.sentence, {"worse": "bold red", "better": "bold green"}.get(finding, "bold"))
    yield from found.warnings
    yield ""
    interval = f"Pass rate ({percent(found.confidence_level)} interval)"
    yield table(
        ("", "Run", "Set", "Version", interval, "Passed", "Failed", "Errors", "Pending"),
        (
            (name, side.run, side.set, side.version, rate_text(side.pass_rate), *dict(side.counts).values())
            for name, side in (("Baseline", found.baseline), ("Candidate", found.candidate))
        ),
    )
    if moved := (found if found.finding else found.shared):
        yield ""
        yield f"Regressed: {', '.join(moved.regressed) or 'none'}"
        yield f"Fixed: {', '.join(moved.fixed) or 'none'}"
    if found.finding:
        yield f"p = {found.p_value:.3g}, by the exact sign-flip test"
    paired = found.paired or found.shared
    if rules := [rule for rule in found.by_rule if rule.changed or not paired]:
        yield ""
        last = (("Regressed", "Fixed") if paired else ()) + (() if found.paired else ("In the policy",))
        yield table(
            ("Rule", "Baseline", "Candidate", *last, "Policy"),
            (
                (
                    rule.rule,
                    rate_text(rule.baseline),
                    rate_text(rule.candidate),
                    *((listed(rule.regressed), listed(rule.fixed)) if paired else ()),
                    *(() if found.paired else (rule.in_policy,)),
                    rule.quote,
                )
                for rule in rules
            ),
        )
    if found.policy_diff:
        yield ""
        yield found.policy_diff
