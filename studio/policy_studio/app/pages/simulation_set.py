"""One set: watching it generate, then reviewing its scenarios, its playbook, its policy and its runs."""

from functools import partial

import streamlit as st

from policy_generator.inputs.scenario_file import dump_scenarios
from policy_generator.playbook.file import MAX_PLAYBOOK_MB
from policy_generator.scenario import Scenario
from policy_studio.app import forms, session, widgets
from policy_studio.app.messages import for_page
from policy_studio.app.pages import new_set
from policy_studio.app.scenario_fields import differences
from policy_studio.app.views import show, url
from policy_studio.evidence.wording import counted
from policy_studio.results.sets import SimulationSet
from policy_studio.workflows.jobs.launch import relaunch_set
from policy_studio.workflows.project import first_steps, lookup, overview
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.sets import review, revise
from policy_studio.workflows.sets.decision_tables import decision_tables

ROWS = 30


def page() -> None:
    found = lookup.find_set(session.studio(), session.param("id"))
    studio = session.studio(found.application)
    sizes = {"scenario": found.scenarios, "rule": found.rules, "tool": found.tools}
    facts = [found.id, *(counted(len(things), noun) for noun, things in sizes.items() if things)]
    facts += [f"revises {found.revises}"] if found.revises else []
    with widgets.header(found.name, " · ".join(facts), [(found.application, url(""))]):
        _actions(studio, found)
    if found.status == "generating":
        session.live(lambda: _progress(studio, found.id))
    elif found.status == "error":
        show("parts.callout", "error", f"This set is not ready. {for_page(found.error or '')}")
    else:
        _review(studio, found)


def _actions(studio: Studio, found: SimulationSet) -> None:
    if found.status == "generating":
        st.button("Cancel", on_click=lookup.cancel_set, args=(studio, found.id))
        return
    if found.policy and st.button("Revise", icon=":material/edit:"):
        session.go("new-set", revises=found.id)
    if found.status == "error":
        widgets.resume(
            "Resume", overview.cost_limit(studio, found.id), partial(relaunch_set, studio, found.id)
        )
    elif found.scenarios:
        st.download_button(
            "Export", lambda: dump_scenarios(found.scenarios), f"{found.id}.jsonl", icon=":material/download:"
        )
        if st.button("Run this set", type="primary", icon=":material/play_arrow:"):
            session.go("new-run", set=found.id)


def _progress(studio: Studio, set_id: str) -> bool:
    show("set.generating", lookup.set_progress(studio, set_id))
    return lookup.find_set(studio, set_id, scenarios=False).status == "generating"


def _review(studio: Studio, found: SimulationSet) -> None:
    runs = lookup.list_runs(studio, found.id)
    tabs = {
        "scenarios": "Scenarios",
        "playbook": found.playbook and "Playbook",
        "policy": found.policy and "Policy and coverage",
        "tools": found.tools and "Tools",
        "changes": found.revises and "What changed",
        "runs": f"Runs ({len(runs)})",
    }
    usual = "scenarios" if found.scenarios or not found.policy else "policy"
    tab = session.param("tab") if tabs.get(session.param("tab")) else usual
    show(
        "parts.tabs",
        {url("set", id=found.id, tab=key): (name, key == tab) for key, name in tabs.items() if name},
    )
    if tab == "scenarios":
        _scenarios(studio, found)
    elif tab == "playbook":
        _playbook(studio, found)
    elif tab == "policy":
        show("policy.coverage", found, review.marked_policy(found), session.param("rule"))
    elif tab == "tools":
        show("set.tools", found.tools)
    elif tab == "changes":
        _changes(studio, found)
    else:
        show("sets.runs", widgets.paged(runs, ROWS))


def _scenarios(studio: Studio, found: SimulationSet) -> None:
    flags = review.flags(studio, found.id)
    listing, detail = st.columns([1, 2], gap="medium")
    with listing:
        words = _search()
        filters = {"": "All scenarios", review.FLAGGED: f"Flagged ({len(flags)})"} | review.rule_names(found)
        only = session.choice(
            "Filter", "rule", filters, "", ("start", "scenario"), label_visibility="collapsed"
        )
        matches = review.search(found, words, only, flags)
        named = next((s for s in found.scenarios if s.id == session.param("scenario")), None)
        rows = widgets.paged(matches, ROWS, named)
        chosen = named or next(iter(rows.rows), None)
        show("set.scenarios", rows, chosen, flags)
        if st.button("Add a scenario", type="tertiary", icon=":material/add:"):
            session.go("scenario", set=found.id)
    if chosen:
        with detail:
            _scenario_actions(studio, found, chosen, chosen.id in flags)
            show("set.scenario", found, chosen, flags.get(chosen.id), bool(named))


def _search() -> str:
    words = st.text_input(
        "Search",
        session.param("search"),
        key="search",
        on_change=lambda: session.pin(search=st.session_state["search"], scenario="", start=""),
        placeholder="Search scenarios",
        icon=":material/search:",
        label_visibility="collapsed",
    )
    return words or ""


def _scenario_actions(studio: Studio, found: SimulationSet, chosen: Scenario, flagged: bool) -> None:
    with st.container(horizontal=True):
        if st.button("Correct", icon=":material/edit:"):
            session.go("scenario", set=found.id, id=chosen.id)
        if st.button("Add one like it", icon=":material/content_copy:"):
            session.go("scenario", set=found.id, like=chosen.id)
        if not flagged:
            if st.button("Flag as doubtful", icon=":material/flag:"):
                flag_dialog(studio, found.id, chosen.id)
        # The key names the scenario, and its card stays, so a second press cannot reach the next flag.
        elif st.button("Remove the flag", f"unflag {chosen.id}"):
            review.unflag(studio, found.id, chosen.id)
            session.pin(scenario=chosen.id)
            st.rerun()


@st.dialog("Flag as doubtful")
def flag_dialog(studio: Studio, set_id: str, scenario_id: str, doubt: str = "") -> None:
    show("parts.note", f"{scenario_id} stays as it is. A new run offers to leave flagged scenarios out.")
    draft = forms.Draft(f"flag {set_id} {scenario_id}", {"note": doubt[:500]})
    note = draft.field(st.text_input, "What looks wrong?", "note", max_chars=500)
    name = forms.ask_name()
    if st.button("Flag", type="primary"):
        with session.explained():
            review.flag(studio, set_id, scenario_id, name, note)
            draft.discard()
            st.rerun()


def _playbook(studio: Studio, found: SimulationSet) -> None:
    tables = decision_tables(found)
    with st.container(horizontal=True, vertical_alignment="center"):
        show(
            "parts.note",
            "The policy as tables. Each scenario's outcome is worked out from them, so check them first.",
        )
        st.download_button(
            "Download",
            found.playbook or "",
            f"{found.id}-playbook.yaml",
            icon=":material/download:",
            on_click="ignore",
        )
        if st.button("Upload a corrected one", icon=":material/upload:"):
            _correct_playbook(studio, found)
    show("playbook.page", found, tables, session.param("request"), session.param("row"))


@st.dialog("Upload a corrected playbook")
def _correct_playbook(studio: Studio, found: SimulationSet) -> None:
    show("parts.note", f"It makes a revision, and {found.id} stays as it is. You see the estimate first.")
    draft = new_set.draft_of(studio, found.id, first_steps.revision_start(studio, found.id))
    with session.explained():
        if files := forms.upload("Playbook", "corrected playbook", MAX_PLAYBOOK_MB):
            draft.keep("playbook", files[0], MAX_PLAYBOOK_MB, new_set.check_playbook)
            session.go("new-set", revises=found.id)


def _changes(studio: Studio, found: SimulationSet) -> None:
    parent = lookup.find_set(studio, found.revises or "")
    if not (changes := revise.changes(studio, found)):
        return
    before, after = ({scenario.id: scenario for scenario in one.scenarios} for one in (parent, found))
    rows = widgets.paged([*changes.changed, *changes.added, *changes.removed], ROWS)
    edits = {id: differences(before[id], after[id]) for id in rows.rows if id in changes.changed}
    show("set.changes", found, parent, changes, rows, before | after, edits)
