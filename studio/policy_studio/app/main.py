"""What Streamlit runs for every interaction: sign-in, the frame, and the page that the URL names."""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from policy_studio.app import session
from policy_studio.app.access import DEFAULT_PROVIDER
from policy_studio.app.pages import (
    compare,
    conversation,
    new_run,
    new_set,
    realism,
    registry,
    run,
    sets,
    simulation_set,
)
from policy_studio.app.views import show
from policy_studio.workflows.project.config import load_config
from policy_studio.workflows.project.studio import Studio

ASSETS = Path(__file__).parent / "assets"
_LISTED = {
    "": ("Sets", sets.page),
    "compare": ("Compare", compare.page),
    "realism": ("Realism", realism.page),
    "models": ("Models and versions", registry.page),
}
_LINKED = {
    "new-set": ("New set", new_set.page),
    "set": ("Set", simulation_set.page),
    "new-run": ("New run", new_run.page),
    "run": ("Run", run.page),
    "conversation": ("Conversation", conversation.page),
}


@dataclass(frozen=True)
class Site:
    """What every visitor shares."""

    opened: Studio
    providers: tuple[str, ...]

    def studio(self) -> Studio:
        """With studio.yaml as it is now, so that an edit needs no restart."""
        path = self.opened.config.path
        config = load_config(path) if path.exists() else self.opened.config
        chosen = self.opened.application != self.opened.config.application
        return Studio(config, self.opened.store, self.opened.application if chosen else config.application)


def draw(site: Site) -> None:
    st.set_page_config(page_icon=ASSETS / "icon.svg", layout="wide")
    st.logo(ASSETS / "icon.svg")
    st.html(ASSETS / "style.css")
    with st.container(key="hidden"):
        st.html(
            f"<script>{(ASSETS / 'links.js').read_text(encoding='utf-8')}</script>",
            unsafe_allow_javascript=True,
        )
    pages = {
        path: st.Page(
            page,
            title=title,
            url_path=path or None,
            default=not path,
            visibility="visible" if path in _LISTED else "hidden",
        )
        for path, (title, page) in (_LISTED | _LINKED).items()
    }
    current = st.navigation(list(pages.values()), position="top")
    st.set_page_config(page_title=f"{current.title} · Policy Studio")
    if site.providers and not st.user.is_logged_in:
        _sign_in(site.providers)
        return
    with session.explained(site.opened.folder):
        session.begin(site.studio(), pages)
        current.run()
    if site.providers:
        with st.container(horizontal=True, vertical_alignment="center"):
            show("parts.note", f"Signed in as {session.identity()}", width="content")
            st.button("Sign out", type="tertiary", on_click=st.logout)


def _sign_in(providers: tuple[str, ...]) -> None:
    show("parts.heading", "Policy Studio", "Sign in to see this studio's sets and results.")
    for provider in providers:
        label = "Sign in" if provider == DEFAULT_PROVIDER else f"Sign in with {provider}"
        st.button(label, type="primary", on_click=st.login, args=(provider,))
