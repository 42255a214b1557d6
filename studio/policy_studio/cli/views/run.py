"""A run, as JSON and for people."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import RenderableType

from policy_generator.base.errors import InputError
from policy_generator.llm.model import Usage
from policy_studio.cli.command import Exit, Invocation, Result
from policy_studio.cli.output import styled, table
from policy_studio.cli.views.causes import breach_rates, causes
from policy_studio.cli.views.simulation_set import spending
from policy_studio.cli.views.transcript import Transcripts
from policy_studio.evidence.intervals import Estimate
from policy_studio.evidence.summary import Summary
from policy_studio.results.runs import Run
from policy_studio.workflows.release.requirements import lenient_release, load_run
from policy_studio.workflows.reports.documents import ConversationResult, conversation_results, run_heading
from policy_studio.workflows.runs.plan import unattended

EXPLAINED = 20
"""How many failures, and how many errors, are explained before the rest are only counted."""


def run_result(
    invocation: Invocation, run_id: str, *, scenarios: Sequence[str] = (), transcripts: bool = False
) -> Result:
    """What `run` prints, with its exit code: 5 while there are errors or the run stopped short."""
    run, simulation_set = load_run(invocation.studio, run_id)
    if unknown := set(scenarios) - {c.scenario_id for c in run.conversations}:
        raise InputError(f'{run_id} has no scenario "{min(unknown)}". Leave out --scenario to see the run.')
    summary = run_heading(invocation.studio, run, simulation_set)
    if mistake := lenient_release(invocation.studio)[1]:
        invocation.note(mistake)
    code = Exit.ERRORS_REMAIN if summary.counts.error or run.status == "stopped" else Exit.DONE
    if run.stopped_because:
        invocation.note(f"{run_id} stopped: {run.stopped_because}")
    if run.status == "running" and (warning := unattended(invocation.studio, run_id)):
        invocation.note(warning)
    if invocation.json:
        header = {name: value for name, value in summary if name not in ("conversations", "provenance")}
        whole = conversation_results(invocation.studio, run)
        listed = (_conversation(c) for c in whole if not scenarios or c.scenario_id in scenarios)
        return Result(header | {"conversations": listed}, (), code)

    reader = Transcripts(invocation.studio, run, simulation_set)

    def text() -> Iterator[RenderableType]:
        if scenarios or transcripts:
            chosen = (c for c in run.conversations if not scenarios or c.scenario_id in scenarios)
            yield from (part for conversation in chosen for part in reader.whole(conversation))
        else:
            yield from causes(run, summary)
            yield from _problems(run, reader)
        if not scenarios:
            yield from _totals(run, summary)

    return Result(None, text(), code)


def _conversation(conversation: ConversationResult) -> dict[str, Any]:
    return dict(conversation) | {"messages": [message.as_json() for message in conversation.messages]}


def _problems(run: Run, reader: Transcripts) -> Iterator[RenderableType]:
    for status in ("failed", "error"):
        found = [conversation for conversation in run.conversations if conversation.status == status]
        for conversation in found[:EXPLAINED]:
            yield from reader.problem(conversation)
        if len(found) > EXPLAINED:
            yield f"... and {len(found) - EXPLAINED} more like this. --transcripts shows them all.\n"


def _totals(run: Run, summary: Summary) -> Iterator[RenderableType]:
    counts = summary.counts
    of_set = f" on {run.set_id}" if run.set_id else ""
    if run.audit:
        of_set = f", {run.audit.file} audited against {run.audit.set_id}"
    yield styled(f"{run.id}: version {run.agent.name}{of_set}, {run.status}", "bold")
    yield f"{counts.passed} passed, {counts.failed} failed, {counts.error} error, {counts.pending} pending"
    yield f"Pass rate, with its {summary.confidence_level * 100:g}% interval: {_rate(summary.pass_rate)}"
    if len(summary.pass_hat_k) > 1:
        yield ", ".join(f"pass^{k} {chance:.0%}" for k, chance in summary.pass_hat_k.items())
    if accuracy := summary.tool_call_accuracy:
        yield f"Tool-call checks met: {accuracy.count} of {accuracy.total}"
    if agreement := summary.judge_agreement:
        yield "The judge beside people: " + ", ".join(f"{k} {v:.3g}" for k, v in agreement if v is not None)
    for label, ids in (
        ("Flaky", summary.flaky),
        ("Missing from this run", () if run.replays else summary.missing),
    ):
        if ids:
            yield f"{label}: {_some(ids)}"
    if summary.interventions:
        yield "Vetting of the simulated user caught: " + ", ".join(
            f"{k} {n}" for k, n in summary.interventions.items()
        )
    for role, spent in summary.usage.items():
        if spent.calls and (spent.input_tokens or spent.output_tokens):
            used = Usage(**spent.model_dump(include=set(Usage.model_fields)))
            yield f"{role.replace('_', ' ').capitalize()}: {spending(used)}"
    if run.audit:
        yield from breach_rates(summary)
    elif broken := [
        (r.rule, _rate(r.pass_rate), _some(r.failing), r.quote) for r in summary.by_rule if r.failing
    ]:
        yield ""
        yield table(("Broken rule", "Kept", "In", "Quote"), broken)
    yield from _next_steps(run, summary)


def _next_steps(run: Run, summary: Summary) -> Iterator[str]:
    yield ""
    yield from summary.warnings
    unrecorded = summary.errors_by_source.get("agent", 0) if run.audit else 0
    if unrecorded:
        yield f"The log lacks what was said in {unrecorded:,} of the chats, so they have no result."
    if summary.counts.error > unrecorded or run.status == "stopped":
        yield f"The result is incomplete. Finish it with: policy-studio runs resume {run.id}"
    if waiting := sum(c.status == "awaiting_details" for c in run.conversations):
        yield f"{waiting} conversations await their tool calls: policy-studio runs details --help"
    yield f"Read the conversations with: policy-studio runs show {run.id} --transcripts"


def _rate(rate: Estimate | None) -> str:
    return f"{rate.estimate:.0%} ({rate.low:.0%} to {rate.high:.0%})" if rate else "nothing scored"


def _some(ids: Sequence[str]) -> str:
    return " ".join(ids[:EXPLAINED]) + (f" and {len(ids) - EXPLAINED} more" if len(ids) > EXPLAINED else "")
