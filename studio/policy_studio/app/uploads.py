"""Dialogs that take in logged conversations and their details."""

from functools import partial

import streamlit as st

from policy_studio.app import session, widgets
from policy_studio.app.views import show
from policy_studio.logs.files import MAX_LOG_MB, Log
from policy_studio.store.records import RunEntry
from policy_studio.workflows.jobs.launch import launch_judging
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.runs.details import template, upload
from policy_studio.workflows.runs.imports import DEFAULT_VERSION, import_log


@st.dialog("Import conversations")
def conversations(studio: Studio, set_id: str | None, beside: str | None = None) -> None:
    """Scored against `set_id`, or with none, real chats to show `beside` a simulated run."""
    show("parts.note", "One conversation on each line, with its messages in OpenAI's chat form.")
    log = _log("Conversations, as JSON Lines")
    version = st.text_input("The version that they came from", DEFAULT_VERSION, max_chars=80)
    with session.explained():
        judge = widgets.pick_model(studio, "Judge model", "judge") if set_id else None
        if st.button("Import", type="primary", disabled=not log) and log:
            with st.spinner("Reading"):
                imported = import_log(studio, log, set_id, version=version, judge_model=judge)
            if imported.needs_judging:
                launch_judging(studio, imported.run_id)
            if beside:
                session.go("realism", run=beside, tab="real", real=imported.run_id)
            session.go("run", id=imported.run_id)


@st.dialog("Upload conversation details")
def details(studio: Studio, run: RunEntry) -> None:
    show("parts.note", "The studio cannot see this version's tool calls. List them for each conversation.")
    if "awaiting_details" in run.by_status:
        data = partial(template, studio, run.id)
        st.download_button("Download a file to fill in", data, f"{run.id}-details.jsonl", on_click="ignore")
    log = _log("Details, as JSON Lines")
    if st.button("Upload and judge", type="primary", disabled=not log) and log:
        with session.explained():
            if upload(studio, run.id, log):
                launch_judging(studio, run.id)
            st.rerun()


def _log(label: str) -> Log | None:
    file = st.file_uploader(label, max_upload_size=MAX_LOG_MB)
    encoding = widgets.pick_encoding()
    return Log(file.name, file.getvalue(), encoding) if file else None
