"""An application's sets, or a welcome when there are none."""

import streamlit as st

from policy_studio.app import session, widgets
from policy_studio.app.views import show
from policy_studio.workflows.project import first_steps
from policy_studio.workflows.project.overview import overview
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
        if st.button("New set", type="primary", icon=":material/add:"):
            session.go("new-set")

    def table() -> bool:
        now = overview(studio)
        show("sets.table", widgets.paged(now.sets, ROWS), now.logs)
        return now.busy

    if found.busy:
        session.live(table)
    else:
        show("sets.table", widgets.paged(found.sets, ROWS), found.logs)


def _welcome(studio: Studio) -> None:
    with st.container(horizontal_alignment="right"):
        widgets.pick_application(studio)
    show("sets.welcome")
    with st.container(horizontal=True, horizontal_alignment="center"):
        example = st.button("Try the example", type="primary")
        if st.button("Start from your policy"):
            session.go("new-set")
    if example:
        with session.explained():
            session.go("new-set", app=first_steps.adopt_example(studio).application, example="yes")
    show("sets.steps")
