"""`trend`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from policy_studio.cli.command import Invocation, Result
from policy_studio.cli.output import table
from policy_studio.cli.runs import Tags, tags_text

if TYPE_CHECKING:
    from rich.console import RenderableType

    from policy_studio.evidence.trend import Trend

RUNS_BY_RULE = 5


def trend(
    invocation: Invocation,
    set_id: Annotated[
        str | None, typer.Option("--set", metavar="SET", help="Only runs of this set and its other editions.")
    ] = None,
    tags: Tags = None,
    last: Annotated[int, typer.Option(help="How many runs.")] = 20,
) -> Result:
    """Show the pass rate and each rule over the last finished runs."""
    from policy_studio.workflows.release import trend
    from policy_studio.workflows.runs.tags import parse_tags

    found = trend.trend(invocation.studio, set_id, parse_tags(tags or ()), last)
    return Result(found, _text(found))


def _text(found: "Trend") -> "Iterator[RenderableType]":
    from policy_studio.evidence.wording import percent, rate_text

    if not found.points:
        yield "No finished runs yet. Start one with `policy-studio run SET`."
        return
    rows = (
        (
            p.run,
            f"{p.created_at.astimezone():%F %R}",
            p.set,
            p.version,
            (p.commit or "")[:7],
            rate_text(p.pass_rate) + ("" if p.complete else ", incomplete"),
            ", ".join(p.changed).replace("_", " "),
            tags_text(p.tags),
        )
        for p in found.points
    )
    interval = f"Pass rate ({percent(found.confidence_level)} interval)"
    yield table(("Run", "Created", "Set", "Version", "Commit", interval, "Changed", "Tags"), rows)
    broken = [
        (
            rule.rule,
            *(rate_text(rate) if rate else "" for rate in rule.pass_rates[-RUNS_BY_RULE:]),
            rule.quote,
        )
        for rule in found.rules
        if any(rate and rate.estimate < 1 for rate in rule.pass_rates[-RUNS_BY_RULE:])
    ]
    if broken:
        yield ""
        yield table(("Broken rule", *(p.run for p in found.points[-RUNS_BY_RULE:]), "Policy"), broken)
        yield "--json gives every rule in every run."
