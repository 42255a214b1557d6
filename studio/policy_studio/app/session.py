"""One visitor: their studio, who they are, their place in the URL, and what they are told on a failure."""

import logging
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn
from uuid import uuid4

import streamlit as st

from policy_generator.base.errors import InputError
from policy_generator.llm.model import ModelError
from policy_studio.app.access import BROWSER_COOKIE
from policy_studio.app.messages import for_page
from policy_studio.app.views import RECORDED, query_of, show
from policy_studio.workflows.project import lookup, overview
from policy_studio.workflows.project.studio import Studio

POLL_SECONDS = 0.7


def begin(opened: Studio, pages: Mapping[str, Any]) -> None:
    st.session_state["studio"] = opened
    st.session_state["pages"] = pages
    # The top bar's links name nothing, so they lead on within whichever studio the visitor was in.
    stays = recorded() or (not st.query_params and st.session_state.get(RECORDED, False))
    st.session_state[RECORDED] = stays
    pin(**{RECORDED: "yes" if stays else ""})


def studio(application: str | None = None) -> Studio:
    """Turned to `application`, or else to the one that this visitor last looked at."""
    opened: Studio = st.session_state["studio"]
    if application := application or param("app"):
        st.session_state["application"] = application
    known = overview.applications(opened)
    candidates = (st.session_state.get("application"), opened.application)
    return opened.for_application(next((name for name in candidates if name in known), known[-1]))


def recorded() -> bool:
    """Whether the visitor is in the recorded example, where no model can be asked."""
    return param(RECORDED) == "yes"


def identity() -> str | None:
    """Who has signed in."""
    if not st.user.get("is_logged_in"):
        return None
    return str(st.user.get("email") or st.user.get("sub"))


def owner() -> str:
    """Whose drafts these are: a signed-in person's, or else this browser's."""
    if signed_in := identity():
        return f"person {signed_in}"
    browser = st.context.cookies.get(BROWSER_COOKIE) or st.session_state.setdefault("tab", uuid4().hex)
    return f"browser {browser}"


def param(name: str) -> str:
    return st.query_params.get(name, "")


def number(name: str) -> int:
    text = param(name)
    return int(text) if text.isdecimal() and len(text) < 9 else 0


def pin(**values: str) -> None:
    """Write into the URL, so that the page shows the same after a reload, or to someone else.

    An empty value leaves the URL.
    """
    now = st.query_params.to_dict()
    if (wanted := {name: value for name, value in (now | values).items() if value}) != now:
        st.query_params.from_dict(wanted)


@contextmanager
def resumed(page: str) -> Iterator[None]:
    """For a page in the top bar, whose link names nothing: it opens as this visitor left it."""
    places = st.session_state.setdefault("places", {})
    if st.query_params.keys() <= {RECORDED}:
        pin(**places.get((page, studio().application, recorded()), {}))
    yield
    places[page, studio().application, recorded()] = st.query_params.to_dict()


def forget_places() -> None:
    """Someone who starts a run wants to see that one next."""
    st.session_state.pop("places", None)


def choice(
    label: str, name: str, options: Mapping[str, str], default: str, resets: Collection[str] = (), **more: Any
) -> str:
    """A select box kept in the URL as `name`, from the first render. A change drops the `resets` from it.

    Streamlit reads no Markdown in its options.
    """
    current = param(name) if name in st.query_params and param(name) in options else default
    key = f"{name}={current} {options[current]}"  # Streamlit takes a new label for a new choice.
    pin(**{name: current})

    def keep() -> None:
        # A second interaction, sent before the page is redrawn, reports the same change again.
        if key in st.session_state:
            pin(**dict.fromkeys(resets, ""), **{name: st.session_state.pop(key)})

    index = list(options).index(current)
    st.selectbox(label, options, index, options.__getitem__, key=key, on_change=keep, **more)
    return current


def go(path: str, **params: object) -> NoReturn:
    st.switch_page(st.session_state["pages"][path], query_params=query_of(params))


def live(draw: Callable[[], bool]) -> None:
    """Draw again and again while `draw` says that work is under way, and then the whole page once more."""

    @st.fragment(run_every=POLL_SECONDS)
    def again() -> None:
        with explained():
            if not draw():
                st.rerun()

    again()


def local(message: str, folder: Path | None = None) -> str:
    """Without the path to the studio's folder, which means nothing in a browser."""
    return message.replace(f"{folder or st.session_state['studio'].folder}{os.sep}", "")


@contextmanager
def explained(folder: Path | None = None, labels: Mapping[str, str] | None = None) -> Iterator[None]:
    """A failure becomes a message in place. What was typed stays, since its widgets are already drawn.

    `labels` gives the form's own name for each key that a message may quote.
    """
    try:
        yield
    except lookup.NotFoundError:
        show("parts.lost")
    except (InputError, ModelError) as error:
        show("parts.callout", "failed", for_page(local(str(error), folder), labels))
    except Exception:
        logging.getLogger(__name__).exception("A page failed")
        show(
            "parts.callout",
            "failed",
            "This is a bug in Policy Studio. The details are in the app's terminal.",
        )
