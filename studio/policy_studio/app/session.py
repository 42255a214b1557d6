"""One visitor: their studio, their name, their place in the URL, and what they are told on a failure."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import streamlit as st

from policy_generator.base.errors import InputError
from policy_generator.llm.model import ModelError
from policy_studio.app.views import show
from policy_studio.store.work import NotFoundError
from policy_studio.workflows.project.studio import Studio

POLL_SECONDS = 0.7


def begin(opened: Studio, pages: Mapping[str, Any]) -> None:
    st.session_state["studio"] = opened
    st.session_state["pages"] = pages


def studio(application: str | None = None) -> Studio:
    """Turned to `application`, or else to the one that this visitor last looked at."""
    opened: Studio = st.session_state["studio"]
    if application := application or param("app"):
        st.session_state["application"] = application
    known = opened.applications()
    if (last := st.session_state.get("application")) in known:
        return opened.for_application(last)
    if not opened.config.path.exists() and opened.application not in opened.store.registry.applications():
        return opened.for_application(known[-1])  # With no studio.yaml, the default one is only a name.
    return opened


def identity() -> str | None:
    """Who has signed in."""
    if not st.user.get("is_logged_in"):
        return None
    return str(st.user.get("email") or st.user.get("sub"))


def ask_name() -> str:
    """The name that goes on a label, a flag or an overrule. A signed-in person cannot choose another."""
    return identity() or st.text_input("Your name", key="name", persist_state="session", max_chars=80).strip()


def param(name: str) -> str:
    return st.query_params.get(name, "")


def number(name: str) -> int:
    text = param(name)
    return int(text) if text.isdecimal() and len(text) < 9 else 0


def choice(label: str, name: str, options: Mapping[str, str], default: str, **more: Any) -> str:
    """A select box kept in the URL as `name`. Streamlit reads no Markdown in its options."""
    current = param(name) if param(name) in options else default
    key = f"{name}={current}"

    def keep() -> None:
        # A second interaction, sent before the page is redrawn, reports the same change again.
        st.query_params[name] = st.session_state.pop(key, param(name))

    index = list(options).index(current)
    st.selectbox(label, options, index, options.__getitem__, key=key, on_change=keep, **more)
    return current


def go(path: str, **params: object) -> NoReturn:
    st.switch_page(st.session_state["pages"][path], query_params={k: str(v) for k, v in params.items()})


def live(draw: Callable[[], bool]) -> None:
    """Draw again and again while `draw` says that work is under way, and then the whole page once more."""

    @st.fragment(run_every=POLL_SECONDS)
    def again() -> None:
        with explained():
            if not draw():
                st.rerun()

    again()


@contextmanager
def explained(folder: Path | None = None) -> Iterator[None]:
    """A failure becomes a message in place. What was typed stays, since its widgets are already drawn."""
    try:
        yield
    except NotFoundError:
        show("parts.lost")
    except (InputError, ModelError) as error:
        home = folder or st.session_state["studio"].folder
        show("parts.callout", "failed", str(error).replace(f"{home}{os.sep}", ""))
    except Exception:
        logging.getLogger(__name__).exception("A page failed")
        show(
            "parts.callout",
            "failed",
            "This is a bug in Policy Studio. The details are in the app's terminal.",
        )
