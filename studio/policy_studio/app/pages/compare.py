"""Two runs against each other, and the release decision on the candidate."""

import streamlit as st

from policy_studio.app import session, widgets
from policy_studio.app.views import show, url
from policy_studio.evidence.comparison import Comparison
from policy_studio.workflows.project import lookup, overview
from policy_studio.workflows.project.lookup import RunEntry
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.release.compare import grid
from policy_studio.workflows.release.decision import NO_RULES, Decision, decision
from policy_studio.workflows.release.requirements import USUAL_RULES, may_edit_release, save_release

ROWS = 12


def page() -> None:
    with session.resumed("compare"):
        _page(session.studio())


def _page(studio: Studio) -> None:
    for id in filter(None, (widgets.baseline(), session.param("candidate"))):
        studio = session.studio(lookup.run_entry(studio, id).application)
    runs = {run.id: run for run in lookup.list_runs(studio) if run.set_id}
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
        baseline, candidate = _pick(studio, runs, names)
        widgets.download_report(studio, candidate.id, baseline)
    decided = decision(studio, candidate.id, baseline)
    with st.container(key="answers"):
        finding, release = st.columns(2)
    with finding:
        show("compare.finding", decided.comparison, candidate)
    with release, st.container(border=True, key="card"):
        _decision(studio, decided)
    if comparison := decided.comparison:
        if comparison.paired or comparison.shared or comparison.baseline.set == comparison.candidate.set:
            _scenarios(studio, comparison, runs, names)
        show("compare.rules", comparison)


def _pick(studio: Studio, runs: dict[str, RunEntry], names: dict[str, str]) -> tuple[str | None, RunEntry]:
    first, second = st.container(width=270), st.container(width=270)
    resets = ("start", "scenario", "more")
    with second:
        latest = min(runs.values(), key=lambda run: (bool(run.replays), run.status == "running"))
        candidate = runs[session.choice("Candidate", "candidate", names, latest.id, resets)]
    with first:
        others = {id: name for id, name in names.items() if id != candidate.id} | {
            widgets.NO_BASELINE: "None"
        }
        usual = overview.usual_baseline(studio, candidate) or widgets.NO_BASELINE
        session.choice("Baseline", "baseline", others, usual, resets)
    return widgets.baseline(), candidate


def _decision(studio: Studio, decided: Decision) -> None:
    editor = url("release-rules", baseline=session.param("baseline"), candidate=session.param("candidate"))
    if decided.gate:
        show("compare.decision", decided.gate, session.param("baseline"), editor)
    elif decided.no_gate != NO_RULES:
        show("compare.broken_rules", session.local(decided.no_gate), editor)
    else:
        show("compare.no_rules", editor)
        if st.button("Use these release rules", disabled=not may_edit_release(studio)):
            with session.explained():
                save_release(studio, USUAL_RULES)
                st.rerun()


def _scenarios(
    studio: Studio, comparison: Comparison, runs: dict[str, RunEntry], names: dict[str, str]
) -> None:
    pair = [comparison.baseline.run, comparison.candidate.run]
    others = [id for id, run in runs.items() if run.set_id == comparison.candidate.set and id not in pair]
    more = [id for id in session.param("more").split() if id in others]
    if others:
        key = f"more {more} {pair}"
        st.multiselect(
            "More runs",
            others,
            more,
            names.__getitem__,
            key=key,
            on_change=lambda: session.pin(more=" ".join(st.session_state[key])),
            placeholder="Add runs to the grid",
            label_visibility="collapsed",
        )
    every = sorted(grid(studio, comparison, more), key=lambda row: row.cells[:2].count(None))
    named = next((row for row in every if row.scenario_id == session.param("scenario")), None)
    rows = widgets.paged(every, ROWS, named)
    chosen = named or rows.rows[0]
    talks = overview.telling_pair(studio, pair[0], pair[1], chosen.scenario_id, chosen.change)
    quotes = {change.rule: change.quote for change in comparison.by_rule}
    show("compare.scenarios", [runs[id] for id in (*pair, *more)], rows, chosen, bool(named), talks, quotes)
