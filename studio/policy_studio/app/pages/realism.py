"""Labelling a simulated user's conversations blind, and setting them beside real ones."""

from functools import partial
from math import ceil

import streamlit as st

from policy_studio.app import session, uploads, widgets
from policy_studio.app.views import show, url
from policy_studio.evidence.realism import Validation
from policy_studio.store.records import RunEntry
from policy_studio.workflows.labels import draws as labels
from policy_studio.workflows.labels import simulated_users
from policy_studio.workflows.labels.sheet import Card
from policy_studio.workflows.project import overview
from policy_studio.workflows.project.studio import Studio

TABS = {"label": "Label", "real": "Simulated beside real"}


def page() -> None:
    studio = session.studio()
    if session.param("run"):
        studio = session.studio(studio.store.runs.entry(session.param("run")).application)
    runs = studio.store.runs.entries(studio.application)
    simulated = {run.id: run for run in runs if run.simulated_user and run.set_id}
    with widgets.header(
        "Realism", "Results decide nothing until people have found the simulated user realistic."
    ):
        if simulated:
            names = widgets.run_names(studio, simulated.values())
            run = simulated[
                session.choice(
                    "Run", "run", names, next(iter(names)), label_visibility="collapsed", width=340
                )
            ]
    if not simulated:
        show(
            "parts.callout",
            "next",
            "There is nothing to label until a set has been run.",
            "Go to sets",
            url(""),
        )
        return
    tab = "real" if session.param("tab") == "real" else "label"
    show(
        "parts.tabs", {url("realism", run=run.id, tab=key): (name, key == tab) for key, name in TABS.items()}
    )
    if tab == "real":
        _beside_real(studio, run, [other for other in runs if not other.simulated_user])
    else:
        _queue(studio, run)


def _queue(studio: Studio, run: RunEntry) -> None:
    work, side = st.columns([2, 1], gap="medium")
    with side:
        name = session.ask_name()
        queue = labels.queue(studio, run.id, name)
        if queue.cards:
            show("realism.progress", queue.validation)
    with work:
        waiting = overview.still_to_label(studio, run, queue)
        cards = {card.id: card for card in queue.cards}
        card = cards.get(st.session_state.get(f"card {name}", "")) or next(iter(waiting), None)
        if queue.cards and not name:
            show("parts.callout", "next", "Enter your name to begin. It is kept with each of your labels.")
        elif card:
            _ask(studio, card, name, len(queue.answers), len(queue.cards))
            with side:
                show("realism.told", card)
        else:
            _draw(studio, run, queue.validation)
        last = st.session_state.get(f"last card {name}")
        if last in cards and last != (card and card.id):
            st.button(
                "Change my last answer",
                type="tertiary",
                icon=":material/undo:",
                on_click=_hold,
                args=(name, last),
            )


def _hold(name: str, card_id: str | None) -> None:
    """A card stays put until it is answered, whatever other people label meanwhile."""
    st.session_state[f"card {name}"] = card_id


def _ask(studio: Studio, card: Card, name: str, done: int, total: int) -> None:
    _hold(name, card.id)
    show("realism.card", card, done, total)
    # The keys name the card, so a double press cannot land on the next one unseen.
    with st.container(horizontal=True, vertical_alignment="bottom", key="answer"):
        note = f"note {card.id}"
        st.text_input(
            "Note", key=note, placeholder="Note (optional)", max_chars=500, label_visibility="collapsed"
        )
        save = partial(_save, studio, card.id, name, note)
        st.button("Realistic", f"yes {card.id}", on_click=save, args=(True,), shortcut="Y", type="primary")
        st.button("Not realistic", f"no {card.id}", on_click=save, args=(False,), shortcut="N")


def _save(studio: Studio, card_id: str, name: str, note: str, realistic: bool) -> None:
    with session.explained():
        labels.label(studio, card_id, realistic, name, st.session_state.get(note, ""))
        st.session_state[f"last card {name}"] = card_id
        _hold(name, None)


def _draw(studio: Studio, run: RunEntry, validation: Validation) -> None:
    available, smallest = sum(run.by_status.values()), overview.smallest_draw(validation) or labels.MAX_SAMPLE
    wanted = min(max(labels.SAMPLE, smallest), labels.MAX_SAMPLE)
    too_few = available < smallest and not validation.validated
    replicates = too_few and ceil(wanted / len(studio.store.sets.get(run.set_id or "").scenarios))
    show("realism.before_drawing", validation, run, available, smallest, replicates)
    if validation.validated:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        size = st.number_input("Conversations in the draw", 1, labels.MAX_SAMPLE, wanted, width=220)
        label = "Extend the draw" if validation.sampled else "Draw conversations"
        pressed = st.button(label, type="secondary" if too_few else "primary")
    if pressed:
        with session.explained():
            if len(labels.draw(studio, run.id, size).cards) > validation.sampled:
                st.rerun()
            show(
                "parts.callout",
                "error",
                "Nothing was added. Ask for more, or choose a run with more replicates.",
            )


def _beside_real(studio: Studio, run: RunEntry, logs: list[RunEntry]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = widgets.run_names(studio, logs)
        real = (
            session.choice("Real conversations", "real", names, next(iter(names)), width=340)
            if logs
            else None
        )
        if st.button("Upload real chats", icon=":material/upload:"):
            uploads.conversations(studio, None, beside=run.id)
    show("realism.beside", simulated_users.review(studio, run.id, real))
