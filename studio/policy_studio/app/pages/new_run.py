"""Choosing who plays a set."""

import streamlit as st

from policy_studio.app import session, uploads, widgets
from policy_studio.app.views import show, url
from policy_studio.evidence.wording import counted
from policy_studio.workflows.jobs.launch import launch_run
from policy_studio.workflows.project.config import MAX_REPLICATES
from policy_studio.workflows.runs.plan import RunRequest, stored_request
from policy_studio.workflows.sets import review
from policy_studio.workflows.sets.create import ready_set


def page() -> None:
    found = ready_set(session.studio(), session.param("set"))
    studio = session.studio(found.application)
    trail = [(found.application, url("")), (found.name, url("set", id=found.id))]
    with widgets.header("New run", "A simulated user plays each scenario against one version.", trail):
        if st.button("Import conversations", icon=":material/upload:"):
            uploads.conversations(studio, found.id)
    if not (versions := list(studio.versions())):
        advice = "This application has no version to test yet. Add your agent's address or its prompt."
        show("parts.callout", "next", advice, "Add a version", url("models", app=studio.application))
        return

    # Two runs are paired only if they share a simulated user and a judge, so start from the last run's.
    runs = studio.store.runs.entries(set_id=found.id)
    last = next((stored_request(studio, run.id) for run in runs if run.simulated_user), RunRequest())
    flagged = studio.store.sets.flags(found.id)
    form, aside = st.columns([3, 2], gap="large")
    with form, st.container(border=True, key="card"):
        left, right = st.columns([2, 1])
        with left:
            version = session.choice("Version", "version", {name: name for name in versions}, versions[0])
        usual = session.number("replicates") or last.replicates or studio.config.replicates
        replicates = right.number_input("Replicates", 1, MAX_REPLICATES, min(usual, MAX_REPLICATES))
        user = widgets.pick_model(studio, "Simulated user's model", "simulated_user", last.user_model)
        judge = widgets.pick_model(studio, "Judge model", "judge", last.judge_model)
        titles = {s.id: f"{s.id} {review.title(s)}" for s in found.scenarios}
        left_out = st.multiselect(
            "Leave out", titles, list(flagged), titles.__getitem__, placeholder="No scenario"
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            show("parts.note", counted((len(titles) - len(left_out)) * replicates, "conversation"))
            start = st.button("Start run", type="primary", icon=":material/play_arrow:")
        if start:
            request = RunRequest(
                version=version,
                user_model=user,
                judge_model=judge,
                replicates=replicates,
                exclude=tuple(left_out),
            )
            with session.explained():
                session.go("run", id=launch_run(studio, found.id, request))
    with aside:
        show("run.explained", bool(left_out))
