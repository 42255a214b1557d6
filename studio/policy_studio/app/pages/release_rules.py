"""What a version must show before it is released: release.yaml as a form."""

from functools import partial
from itertools import count
from typing import Any

import streamlit as st

from policy_generator.base.errors import InputError, validated
from policy_studio.app import forms, session, widgets
from policy_studio.app.views import show, url
from policy_studio.evidence.release import RELEASE_FILE, RULE_PREFIX, Release, parse_release
from policy_studio.workflows.project import lookup, overview
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.release import requirements
from policy_studio.workflows.sets import review

METRICS = {"pass_rate": "The pass rate", "agent_errors": "The agent's errors"}
LIMITS = {"min": "At least (%)", "max_drop": "Drops at most (points)", "max_failures": "Failures allowed"}
SHARES = ("min", "max_drop")
"""Typed as percentages."""


def page() -> None:
    studio = session.studio()
    pair = {name: session.param(name) for name in ("baseline", "candidate")}
    text = requirements.release_text(studio)
    about = f"A version is released only if it meets them all. They are kept in {RELEASE_FILE}."
    heading = ("Release rules", about, [("Compare", url("compare", **pair))])
    if not requirements.may_edit_release(studio):
        show("parts.heading", *heading)
        show(
            "parts.callout",
            "open",
            f"{RELEASE_FILE} is read-only here. Ask whoever runs this studio to change it.",
        )
        show("parts.diff", [f" {line}" for line in text.splitlines()])
        return
    try:
        release = None if session.param("as") else parse_release(text or requirements.USUAL_RULES)
    except InputError:
        release = None
    draft = (
        forms.Draft("release rules", _fields(release))
        if release
        else forms.Draft("release file", {"text": text})
    )
    with widgets.header(*heading):
        forms.offer_discard(draft)
    form, preview = st.columns([3, 2], gap="large")
    with form:
        if release:
            _boxes(studio, draft)
            show("parts.link", "Edit the file as text", url("release-rules", **pair, **{"as": "text"}))
        else:
            draft.field(st.text_area, RELEASE_FILE, "text", height=360)
    with preview, session.explained(labels=LIMITS if release else None):
        edited = _text(release, draft, text) if release else draft["text"]
        parse_release(edited)
        show("compare.rule_changes", text, edited)
        if st.button("Save the rules", type="primary", disabled=edited == text):
            question = "Every decision in this studio, and in CI that reads this file, follows the new rules."
            forms.confirm(question, "Replace the rules", partial(_save, studio, draft, edited, text, pair))


def _fields(release: Release) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "ids": [rule.id for rule in release.rules],
        "exclude": ", ".join(release.exclude),
    }
    for rule in release.rules:
        for key, value in rule:
            fields[f"{rule.id}/{key}"] = (
                round(value * 100, 6) if key in SHARES and value is not None else value
            )
    return fields | {"realism": round(release.minimum_simulated_user_realism * 100, 6)}


def _boxes(studio: Studio, draft: forms.Draft) -> None:
    run = lookup.run_entry(studio, session.param("candidate")) if session.param("candidate") else None
    found = overview.set_of(studio, run) if run else None
    cited = {RULE_PREFIX + id: name for id, name in review.rule_names(found).items()} if found else {}
    for number, id in enumerate(draft["ids"]):
        with st.container(border=True, key=f"card rule {number}"):
            with st.container(horizontal=True, vertical_alignment="center"):
                show("set.item_heading", id, "")
                others = [other for other in draft["ids"] if other != id]
                st.button(
                    "Remove", f"remove {id}", on_click=draft.set, args=({"ids": others},), type="tertiary"
                )
            metrics = METRICS | cited
            metrics.setdefault(draft[f"{id}/metric"], draft[f"{id}/metric"])
            metric = draft.field(st.selectbox, "Measure", f"{id}/metric", metrics, format_func=metrics.get)
            for column, key in zip(st.columns(3), _limits(metric or ""), strict=False):
                with column:
                    span = {"min_value": 0.0, "max_value": 99.9, "step": 1.0, "format": "%g"}
                    bounds = span if key in SHARES else {"min_value": 0}
                    draft.field(
                        st.number_input, LIMITS[key], f"{id}/{key}", value=None, placeholder="Any", **bounds
                    )
            if metric != "agent_errors" and draft[f"{id}/max_drop"] is not None:
                label = "Also across revisions of the set, on the scenarios that they share"
                draft.field(st.checkbox, label, f"{id}/across_revisions")
    new = next(id for id in (f"rule-{n}" for n in count(1)) if id not in draft["ids"])
    added = {"ids": [*draft["ids"], new], f"{new}/metric": "pass_rate"}
    st.button("Add a rule", on_click=draft.set, args=(added,), icon=":material/add:")
    left, right = st.columns(2)
    with left:
        draft.field(
            st.text_input, "Scenarios that a run may leave out", "exclude", placeholder="Such as S-04, S-11"
        )
    with right:
        draft.field(st.number_input, "Realism needed (%)", "realism", 0.1, 99.9, step=1.0, format="%g")


def _limits(metric: str) -> list[str]:
    return ["max_failures"] if metric == "agent_errors" else list(LIMITS)


def _text(release: Release, draft: forms.Draft, text: str) -> str:
    """The file as it is, with its comments, unless the form says something else."""
    rules = []
    for id in draft["ids"]:
        given = {key: draft[f"{id}/{key}"] for key in _limits(draft[f"{id}/metric"])}
        limits = {k: round(v / 100, 8) if k in SHARES else v for k, v in given.items() if v is not None}
        across = "max_drop" in limits and bool(draft[f"{id}/across_revisions"])
        rules.append({"id": id, "metric": draft[f"{id}/metric"], "across_revisions": across, **limits})
    changes = {
        "rules": rules,
        "exclude": [id.strip() for id in draft["exclude"].split(",") if id.strip()],
        "minimum_simulated_user_realism": round(draft["realism"] / 100, 8),
    }
    edited = validated(Release, dict(release) | changes, "The rules")
    return text if text and edited == release else requirements.release_yaml(edited)


def _save(studio: Studio, draft: forms.Draft, text: str, replacing: str, pair: dict[str, str]) -> None:
    requirements.save_release(studio, text, replacing)
    draft.discard()
    session.go("compare", **pair)
