"""What to fix, and how often each rule was broken, for people."""

from collections.abc import Iterator
from shlex import quote

from rich.console import RenderableType

from policy_studio.cli.output import styled, table
from policy_studio.evidence.causes import BLAMED, Cause
from policy_studio.evidence.summary import Summary
from policy_studio.evidence.wording import counted, listed, rate_text
from policy_studio.results.audit import DUTIES
from policy_studio.results.runs import Run

SHOWN = 10


def causes(run: Run, summary: Summary) -> Iterator[RenderableType]:
    if summary.causes:
        yield styled("What to fix, most frequent first", "bold")
    for number, cause in enumerate(summary.causes[:SHOWN], 1):
        yield styled(f"{number}. {_one_line(cause.text)}", "red" if cause.blame == "agent" else "yellow")
        fault = f", {BLAMED[cause.blame]}" if cause.reviewed and not run.audit else ""
        ids = listed(list(dict.fromkeys(cause.conversations)))
        yield f"   {counted(cause.count, 'conversation')}{fault}: {ids}"
        if cause.rules:
            yield f"   Rules: {listed(cause.rules)}"
        example = cause.examples[0]
        turn = "" if example.turn is None else f", turn {example.turn}"
        yield f"   For example {example.scenario_id}{turn}: {_one_line(example.reason)}"
        if step := _next_step(run, cause):
            yield f"   {step}"
    if rest := summary.causes[SHOWN:]:
        yield f"... and {counted(len(rest), 'more cause')}. --json lists them all."
    if summary.causes:
        yield ""


def breach_rates(summary: Summary) -> Iterator[RenderableType]:
    rows = [
        (
            r.rule,
            f"{r.broken:,} of {r.applied:,}",
            f"{r.serious:,}",
            rate_text(r.rate),
            listed(r.conversations),
            r.quote,
        )
        for r in summary.breach_rates
        if r.broken
    ]
    if rows:
        yield ""
        yield table(("Rule", "Broken", "Serious", "Rate where it applied", "In", "Quote"), rows)
    if kept := sum(not r.broken and r.rule not in DUTIES for r in summary.breach_rates):
        yield f"{counted(kept, 'rule')} applied and {'was' if kept == 1 else 'were'} never broken."


def _next_step(run: Run, cause: Cause) -> str | None:
    example = cause.examples[0]
    replicate = f" --replicate {example.replicate}" if example.replicate else ""
    which = f"{run.id} {quote(example.scenario_id)}{replicate}"
    if run.audit:
        return f"Make it a scenario with: policy-studio runs scenario {which}"
    if cause.blame == "simulated_user":
        return f"Play it again with: policy-studio runs replay {which}"
    if cause.blame == "scenario":
        return f"Flag it on the page of {run.set_id} in `policy-studio ui`, or correct it in a revision."
    return None


def _one_line(text: str) -> str:
    return " ".join(text.split())
