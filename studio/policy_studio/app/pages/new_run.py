"""Choosing who plays a set."""

import streamlit as st

from policy_studio.app import forms, session, uploads, widgets
from policy_studio.app.views import show, url
from policy_studio.workflows.jobs.launch import launch_run
from policy_studio.workflows.project import overview
from policy_studio.workflows.project.config import MAX_REPLICATES
from policy_studio.workflows.runs.estimate import estimate_run
from policy_studio.workflows.runs.plan import RunRequest
from policy_studio.workflows.runs.tags import parse_tags
from policy_studio.workflows.sets import review
from policy_studio.workflows.sets.create import ready_set

AUDIT = {"": "If the set has a playbook and the judge is strong", "yes": "Yes", "no": "No"}


def page() -> None:
    found = ready_set(session.studio(), session.param("set"))
    studio = session.studio(found.application)
    # Two runs are paired only if they share a simulated user and a judge, so start from the last run's.
    last = overview.usual_request(studio, found.id)
    start = {
        "replicates": min(
            session.number("replicates") or last.replicates or studio.config.replicates, MAX_REPLICATES
        ),
        "user": last.user_model or "",
        "judge": last.judge_model or "",
        "audit": {None: "", True: "yes", False: "no"}[last.audit],
        "left out": list(review.flags(studio, found.id)),
        "tags": "",
    }
    draft = forms.Draft(f"run {found.id} {session.param('replicates')}", start)
    trail = [(found.application, url("")), (found.name, url("set", id=found.id))]
    with widgets.header("New run", "A simulated user plays each scenario against one version.", trail):
        if st.button("Import conversations", icon=":material/upload:"):
            uploads.conversations(studio, found.id)
    if not (versions := list(studio.versions())):
        advice = "This application has no version to test yet. Add your agent's address or its prompt."
        show("parts.callout", "next", advice, "Add a version", url("models", app=studio.application))
        return

    form, aside = st.columns([3, 2], gap="large")
    with form, st.container(border=True, key="card"):
        left, right = st.columns([2, 1])
        with left:
            version = session.choice("Version", "version", {name: name for name in versions}, versions[0])
        with right:
            draft.field(st.number_input, "Replicates", "replicates", 1, MAX_REPLICATES)
        users, judges = widgets.model_names(studio, "simulated_user"), widgets.model_names(studio, "judge")
        draft.field(st.selectbox, "Simulated user's model", "user", users, format_func=users.get)
        draft.field(st.selectbox, "Judge model", "judge", judges, format_func=judges.get)
        titles = {s.id: f"{s.id} {review.title(s)}" for s in found.scenarios}
        draft.field(
            st.multiselect, "Leave out", "left out", titles, format_func=titles.get, placeholder="No scenario"
        )
        with st.expander("Audit, tags and cost limit"):
            draft.field(st.selectbox, "Also judge against every rule", "audit", AUDIT, format_func=AUDIT.get)
            draft.field(st.text_input, "Tags", "tags", placeholder="Such as env=staging, release=4.2")
            widgets.cost_limit(draft)
        with session.explained():
            request = RunRequest(
                version=version,
                user_model=draft["user"] or None,
                judge_model=draft["judge"] or None,
                replicates=draft["replicates"],
                exclude=tuple(draft["left out"]),
                audit={"": None, "yes": True, "no": False}[draft["audit"]],
                tags=parse_tags([tag.strip() for tag in draft["tags"].split(",") if tag.strip()]),
                max_cost=draft["max_cost"],
            )
            with st.container(horizontal=True, vertical_alignment="center"):
                show("run.estimate", estimate_run(studio, found.id, request))
                pressed = st.button("Start run", type="primary", icon=":material/play_arrow:")
            if pressed:
                run_id = launch_run(studio, found.id, request)
                draft.discard()
                session.forget_places()
                session.go("run", id=run_id)
    with aside:
        show("run.explained", bool(draft["left out"]))
