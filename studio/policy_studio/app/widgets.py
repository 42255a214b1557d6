"""Controls that several pages share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Generic, Literal, TypeVar

import streamlit as st

from policy_studio.app import forms, session
from policy_studio.app.views import show, url
from policy_studio.results.sets import SimulationSet
from policy_studio.workflows.project import lookup, overview
from policy_studio.workflows.project.lookup import RunEntry
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.reports.contents import gather
from policy_studio.workflows.reports.formats import FORMATS, Format

T = TypeVar("T")
NO_BASELINE = "none"
REPORTS = {"html": "Web page", "markdown": "Markdown", "csv": "Spreadsheet (CSV)", "junit": "JUnit XML"}


@dataclass(frozen=True)
class Slice(Generic[T]):
    rows: Sequence[T]
    start: int
    size: int
    total: int


def paged(rows: Sequence[T], size: int, showing: T | None = None) -> Slice[T]:
    """The page that holds `showing`, or else the one that the URL's `start` asks for."""
    start = rows.index(showing) // size * size if showing in rows else session.number("start")
    start = start if start < len(rows) else 0
    return Slice(rows[start : start + size], start, size, len(rows))


@contextmanager
def header(title: str, subtitle: str = "", trail: Sequence[tuple[str, str]] = ()) -> Iterator[None]:
    """A page's title. Whatever is drawn inside stands to its right."""
    with st.container(horizontal=True, vertical_alignment="bottom", key="header"):
        show("parts.heading", title, subtitle, trail)
        yield


def pick_application(studio: Studio) -> None:
    if len(names := overview.applications(studio)) > 1:
        options = {name: name for name in names}
        resets = ("start", "set")
        session.choice(
            "Application", "app", options, studio.application, resets, label_visibility="collapsed", width=200
        )


def model_names(studio: Studio, role: Literal["generator", "simulated_user", "judge"]) -> dict[str, str]:
    """The registry's names, after an empty one for the model that studio.yaml gives the role."""
    named = {name: f"{name}: {model.identity}" for name, model in studio.models().items()}
    return {"": f"Default: {studio.model(role).identity}"} | named


def pick_model(
    studio: Studio, label: str, role: Literal["generator", "simulated_user", "judge"], last: str | None = None
) -> str | None:
    options = model_names(studio, role)
    index = list(options).index(last) if last and last in options else 0
    return st.selectbox(label, options, index, options.__getitem__) or None


def cost_limit(draft: forms.Draft) -> None:
    draft.field(st.number_input, "Cost limit", "max_cost", 0.01, value=None, step=1.0, placeholder="None")


def resume(label: str, limit: float | None, relaunch: Callable[[float | None], object]) -> None:
    """Work that has a cost limit may have stopped at it, so that is offered to be raised."""
    if limit:
        limit = st.number_input("Cost limit", 0.01, value=float(limit), step=1.0, width=130)
    if st.button(label, type="primary", icon=":material/replay:"):
        relaunch(limit)
        st.rerun()


def baseline() -> str | None:
    """The run that the URL names as the baseline."""
    return None if session.param("baseline") in ("", NO_BASELINE) else session.param("baseline")


def trail(run: RunEntry, found: SimulationSet | None) -> list[tuple[str, str]]:
    if run.audit:
        return [("Audits", url("audits", app=run.application))]
    home = [(run.application, url("", app=run.application))]
    return [*home, (found.name, url("set", id=found.id, tab="runs"))] if found else home


def set_names(studio: Studio) -> dict[str, str]:
    return {entry.id: f"{entry.name} ({entry.id})" for entry in lookup.list_sets(studio)}


def run_names(studio: Studio, runs: Iterable[RunEntry]) -> dict[str, str]:
    sets = set_names(studio)
    return {
        run.id: f"{run.agent.name} · {run.id} · "
        + ("replay" if run.replays else sets.get(run.set_id or "", "logged chats"))
        for run in runs
    }


def download_report(studio: Studio, run_id: str, baseline_id: str | None) -> None:
    """Its decision is the one that Compare shows for the same pair."""
    with st.popover("Download report", icon=":material/download:"):
        if baseline_id:
            show("parts.note", f"With the comparison against {baseline_id}.")
        for name, label in REPORTS.items():
            form = FORMATS[name]
            data = partial(_report, studio, run_id, baseline_id, form)
            st.download_button(
                label, data, run_id + form.suffix, form.media_type, type="tertiary", on_click="ignore"
            )


def _report(studio: Studio, run_id: str, baseline_id: str | None, form: Format) -> bytes:
    return form.render(gather(studio, run_id, baseline_id))
