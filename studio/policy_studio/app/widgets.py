"""Controls that several pages share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

import streamlit as st

from policy_generator.base.documents import DEFAULT_ENCODING
from policy_studio.app import session
from policy_studio.app.views import show
from policy_studio.store.records import RunEntry
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.sets.sources import Source

T = TypeVar("T")
ENCODINGS = {
    DEFAULT_ENCODING: "UTF-8",
    "utf-16": "UTF-16",
    "cp1252": "Western (Windows-1252)",
    "cp1254": "Turkish (Windows-1254)",
    "cp949": "Korean (CP949)",
}


@dataclass(frozen=True)
class Slice(Generic[T]):
    rows: Sequence[T]
    start: int
    size: int
    total: int


def paged(rows: Sequence[T], size: int) -> Slice[T]:
    """The rows that the URL's `start` asks for."""
    start = session.number("start")
    start = start if start < len(rows) else 0
    return Slice(rows[start : start + size], start, size, len(rows))


@contextmanager
def header(title: str, subtitle: str = "", trail: Sequence[tuple[str, str]] = ()) -> Iterator[None]:
    """A page's title. Whatever is drawn inside stands to its right."""
    with st.container(horizontal=True, vertical_alignment="bottom", key="header"):
        show("parts.heading", title, subtitle, trail)
        yield


def pick_application(studio: Studio) -> None:
    stored = studio.store.registry.applications()
    names = [n for n in studio.applications() if n in stored or studio.config.path.exists()]
    if len(names) > 1:
        options = {name: name for name in (*names, studio.application)}
        session.choice(
            "Application", "app", options, studio.application, label_visibility="collapsed", width=200
        )


def pick_model(
    studio: Studio, label: str, role: Literal["generator", "simulated_user", "judge"], last: str | None = None
) -> str | None:
    """A name in the registry, or None for the model that studio.yaml gives the role."""
    options = {"": f"Default: {studio.model(role).identity}"}
    options |= {name: f"{name}: {model.identity}" for name, model in studio.models().items()}
    index = list(options).index(last) if last and last in options else 0
    return st.selectbox(label, options, index, options.__getitem__) or None


def pick_encoding() -> str:
    return st.selectbox("File encoding", ENCODINGS, format_func=ENCODINGS.__getitem__, key="encoding")


def uploaded(key: str, max_mb: int) -> Source | None:
    """What the uploader with this key holds. Call it inside `explained`."""
    if (file := st.session_state.get(key)) is None:
        return None
    return Source.uploaded(
        file.name, file.getvalue(), max_mb, st.session_state.get("encoding", DEFAULT_ENCODING)
    )


def run_names(studio: Studio, runs: Iterable[RunEntry]) -> dict[str, str]:
    sets = {entry.id: f"{entry.name} ({entry.id})" for entry in studio.store.sets.entries()}
    return {r.id: f"{r.agent.name} · {r.id} · {sets.get(r.set_id or '', 'logged chats')}" for r in runs}
