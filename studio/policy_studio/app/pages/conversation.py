"""One transcript beside its verdicts."""

from functools import partial

import streamlit as st

from policy_generator.scenario import Scenario
from policy_studio.app import forms, session, widgets
from policy_studio.app.pages.simulation_set import flag_dialog
from policy_studio.app.views import as_text, show, url
from policy_studio.results.conversation import Conversation
from policy_studio.results.sets import SimulationSet
from policy_studio.results.transcript import Said, events
from policy_studio.workflows.audits.incident import add_scenario
from policy_studio.workflows.jobs.launch import launch_run
from policy_studio.workflows.project import lookup, overview
from policy_studio.workflows.project.lookup import RunEntry
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.runs.overrule import overrule
from policy_studio.workflows.runs.plan import Replay, plan_replay
from policy_studio.workflows.sets import review

UNDER_WAY = ("waiting", "running", "judging")


def page() -> None:
    run = lookup.run_entry(session.studio(), session.param("run"))
    studio = session.studio(run.application)
    key = (session.param("scenario"), session.number("replicate"))
    talk = lookup.find_conversation(studio, run.id, key)
    found = overview.set_of(studio, run)
    scenario = next((s for s in found.scenarios if s.id == talk.scenario_id), None) if found else None

    name = run.audit.file if run.audit else run.agent.name
    trail = [*widgets.trail(run, found), (f"{name} ({run.id})", url("run", id=run.id))]
    facts = talk.scenario_id + (f" · replicate {talk.replicate}" if talk.replicate else "")
    with widgets.header(review.title(scenario) if scenario else "Logged chat", facts, trail):
        if found and talk.status not in UNDER_WAY:
            _actions(studio, run, talk, found, scenario)
    show("talk.standing", run, talk)
    if talk.status in UNDER_WAY and run.status == "running":
        session.live(partial(_watch, studio, run.id, key, found, scenario))
    else:
        earlier = lookup.earlier_attempts(studio, run.id, key)
        show("talk.judged", talk, found, scenario, earlier, session.param("turn"))


def _actions(
    studio: Studio, run: RunEntry, talk: Conversation, found: SimulationSet, scenario: Scenario | None
) -> None:
    doubt = talk.review.cause if talk.review and talk.review.blame == "scenario" else ""
    if doubt and scenario and st.button("Flag the scenario", icon=":material/flag:"):
        flag_dialog(studio, found.id, scenario.id, doubt)
    if talk.messages and not session.recorded():
        if run.audit and talk.status == "failed" and st.button("Make a scenario", icon=":material/add:"):
            _make_scenario(studio, run, talk, found)
        if scenario and studio.versions() and st.button("Replay from a turn", icon=":material/replay:"):
            _replay(studio, run, talk)
    if talk.verdicts and st.button("Overrule a verdict", icon=":material/gavel:"):
        _overrule(studio, run, talk, found, scenario, st.session_state.get("overrules shown", {}).copy())
    else:
        st.session_state["overrules shown"] = _overrules(talk)


def _overrules(talk: Conversation) -> dict[str, int]:
    return {verdict.item: len(verdict.overrules) for verdict in talk.verdicts}


def _watch(
    studio: Studio, run_id: str, key: tuple[str, int], found: SimulationSet | None, scenario: Scenario | None
) -> bool:
    talk = lookup.find_conversation(studio, run_id, key)
    show("talk.judged", talk, found, scenario, (), "")
    return talk.status in UNDER_WAY and lookup.run_entry(studio, run_id).status == "running"


@st.dialog("Overrule a verdict", width="medium", on_dismiss="rerun")
def _overrule(
    studio: Studio,
    run: RunEntry,
    talk: Conversation,
    found: SimulationSet,
    scenario: Scenario | None,
    seen: dict[str, int],
) -> None:
    """`seen` counts each item's overrules on the page that this person read."""
    key = (talk.scenario_id, talk.replicate)
    show("parts.note", "Your answer counts in place of the judge's. Every earlier answer stays on record.")
    verdicts = {v.item: v for v in sorted(talk.verdicts, key=lambda verdict: bool(verdict.stands))}
    names = {id: as_text("talk.name", verdict, found, scenario) for id, verdict in verdicts.items()}
    item = st.selectbox("Item", names, format_func=names.__getitem__)
    show("parts.note", f"The judge's reason: {verdicts[item].reason}")
    answer = st.radio("Your answer", ("Met", "Not met"), int(bool(verdicts[item].stands)), horizontal=True)
    draft = forms.Draft(f"overrule {run.id} {key}", {"reason": ""})
    reason = draft.field(st.text_input, "Reason", "reason", max_chars=500)
    name = forms.ask_name()
    if st.button("Save", type="primary"):
        with session.explained():
            shown = seen.get(item, 0)
            if reason.strip() and name:  # Whoever has been told of a colleague's answer may replace it.
                seen[item] = _overrules(lookup.find_conversation(studio, run.id, key)).get(item, 0)
            overrule(studio, run.id, key, item, met=answer == "Met", by=name, reason=reason, seen=shown)
            draft.discard()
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


@st.dialog("Make a scenario from this chat")
def _make_scenario(studio: Studio, run: RunEntry, talk: Conversation, found: SimulationSet) -> None:
    show(
        "parts.note",
        "A model writes a scenario that would catch this breach. It joins a revision of the set.",
    )
    sets = widgets.set_names(studio)
    set_id = st.selectbox("Set", sets, list(sets).index(found.id), sets.__getitem__)
    model = widgets.pick_model(studio, "Model that writes it", "generator")
    if st.button("Make it", type="primary"):
        with session.explained():
            with st.spinner("Writing and checking the scenario"):
                added = add_scenario(
                    studio, run.id, (talk.scenario_id, talk.replicate), set_id=set_id, model=model
                )
            session.go("set", id=added.set_id, scenario=added.scenario.id)
