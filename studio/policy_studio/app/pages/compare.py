"""Two runs against each other, and the release decision on the candidate."""

import streamlit as st

from policy_studio.app import session, widgets
from policy_studio.app.views import show, url
from policy_studio.evidence.comparison import Comparison
from policy_studio.evidence.release import RELEASE_FILE
from policy_studio.store.records import RunEntry
from policy_studio.workflows.project import first_steps, overview
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.release.compare import compare, grid
from policy_studio.workflows.release.gate import gate

ROWS = 12
NONE = "none"


def page() -> None:
    studio = session.studio()
    for id in filter(None, (session.param("baseline"), session.param("candidate"))):
        if id != NONE:
            studio = session.studio(studio.store.runs.entry(id).application)
    runs = {run.id: run for run in studio.store.runs.entries(studio.application) if run.set_id}
    if not runs:
        show("parts.heading", "Compare", "Is the new version worse than the old, and may it be released?")
        show(
            "parts.callout",
            "next",
            "There is nothing to compare until a set has been run.",
            "Go to sets",
            url(""),
        )
        return
    names = widgets.run_names(studio, runs.values())
    with widgets.header("Compare", "What changed, and may it be released?"):
        baseline, candidate = _pick(runs, names)
    if baseline is None:
        advice = "Run another version on this set to see what changed."
        show("parts.callout", "next", advice, "New run", url("new-run", set=candidate.set_id))
        _decision(studio, candidate, None)
        return

    comparison = compare(studio, baseline.id, candidate.id)
    with st.container(key="answers"):
        finding, decision = st.columns(2)
    with finding:
        show("compare.finding", comparison)
    with decision:
        _decision(studio, candidate, baseline.id)
    if baseline.set_id == candidate.set_id or comparison.paired:
        others = [
            id
            for id, run in runs.items()
            if run.set_id == baseline.set_id and run not in (baseline, candidate)
        ]
        more = (
            st.multiselect(
                "More runs",
                others,
                format_func=names.__getitem__,
                placeholder="Add runs to the grid",
                label_visibility="collapsed",
            )
            if others
            else []
        )
        _scenarios(studio, comparison, [baseline, candidate, *(runs[id] for id in more)])
    show("compare.rules", comparison)


def _pick(runs: dict[str, RunEntry], names: dict[str, str]) -> tuple[RunEntry | None, RunEntry]:
    first, second = st.container(width=310), st.container(width=310)
    with second:
        latest = min(runs.values(), key=lambda run: bool(run.replays))
        candidate = runs[session.choice("Candidate", "candidate", names, latest.id)]
    with first:
        others = {id: name for id, name in names.items() if id != candidate.id} | {NONE: "None"}
        usual = overview.usual_baseline(candidate, list(runs.values()))
        baseline = session.choice("Baseline", "baseline", others, usual or NONE)
    return runs.get(baseline), candidate


def _decision(studio: Studio, candidate: RunEntry, baseline_id: str | None) -> None:
    with session.explained():
        if (studio.folder / RELEASE_FILE).exists():
            show("compare.decision", gate(studio, candidate.id, baseline_id))
            return
        with st.container(border=True, key="card"):
            show("compare.no_rules")
            if st.button("Use these release rules"):
                first_steps.write_release_rules(studio)
                st.rerun()


def _scenarios(studio: Studio, comparison: Comparison, runs: list[RunEntry]) -> None:
    rows = widgets.paged(grid(studio, runs[0].id, [run.id for run in runs[1:]]), ROWS)
    chosen = next((row for row in rows.rows if row.scenario_id == session.param("scenario")), rows.rows[0])
    talks = [overview.telling_conversation(studio, run.id, chosen.scenario_id) for run in runs[:2]]
    quotes = {change.rule: change.quote for change in comparison.by_rule}
    show("compare.scenarios", comparison, runs, rows, chosen, talks, quotes)
