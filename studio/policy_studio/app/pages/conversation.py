"""One transcript beside its verdicts."""

from functools import partial

import streamlit as st

from policy_studio.app import session, widgets
from policy_studio.app.views import show, url
from policy_studio.results.conversation import Conversation
from policy_studio.results.sets import SimulationSet
from policy_studio.results.transcript import Said, events
from policy_studio.store.records import RunEntry
from policy_studio.workflows.jobs.launch import launch_run
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.runs.overrule import overrule
from policy_studio.workflows.runs.plan import Replay, plan_replay
from policy_studio.workflows.sets import review

UNDER_WAY = ("waiting", "running", "judging")


def page() -> None:
    run = session.studio().store.runs.entry(session.param("run"))
    studio = session.studio(run.application)
    key = (session.param("scenario"), session.number("replicate"))
    talk = studio.store.conversations.get(run.id, key)
    found = studio.store.sets.get(run.set_id) if run.set_id else None
    scenario = next((s for s in found.scenarios if s.id == talk.scenario_id), None) if found else None

    trail = [(run.application, url(""))] + ([(found.name, url("set", id=found.id))] if found else [])
    trail.append((f"{run.agent.name} ({run.id})", url("run", id=run.id)))
    facts = talk.scenario_id + (f" · replicate {talk.replicate}" if talk.replicate else "")
    with widgets.header(review.title(scenario) if scenario else "Logged chat", facts, trail):
        if found and talk.status not in UNDER_WAY:
            if (
                talk.messages
                and studio.versions()
                and st.button("Replay from a turn", icon=":material/replay:")
            ):
                _replay(studio, run, talk)
            if talk.verdicts and st.button("Overrule a verdict", icon=":material/gavel:"):
                _overrule(studio, run, talk)
    if talk.status in UNDER_WAY and run.status == "running":
        session.live(partial(_watch, studio, run.id, key, found))
    else:
        show("talk.judged", talk, found, studio.store.conversations.earlier_attempts(run.id, key))


def _watch(studio: Studio, run_id: str, key: tuple[str, int], found: SimulationSet | None) -> bool:
    talk = studio.store.conversations.get(run_id, key)
    show("talk.judged", talk, found, ())
    return talk.status in UNDER_WAY and studio.store.runs.entry(run_id).status == "running"


@st.dialog("Overrule a verdict")
def _overrule(studio: Studio, run: RunEntry, talk: Conversation) -> None:
    show("parts.note", "Your answer counts in place of the judge's, which stays on record.")
    items = {v.item: f"{v.item}: {v.reason}" for v in sorted(talk.verdicts, key=lambda v: bool(v.stands))}
    with st.form("overrule", border=False):
        item = st.selectbox("Item", items, format_func=items.__getitem__)
        answer = st.radio("Your answer", ("Met", "Not met"), horizontal=True)
        reason = st.text_input("Reason", max_chars=500)
        name = session.ask_name()
        if st.form_submit_button("Save", type="primary"):
            with session.explained():
                overrule(
                    studio,
                    run.id,
                    (talk.scenario_id, talk.replicate),
                    item,
                    met=answer == "Met",
                    by=name,
                    reason=reason,
                )
                st.rerun()


@st.dialog("Replay from a turn")
def _replay(studio: Studio, run: RunEntry, talk: Conversation) -> None:
    show("parts.note", "The user says the same words up to this turn, and the agent answers afresh.")
    said = [e for e in events(talk.messages) if isinstance(e, Said) and e.speaker == "user"]
    turns = {e.turn: f"Turn {e.turn}: {e.text[:80]}" for e in said}
    turn = st.selectbox("Turn", turns, format_func=turns.__getitem__)
    versions = sorted(studio.versions(), key=lambda name: name != run.agent.name)
    version = st.selectbox("Version", versions)
    if st.button("Replay", type="primary", disabled=not turns):
        with session.explained():
            replay = Replay(run_id=run.id, scenario_id=talk.scenario_id, replicate=talk.replicate, turn=turn)
            started = launch_run(studio, *plan_replay(studio, replay, version))
            session.go("conversation", run=started, scenario=talk.scenario_id, replicate=talk.replicate)
