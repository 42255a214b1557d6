"""What Streamlit runs for every interaction: sign-in, the frame, and the page that the URL names."""

from dataclasses import dataclass, replace
from pathlib import Path

import streamlit as st

from policy_studio.app import session
from policy_studio.app.access import DEFAULT_PROVIDER
from policy_studio.app.pages import (
    audits,
    compare,
    conversation,
    new_run,
    new_set,
    realism,
    registry,
    release_rules,
    run,
    scenario,
    sets,
    simulation_set,
    trend,
)
from policy_studio.app.views import show
from policy_studio.workflows.project.config import load_config
from policy_studio.workflows.project.recording import open_example
from policy_studio.workflows.project.studio import Studio

ASSETS = Path(__file__).parent / "assets"
_LISTED = {
    "": ("Sets", sets.page),
    "audits": ("Audits", audits.listing),
    "compare": ("Compare", compare.page),
    "trend": ("Trend", trend.page),
    "realism": ("Realism", realism.page),
    "models": ("Models and versions", registry.page),
}
_LINKED = {
    "new-set": ("New set", new_set.page),
    "set": ("Set", simulation_set.page),
    "scenario": ("Scenario", scenario.page),
    "new-audit": ("New audit", audits.new),
    "release-rules": ("Release rules", release_rules.page),
    "new-run": ("New run", new_run.page),
    "run": ("Run", run.page),
    "conversation": ("Conversation", conversation.page),
}
_LIVE = ("models", "new-set", "new-run", "new-audit")
"""They need models and an agent, which the recorded example does not have."""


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
        application = self.opened.application if chosen else config.application
        return replace(self.opened, config=config, application=application)


def draw(site: Site) -> None:
    st.set_page_config(page_icon=ASSETS / "icon.svg", layout="wide")
    st.logo(ASSETS / "icon.svg")
    st.html(ASSETS / "style.css")
    with st.container(key="hidden"):
        st.html(
            f"<script>{(ASSETS / 'page.js').read_text(encoding='utf-8')}</script>",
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
        if not session.recorded():
            current.run()
        elif example := open_example(site.opened.home):
            session.begin(example.studio, pages)
            show("sets.recorded", example)
            if current.url_path in _LIVE:
                show("sets.only_live")
            else:
                current.run()
        else:
            show("parts.lost")
    if site.providers:
        with st.container(horizontal=True, vertical_alignment="center"):
            show("parts.note", f"Signed in as {session.identity()}", width="content")
            st.button("Sign out", type="tertiary", on_click=st.logout)


def _sign_in(providers: tuple[str, ...]) -> None:
    show("parts.heading", "Policy Studio", "Sign in to see this studio's sets and results.")
    for provider in providers:
        label = "Sign in" if provider == DEFAULT_PROVIDER else f"Sign in with {provider}"
        st.button(label, type="primary", on_click=st.login, args=(provider,))
