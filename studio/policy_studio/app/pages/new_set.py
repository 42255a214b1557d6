"""A new set: from a policy that is uploaded or typed, from an earlier set's, or from a file of scenarios."""

import streamlit as st

from policy_generator.inputs.policy import MAX_POLICY_MB
from policy_generator.inputs.records import MAX_RECORDS_MB
from policy_generator.inputs.scenario_file import MAX_SCENARIOS_MB
from policy_generator.inputs.tools import MAX_SPEC_MB
from policy_studio.app import session, widgets
from policy_studio.app.views import show, url
from policy_studio.workflows.jobs.launch import launch_set
from policy_studio.workflows.project import first_steps
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.sets.create import MAX_COUNT, import_set, plan_set
from policy_studio.workflows.sets.sources import Source, inspect


def page() -> None:
    studio, revises = session.studio(), session.param("revises") or None
    start = first_steps.example_start() if session.param("example") else first_steps.Start()
    if revises:
        earlier = studio.store.sets.get(revises, scenarios=False)
        studio, start = session.studio(earlier.application), first_steps.revision_start(earlier)
    _prefill(start)
    about = (
        f"A revision of {revises}, which stays as it is. Unchanged rules keep their ids." if revises else ""
    )
    with widgets.header(
        "New set", about or "Each rule in the policy becomes scenarios.", [(studio.application, url(""))]
    ):
        if st.button("Import scenarios", icon=":material/upload:"):
            _import(studio)

    form, preview = st.columns(2, gap="large")
    with form:
        _files(start)
        name, count = st.columns([2, 1])
        name.text_input("Name", key="set name", placeholder="Such as Refunds", max_chars=80)
        count.number_input("Scenarios", 1, MAX_COUNT, None, key="count", placeholder="As needed")
        model = widgets.pick_model(studio, "Model that writes the scenarios", "generator")
        with st.expander("Real records and file encoding"):
            st.file_uploader(
                "Records for the scenarios to use", key="records", max_upload_size=MAX_RECORDS_MB
            )
            widgets.pick_encoding()
    with preview, session.explained():
        _preview(studio, start, model, revises)


def _prefill(start: first_steps.Start) -> None:
    if "policy" not in st.session_state or st.session_state.get("start") != start:
        st.session_state.update(
            {"start": start, "policy": start.policy, "set name": start.name, "count": start.count}
        )


def _files(start: first_steps.Start) -> None:
    policy, tools = st.columns(2)
    policy.file_uploader("Policy file", key="policy file", max_upload_size=MAX_POLICY_MB)
    tools.file_uploader("Tool spec (optional)", key="tools", max_upload_size=MAX_SPEC_MB)
    with st.container(), session.explained():
        # A file fills the box once, so that it can be edited there.
        source = widgets.uploaded("policy file", MAX_POLICY_MB)
        if source and source != st.session_state.get("policy read"):
            st.session_state["policy"] = source.text
        st.session_state["policy read"] = source
    hint = "Upload a Markdown or text file above, or type the policy here."
    st.text_area("Policy", key="policy", height=240, placeholder=hint)
    if start.tools and not st.session_state["tools"]:
        st.checkbox("Keep the tool spec that came with this policy", value=True, key="keep tools")


def _preview(studio: Studio, start: first_steps.Start, model: str | None, revises: str | None) -> None:
    state = st.session_state
    tools = widgets.uploaded("tools", MAX_SPEC_MB) or (start.tools if state.get("keep tools") else None)
    if not state["policy"].strip():
        show("new_set.nothing_yet")
        return
    policy = Source(state["policy read"].name if state.get("policy read") else "Policy", state["policy"])
    records = widgets.uploaded("records", MAX_RECORDS_MB)
    name = state["set name"].strip() or None
    plan = plan_set(
        studio, policy, tools, records, count=state["count"], model=model, name=name, revises=revises
    )
    show("new_set.preview", inspect(policy, tools), len(plan.request.records))
    with st.container(horizontal=True, vertical_alignment="center"):
        show("new_set.estimate", plan)
        if st.button("Generate scenarios", type="primary"):
            session.go("set", id=launch_set(studio, plan))


@st.dialog("Import scenarios")
def _import(studio: Studio) -> None:
    st.file_uploader("Scenarios, as JSON Lines", key="scenarios", max_upload_size=MAX_SCENARIOS_MB)
    st.file_uploader("Their tool spec (optional)", key="their tools", max_upload_size=MAX_SPEC_MB)
    if st.button("Import", type="primary", disabled=not st.session_state["scenarios"]):
        with session.explained():
            if scenarios := widgets.uploaded("scenarios", MAX_SCENARIOS_MB):
                session.go(
                    "set", id=import_set(studio, scenarios, widgets.uploaded("their tools", MAX_SPEC_MB)).id
                )
