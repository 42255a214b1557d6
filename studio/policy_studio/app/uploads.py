"""Dialogs that take in logged conversations and their details."""

from functools import partial

import streamlit as st

from policy_studio.app import forms, session, widgets
from policy_studio.app.views import show
from policy_studio.logs.files import MAX_LOG_MB, Log
from policy_studio.workflows.jobs.launch import launch_judging
from policy_studio.workflows.project import overview
from policy_studio.workflows.project.lookup import RunEntry
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.runs.details import template, upload
from policy_studio.workflows.runs.imports import DEFAULT_VERSION, import_log


def log(label: str) -> Log | None:
    """A log is too large for a draft, and holds customers' words: it is kept only once it is imported."""
    with st.container(gap="xsmall"), session.explained():
        if files := forms.upload(label, label, MAX_LOG_MB):
            return Log(*files[0])
    return None


@st.dialog("Import conversations")
def conversations(studio: Studio, set_id: str | None, beside: str | None = None) -> None:
    """Scored against `set_id`, or with none, real chats to show `beside` a simulated run."""
    if set_id:
        show("parts.note", "Each names its scenario. To judge chats that have none, start an audit.")
    given = log("Logs or traces")
    version = st.text_input("The version that they came from", DEFAULT_VERSION, max_chars=80)
    with session.explained():
        judge = widgets.pick_model(studio, "Judge model", "judge") if set_id else None
        if st.button("Import", type="primary", disabled=not given) and given:
            with st.spinner("Reading"):
                imported = import_log(studio, given, set_id, version=version, judge_model=judge)
            if imported.needs_judging:
                launch_judging(studio, imported.run_id)
            if beside:
                session.go("realism", run=beside, tab="real", real=imported.run_id)
            session.go("run", id=imported.run_id)


@st.dialog("Upload conversation details")
def details(studio: Studio, run: RunEntry) -> None:
    show("parts.note", "The studio cannot see this version's tool calls. List them for each conversation.")
    unknown, known = overview.calls_known(studio, run.id)
    if unknown:
        data = partial(template, studio, run.id)
        st.download_button("Download a file to fill in", data, f"{run.id}-details.jsonl", on_click="ignore")
    given = log("Details, as JSON Lines")
    if known:
        warning = "Calls that were uploaded before are replaced by those in this file, and judged afresh."
        show("parts.callout", "open", warning)
    if st.button("Upload and judge", type="primary", disabled=not given) and given:
        with session.explained():
            if upload(studio, run.id, given):
                launch_judging(studio, run.id)
            st.rerun()
