"""One set: watching it generate, then reviewing its scenarios, its policy and its runs."""

import streamlit as st

from policy_generator.inputs.scenario_file import dump_scenarios
from policy_studio.app import session, widgets
from policy_studio.app.views import show, url
from policy_studio.evidence.wording import counted
from policy_studio.results.sets import SimulationSet
from policy_studio.store.records import Flag
from policy_studio.workflows.jobs.launch import relaunch_set
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.sets import review

ROWS = 30


def page() -> None:
    found = session.studio().store.sets.get(session.param("id"))
    studio = session.studio(found.application)
    sizes = {"scenario": found.scenarios, "rule": found.rules, "tool": found.tools}
    facts = [found.id, *(counted(len(things), noun) for noun, things in sizes.items() if things)]
    facts += [f"revises {found.revises}"] if found.revises else []
    with widgets.header(found.name, " · ".join(facts), [(found.application, url(""))]):
        _actions(studio, found)
    if found.status == "generating":
        session.live(lambda: _progress(studio, found.id))
    elif found.status == "error":
        show("parts.callout", "error", f"This set is not ready. {found.error}")
    else:
        _review(studio, found)


def _actions(studio: Studio, found: SimulationSet) -> None:
    if found.status == "generating":
        st.button("Cancel", on_click=studio.store.sets.cancel, args=(found.id,))
        return
    if found.policy and st.button("Revise", icon=":material/edit:"):
        session.go("new-set", revises=found.id)
    if found.status == "error":
        if st.button("Resume", type="primary"):
            relaunch_set(studio, found.id)
            st.rerun()
        return
    st.download_button(
        "Export", lambda: dump_scenarios(found.scenarios), f"{found.id}.jsonl", icon=":material/download:"
    )
    if st.button("Run this set", type="primary", icon=":material/play_arrow:"):
        session.go("new-run", set=found.id)


def _progress(studio: Studio, set_id: str) -> bool:
    show("set.generating", studio.store.sets.progress(set_id))
    return studio.store.sets.get(set_id, scenarios=False).status == "generating"


def _review(studio: Studio, found: SimulationSet) -> None:
    runs = studio.store.runs.entries(set_id=found.id)
    tabs = {"scenarios": "Scenarios"} | ({"policy": "Policy and coverage"} if found.policy else {})
    tabs |= ({"tools": "Tools"} if found.tools else {}) | {"runs": f"Runs ({len(runs)})"}
    tab = session.param("tab") if session.param("tab") in tabs else "scenarios"
    show("parts.tabs", {url("set", id=found.id, tab=key): (name, key == tab) for key, name in tabs.items()})
    if tab == "scenarios":
        _scenarios(studio, found)
    elif tab == "policy":
        show("set.policy", found, review.marked_policy(found), session.param("rule"))
    elif tab == "tools":
        show("set.tools", found.tools)
    else:
        show("sets.runs", widgets.paged(runs, ROWS))


def _scenarios(studio: Studio, found: SimulationSet) -> None:
    flags = studio.store.sets.flags(found.id)
    listing, detail = st.columns([1, 2], gap="medium")
    with listing:
        words = st.text_input(
            "Search", placeholder="Search scenarios", icon=":material/search:", label_visibility="collapsed"
        )
        filters = {"": "All scenarios", review.FLAGGED: f"Flagged ({len(flags)})"} | review.rule_names(found)
        only = session.choice("Filter", "rule", filters, "", label_visibility="collapsed")
        if not (matches := review.search(found, words, only, flags)):
            show("parts.note", "No scenario matches.")
            return
        rows = widgets.paged(matches, ROWS)
        chosen = next((s for s in matches if s.id == session.param("scenario")), rows.rows[0])
        show("set.scenarios", rows, chosen.id, flags)
    with detail:
        show("set.scenario", found, chosen, flags.get(chosen.id))
        if chosen.id in flags:
            st.button("Remove the flag", on_click=studio.store.sets.unflag, args=(found.id, chosen.id))
        elif st.button("Flag as doubtful", icon=":material/flag:"):
            _flag(studio, found.id, chosen.id)


@st.dialog("Flag as doubtful")
def _flag(studio: Studio, set_id: str, scenario_id: str) -> None:
    show("parts.note", f"{scenario_id} stays as it is. A new run offers to leave flagged scenarios out.")
    with st.form("flag", border=False):
        note = st.text_input("What looks wrong?", max_chars=500)
        name = session.ask_name()
        if st.form_submit_button("Flag", type="primary"):
            with session.explained():
                studio.store.sets.flag(set_id, Flag(scenario_id, name, note.strip()))
                st.rerun()
