"""Labelling a simulated user's conversations blind, and setting them beside real ones."""

from functools import partial
from math import ceil

import streamlit as st

from policy_studio.app import forms, session, uploads, widgets
from policy_studio.app.views import show, url
from policy_studio.evidence.realism import Validation
from policy_studio.workflows.labels import draws, simulated_users
from policy_studio.workflows.labels.desk import Desk, sit_down, smallest_draw, standing
from policy_studio.workflows.labels.sheet import Card
from policy_studio.workflows.project import lookup
from policy_studio.workflows.project.lookup import RunEntry
from policy_studio.workflows.project.studio import Studio

TABS = {"": "Label", "real": "Simulated beside real"}


def page() -> None:
    with session.resumed("realism"):
        _page(session.studio())


def _page(studio: Studio) -> None:
    if asked := session.param("run"):
        studio = session.studio(lookup.run_entry(studio, asked).application)
    runs = lookup.list_runs(studio)
    simulated = {r.id: r for r in runs if r.simulated_user and r.set_id and (not r.replays or r.id == asked)}
    about = "Results decide nothing until people have found the simulated user realistic."
    if not simulated:
        show("parts.heading", "Realism", about)
        show(
            "parts.callout",
            "next",
            "There is nothing to label until a set has been run.",
            "Go to sets",
            url(""),
        )
        return
    with widgets.header("Realism", about):
        names = widgets.run_names(studio, simulated.values())
        chosen = session.choice(
            "Run",
            "run",
            names,
            next(iter(names)),
            ("baseline", "card"),
            label_visibility="collapsed",
            width=340,
        )
    tab = "real" if session.param("tab") == "real" else ""
    links = {key: url("realism", run=chosen, baseline=session.param("baseline"), tab=key) for key in TABS}
    show("parts.tabs", {links[key]: (name, key == tab) for key, name in TABS.items()})
    if tab:
        _beside_real(studio, simulated[chosen], [other for other in runs if not other.simulated_user])
    else:
        _label(studio, simulated[chosen])


def _label(studio: Studio, run: RunEntry) -> None:
    name = forms.known_name()
    desk, validation = sit_down(studio, run.id, name), standing(studio, run.id)
    work, side = st.columns([2, 1], gap="medium")
    card = desk.cards.get(session.param("card")) or desk.dealt
    decision = url("compare", baseline=session.param("baseline"), candidate=run.id)
    with work:
        if card and name:
            _ask(studio, desk, card, name)
        elif desk.unlabelled and not name:
            _ask_name()
        else:
            show("realism.standing", validation, desk, decision)
            if not desk.unlabelled and not (validation and validation.validated):
                _draw(studio, run, validation, len(desk.cards))
            if desk.cards and not name:
                _ask_name()
    with side:
        if desk.cards:
            show("realism.progress", validation, decision if card or not name else "")
        if card and name:
            show("realism.told", card)
        if name and desk.cards:
            show("realism.own", desk, name, card)
            if not session.identity():
                st.button("Not you?", type="tertiary", on_click=forms.Draft("visitor").discard)


def _ask_name() -> None:
    """Apart from the cards, so that no key meant for an answer can end up in the name."""
    with st.form("name"):
        show("parts.text", "Enter your name to begin. It is kept with each of your labels.")
        name = st.text_input("Your name", max_chars=80).strip()
        if st.form_submit_button("Start labelling", type="primary") and name:
            forms.Draft("visitor").set({"name": name})
            st.rerun()


def _ask(studio: Studio, desk: Desk, card: Card, name: str) -> None:
    own = desk.answers.get(card.id)
    show("realism.card", card, desk)
    draft = forms.Draft(f"label {card.id}", {"note": own.note if own else ""})
    # The keys name the card, so a double press cannot land on the next one unseen.
    with st.container(horizontal=True, vertical_alignment="bottom", key="answer"):
        hint = "Note (optional)"
        draft.field(
            st.text_input, "Note", "note", placeholder=hint, max_chars=500, label_visibility="collapsed"
        )
        save = partial(_save, studio, card.id, name, draft)
        st.button("Realistic", f"yes {card.id}", on_click=save, args=(True,), shortcut="Y", type="primary")
        st.button("Not realistic", f"no {card.id}", on_click=save, args=(False,), shortcut="N")


def _save(studio: Studio, card_id: str, name: str, draft: forms.Draft, realistic: bool) -> None:
    with session.explained():
        draws.label(studio, card_id, realistic, name, draft["note"])
        draft.discard()
        session.pin(card="")


def _draw(studio: Studio, run: RunEntry, validation: Validation | None, drawn: int) -> None:
    smallest = (smallest_draw(validation) or draws.MAX_SAMPLE) if validation else 1
    available, wanted = sum(run.by_status.values()), min(max(draws.SAMPLE, smallest), draws.MAX_SAMPLE)
    if too_few := available < smallest:
        replicates = ceil(wanted / len(lookup.find_set(studio, run.set_id or "").scenarios))
        show("realism.too_few", run, available, smallest, replicates)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        size = st.number_input(
            "Conversations in the draw", 1, draws.MAX_SAMPLE, max(wanted, drawn), width=220
        )
        label = "Extend the draw" if drawn else "Draw conversations"
        pressed = st.button(label, type="secondary" if too_few or drawn else "primary")
    if pressed:
        with session.explained():
            if len(draws.extend(studio, run.id, size).conversations) > drawn:
                st.rerun()
            advice = "Nothing was added. Ask for more, or choose a run with more replicates."
            show("parts.callout", "error", advice)


def _beside_real(studio: Studio, run: RunEntry, logs: list[RunEntry]) -> None:
    real = None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if names := widgets.run_names(studio, logs):
            real = session.choice("Real conversations", "real", names, next(iter(names)), width=340)
        if st.button("Upload real chats", icon=":material/upload:"):
            uploads.conversations(studio, None, beside=run.id)
    show("realism.beside", simulated_users.review(studio, run.id, real))
