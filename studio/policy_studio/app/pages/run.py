"""One run: live while it plays, then its results."""

from functools import partial

import streamlit as st

from policy_studio.app import session, uploads, widgets
from policy_studio.app.views import show, url
from policy_studio.evidence.outcomes import rules_kept
from policy_studio.evidence.summary import summarise
from policy_studio.results.runs import Run
from policy_studio.results.sets import SimulationSet
from policy_studio.store.records import RunEntry
from policy_studio.workflows.jobs.launch import relaunch_run
from policy_studio.workflows.project import overview
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.release.requirements import read_release
from policy_studio.workflows.reports.contents import gather
from policy_studio.workflows.reports.formats import FORMATS, Format
from policy_studio.workflows.runs.plan import unattended
from policy_studio.workflows.sets import review

ROWS = 15
LISTED_LIVE = 1000
"""A larger run lists its conversations once it has ended: reading them all would hold up the live ones."""
REPORTS = {"html": "Web page", "markdown": "Markdown", "csv": "Spreadsheet (CSV)", "junit": "JUnit XML"}
URGENCY = {"error": 0, "failed": 1, "passed": 3}


def page() -> None:
    entry = session.studio().store.runs.entry(session.param("id"))
    studio = session.studio(entry.application)
    found = studio.store.sets.get(entry.set_id) if entry.set_id else None
    trail = [(entry.application, url(""))] + (
        [(found.name, url("set", id=found.id, tab="runs"))] if found else []
    )
    cast = {"simulated user": entry.simulated_user, "judge": entry.judge}
    facts = [entry.id, *(f"{role} {stamp.name}" for role, stamp in cast.items() if stamp)]
    title = "Running" if entry.status == "running" else "Results of" if found else "Logged chats:"
    with widgets.header(f"{title} {entry.agent.name}", " · ".join(facts), trail):
        _actions(studio, entry)
    if entry.status == "running":
        session.live(partial(_watch, studio, entry.id, found))
    else:
        _results(studio, studio.store.runs.get(entry.id, messages=False), found)


def _actions(studio: Studio, run: RunEntry) -> None:
    if run.status == "running":
        st.button("Cancel", on_click=studio.store.runs.cancel, args=(run.id,))
        return
    with st.popover("Download report", icon=":material/download:"):
        for name, label in REPORTS.items():
            form = FORMATS[name]
            data = partial(_report, studio, run.id, form)
            st.download_button(
                label, data, run.id + form.suffix, form.media_type, type="tertiary", on_click="ignore"
            )
    if run.agent.settings.get("tool_calls") == "uploaded":
        awaiting = "awaiting_details" in run.by_status
        if st.button("Upload details", icon=":material/upload:", type="primary" if awaiting else "secondary"):
            uploads.details(studio, run)
    if run.status == "stopped" or run.counts["error"]:
        label = "Resume" if run.status == "stopped" else "Rerun errors"
        if st.button(label, type="primary", icon=":material/replay:"):
            relaunch_run(studio, run.id)
            st.rerun()


def _report(studio: Studio, run_id: str, form: Format) -> bytes:
    return form.render(gather(studio, run_id))


def _watch(studio: Studio, run_id: str, found: SimulationSet | None) -> bool:
    entry = studio.store.runs.entry(run_id)
    if warning := unattended(studio, run_id):
        show("parts.callout", "error", warning)
    active = studio.store.conversations.having(run_id, "running", "judging")
    show("run.live", entry, active, _titles(found), studio.store.runs.cancelled(run_id))
    if sum(entry.by_status.values()) <= LISTED_LIVE:
        _conversations(studio.store.runs.get(run_id, messages=False), found)
    return entry.status == "running"


def _results(studio: Studio, run: Run, found: SimulationSet | None) -> None:
    summary = summarise(run, found, read_release(studio).confidence_level)
    show("run.standing", run, summary, overview.next_step(studio, run))
    if found:
        show("run.results", run, summary)
    _conversations(run, found)
    if found:
        show("run.breakdown", summary)


def _conversations(run: Run, found: SimulationSet | None) -> None:
    status, rule = session.param("status"), session.param("rule")
    shown = [c for c in run.conversations if status in ("", c.status) and (not rule or rule in rules_kept(c))]
    shown.sort(key=lambda c: URGENCY.get(c.status, 2))
    quotes = {rule.id: rule.quote for rule in found.rules} if found else {}
    show("run.conversations", run, widgets.paged(shown, ROWS), _titles(found), quotes, status, rule)


def _titles(found: SimulationSet | None) -> dict[str, str]:
    return {scenario.id: review.title(scenario) for scenario in found.scenarios} if found else {}
