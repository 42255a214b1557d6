"""One run or audit: live while it is under way, then its results."""

from functools import partial

import streamlit as st

from policy_generator.base.frozen import digest
from policy_studio.app import session, uploads, widgets
from policy_studio.app.messages import for_page
from policy_studio.app.views import show
from policy_studio.evidence.causes import Cause
from policy_studio.evidence.outcomes import outcomes_by_rule
from policy_studio.evidence.summary import Summary, summarise
from policy_studio.results.conversation import Conversation
from policy_studio.results.runs import Run
from policy_studio.results.sets import SimulationSet
from policy_studio.workflows.jobs.launch import launch_judging, relaunch_run
from policy_studio.workflows.project import lookup, overview
from policy_studio.workflows.project.lookup import RunEntry
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.release.requirements import lenient_release
from policy_studio.workflows.runs.plan import stored_request, unattended
from policy_studio.workflows.runs.rejudge import copy_for_judging
from policy_studio.workflows.sets import review

ROWS = 15
LISTED_LIVE = 1000
"""A larger run lists its conversations once it has ended: reading them all would hold up the live ones."""
PICTURED = 80
"""Scenarios in the picture of rules. Those that failed come first."""
URGENCY = {"error": 0, "failed": 1, "passed": 3}


def page() -> None:
    entry = lookup.run_entry(session.studio(), session.param("id"))
    studio = session.studio(entry.application)
    found = overview.set_of(studio, entry)
    run = None if entry.status == "running" else lookup.find_run(studio, entry.id)
    cast = {"simulated user": entry.simulated_user, "judge": entry.judge}
    facts = [entry.id, *(f"{role} {stamp.name}" for role, stamp in cast.items() if stamp)]
    facts += [f"{key}={value}" for key, value in entry.provenance.tags.items()] if entry.provenance else []
    with widgets.header(_title(entry), " · ".join(facts), widgets.trail(entry, found)):
        if run:
            _actions(studio, entry, run)
        else:
            st.button("Cancel", on_click=lookup.cancel_run, args=(studio, entry.id))
    if run:
        _results(studio, run, found)
    else:
        session.live(partial(_watch, studio, entry.id, found))


def _title(run: RunEntry) -> str:
    if run.audit:
        return f"{'Auditing' if run.status == 'running' else 'Audit of'} {run.audit.file}"
    if run.replays:
        return f"Replay with {run.agent.name}"
    kind = "Running" if run.status == "running" else "Results of" if run.set_id else "Logged chats:"
    return f"{kind} {run.agent.name}"


def _actions(studio: Studio, entry: RunEntry, run: Run) -> None:
    widgets.download_report(studio, run.id, _baseline(studio, entry))
    if session.recorded():
        return
    if run.set_id and run.status == "finished" and st.button("Judge again", icon=":material/gavel:"):
        _judge_again(studio, run.id)
    if run.agent.settings.get("tool_calls") == "uploaded":
        awaiting = "awaiting_details" in entry.by_status
        if st.button("Upload details", icon=":material/upload:", type="primary" if awaiting else "secondary"):
            uploads.details(studio, entry)
    if run.status == "stopped" or entry.counts["error"] or any(c.unjudged for c in run.conversations):
        label = "Rerun errors" if run.status == "finished" and entry.counts["error"] else "Resume"
        widgets.resume(label, stored_request(studio, run.id).max_cost, partial(relaunch_run, studio, run.id))


def _baseline(studio: Studio, entry: RunEntry) -> str | None:
    """The run that the report and the link to Compare set this one against. Once shown, it stays."""
    if not session.param("baseline") and entry.set_id:
        session.pin(baseline=overview.usual_baseline(studio, entry) or "")
    return widgets.baseline()


@st.dialog("Judge again")
def _judge_again(studio: Studio, run_id: str) -> None:
    show("parts.note", f"The same transcripts are judged in a new run. {run_id} keeps its verdicts.")
    judge = widgets.pick_model(studio, "Judge model", "judge", stored_request(studio, run_id).judge_model)
    if st.button("Judge", type="primary"):
        with session.explained():
            launch_judging(studio, copy_id := copy_for_judging(studio, run_id, judge))
            session.go("run", id=copy_id)


def _watch(studio: Studio, run_id: str, found: SimulationSet | None) -> bool:
    entry = lookup.run_entry(studio, run_id)
    if warning := unattended(studio, run_id):
        show("parts.callout", "error", for_page(warning))
    # Every logged chat waits as "judging", so only played ones are worth watching.
    active = lookup.under_way(studio, run_id, "running", "judging") if entry.simulated_user else []
    show("run.live", entry, active, _titles(found), lookup.is_cancelled(studio, run_id))
    if sum(entry.by_status.values()) <= LISTED_LIVE:
        _conversations(lookup.find_run(studio, run_id), found, {})
    return entry.status == "running"


def _results(studio: Studio, run: Run, found: SimulationSet | None) -> None:
    summary = summarise(run, found, lenient_release(studio)[0].confidence_level)
    causes = {digest(cause.text, cause.blame)[:8]: cause for cause in summary.causes}
    unjudged = sum(len(c.unjudged) for c in run.conversations if c.status == "failed")
    show("run.standing", run, summary, unjudged, overview.next_step(studio, run, widgets.baseline()))
    if found:
        show("results.causes", run, found, summary, causes)
        if run.audit:
            show("audit.breaches", found, summary, bool(session.param("rules")))
        else:
            _picture(run, found, summary)
    _conversations(run, found, causes)
    if run.set_id:
        show("results.breakdown", summary)


def _picture(run: Run, found: SimulationSet, summary: Summary) -> None:
    failed = {c.scenario_id for c in run.conversations if c.status == "failed"}
    by_rule = outcomes_by_rule(run)
    # Failures of the same rule stand side by side, so that a pattern shows.
    order = [id for result in summary.by_rule for id in result.failing]
    order += sorted(dict.fromkeys(c.scenario_id for c in run.conversations), key=lambda id: id not in failed)
    scenarios = list(dict.fromkeys(order))
    shown = dict.fromkeys(scenarios[:PICTURED], 0) | {
        c.scenario_id: c.replicate
        for c in reversed(run.conversations)
        if c.status == "failed" and c.scenario_id in scenarios[:PICTURED]
    }
    show(
        "results.picture",
        run,
        summary,
        by_rule,
        shown,
        len(scenarios),
        _titles(found),
        bool(session.param("rules")),
    )


def _conversations(run: Run, found: SimulationSet | None, causes: dict[str, Cause]) -> None:
    status, rule, cause = session.param("status"), session.param("rule"), causes.get(session.param("cause"))
    caused = set(cause.conversations) if cause else ()

    def broke(talk: Conversation) -> list[bool]:
        return [v.stands is False for v in talk.verdicts if rule in (v.rule, v.item) and v.stands is not None]

    def wanted(talk: Conversation) -> bool:
        if cause and not (talk.status == "failed" and talk.scenario_id in caused):
            return False
        return status in ("", talk.status) and (not rule or bool(broke(talk)))

    shown = sorted(filter(wanted, run.conversations), key=lambda c: URGENCY.get(c.status, 2))
    if rule:
        shown.sort(key=lambda talk: not any(broke(talk)))
    quotes = {rule.id: rule.quote for rule in found.rules} if found else {}
    show("run.conversations", run, widgets.paged(shown, ROWS), _titles(found), quotes, status, rule, cause)


def _titles(found: SimulationSet | None) -> dict[str, str]:
    return {scenario.id: review.title(scenario) for scenario in found.scenarios} if found else {}
