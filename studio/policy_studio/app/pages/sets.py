"""An application's sets, or a welcome when there are none."""

import streamlit as st

from policy_studio.app import session, widgets
from policy_studio.app.views import show, url
from policy_studio.workflows.project import first_steps
from policy_studio.workflows.project.overview import overview
from policy_studio.workflows.project.recording import SHIPPED, open_example
from policy_studio.workflows.project.studio import Studio

ROWS = 25


def page() -> None:
    studio = session.studio()
    found = overview(studio)
    if not (found.sets or found.logs):
        _welcome(studio)
        return
    with widgets.header(
        studio.application, "A set is one policy, the scenarios made from it, and their runs."
    ):
        widgets.pick_application(studio)
        if not session.recorded() and st.button("New set", type="primary", icon=":material/add:"):
            session.go("new-set")

    def table() -> bool:
        now = overview(studio)
        show("sets.table", widgets.paged(now.sets, ROWS), now.logs)
        return now.busy

    if found.busy:
        session.live(table)
    else:
        show("sets.table", widgets.paged(found.sets, ROWS), found.logs)
    if SHIPPED.exists() and not session.recorded():
        show("parts.link", "Open the recorded example", url("", recorded="yes"))


def _welcome(studio: Studio) -> None:
    session.pin(app=studio.application)  # So that Back leads here, and not on within the example.
    with st.container(horizontal_alignment="right"):
        widgets.pick_application(studio)
    show("sets.welcome")
    with st.container(horizontal=True, horizontal_alignment="center"):
        if st.button("Start from your policy", type="primary"):
            session.go("new-set")
        own_example = st.button("Run a small example yourself")
    if own_example:
        with session.explained():
            session.go("new-set", app=first_steps.adopt_example(studio).application, example="yes")
    if example := open_example(studio.home):
        show("sets.example", example)
