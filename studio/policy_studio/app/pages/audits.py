"""Real chats, judged against every rule of a policy."""

import streamlit as st

from policy_generator.inputs.converters.files import MAX_DOCUMENT_MB
from policy_generator.inputs.tools import MAX_SPEC_MB
from policy_studio.app import forms, session, uploads, widgets
from policy_studio.app.views import show, url
from policy_studio.logs.files import Log
from policy_studio.workflows.audits.plan import AuditPlan, AuditRequest, launch_audit, plan_audit
from policy_studio.workflows.project import first_steps, lookup
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.sets.sources import Source, inspect, uploaded_policies

ROWS = 25
ABOUT = "Real chats, from logs or traces, judged against every rule of the policy."
UPLOAD = "upload"


def listing() -> None:
    studio = session.studio()
    with widgets.header("Audits", ABOUT):
        widgets.pick_application(studio)
        if st.button("New audit", type="primary", icon=":material/add:"):
            session.go("new-audit", app=studio.application)
    audits = [run for run in lookup.list_runs(studio) if run.audit]
    show("audit.table", widgets.paged(audits, ROWS), widgets.set_names(studio))


def new() -> None:
    studio = session.studio()
    draft = forms.Draft(f"audit {studio.application}", {"version": "production"})
    with widgets.header("New audit", ABOUT, [("Audits", url("audits", app=studio.application))]):
        forms.offer_discard(draft)
    form, aside = st.columns([3, 2], gap="large")
    with form, st.container(border=True, key="card"):
        log = uploads.log("Logs or traces")
        ready = {entry.id for entry in lookup.list_sets(studio) if entry.status == "ready"}
        sets = {id: name for id, name in widgets.set_names(studio).items() if id in ready}
        sets[UPLOAD] = "A policy that I upload"
        set_id = session.choice("Judge them against", "set", sets, next(iter(sets)))
        policy, tools = _policy(draft) if set_id == UPLOAD else (None, None)
        judges = widgets.model_names(studio, "judge")
        draft.field(st.selectbox, "Judge model", "judge", judges, format_func=judges.get)
        version, sample, limit = st.columns(3)
        with version:
            draft.field(st.text_input, "They came from version", "version", max_chars=80)
        with sample:
            draft.field(st.number_input, "Random sample", "sample", 1, value=None, placeholder="All chats")
        with limit:
            widgets.cost_limit(draft)
    with aside, session.explained(labels={"version": "The version"}):
        if not log or (set_id == UPLOAD and not policy) or draft.refused:
            show("audit.nothing_yet")
            return
        plan = _plan(studio, draft, log, None if policy else set_id, policy, tools)
        show("audit.estimate", plan)
        if st.button("Start the audit", type="primary", icon=":material/play_arrow:"):
            with st.spinner("Storing the chats"):
                run_id = launch_audit(studio, plan)
            draft.discard()
            del st.session_state["audit asked"], st.session_state["audit plan"]
            session.go("run", id=run_id)


def _policy(draft: forms.Draft) -> tuple[Source | None, Source | None]:
    def accept(files: list[forms.File]) -> None:
        first_steps.check_policy(source := uploaded_policies(files))
        draft.set({"policy": {"name": source.name, "text": source.text}})
        draft.taken("policy")

    if not (policy := draft.kept("Policy", "policy")):
        draft.upload(
            "Policy files: Word, PDF, HTML, Markdown or text", "policy", MAX_DOCUMENT_MB, accept, several=True
        )
    return policy, draft.file("Tool spec (optional)", "tools", MAX_SPEC_MB, lambda spec: inspect(None, spec))


def _plan(
    studio: Studio,
    draft: forms.Draft,
    log: Log,
    set_id: str | None,
    policy: Source | None,
    tools: Source | None,
) -> AuditPlan:
    request = AuditRequest(
        judge_model=draft["judge"] or None,
        sample=draft["sample"],
        max_cost=draft["max_cost"],
        version=draft["version"],
    )
    # Planning reads the whole log, which is too slow to do again for a press that changes nothing.
    asked = (log, request, set_id, policy, tools, studio.model("judge", request.judge_model))
    if st.session_state.get("audit asked") != asked:
        with st.spinner("Reading the chats"):
            st.session_state["audit plan"] = plan_audit(
                studio, log, request, set_id=set_id, policy=policy, tools=tools
            )
        st.session_state["audit asked"] = asked
    plan: AuditPlan = st.session_state["audit plan"]
    return plan
