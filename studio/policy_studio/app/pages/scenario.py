"""Correcting, adding or dropping a scenario. Each makes a revision: the set itself never changes."""

from functools import partial
from itertools import count

import streamlit as st

from policy_generator.scenario import Scenario
from policy_studio.app import forms, session, widgets
from policy_studio.app import scenario_fields as fields
from policy_studio.app.scenario_fields import GROUPS, Data, Field
from policy_studio.app.views import show, url
from policy_studio.results.sets import SimulationSet
from policy_studio.workflows.project import lookup
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.sets import review, revise
from policy_studio.workflows.sets.create import ready_set

LETTERS = dict(zip(GROUPS, "DHBTF", strict=True))
"""What the ids of new items start with."""


def page() -> None:
    found = ready_set(session.studio(), session.param("set"))
    studio = session.studio(found.application)
    source_id = session.param("id") or session.param("like")
    source = next((scenario for scenario in found.scenarios if scenario.id == source_id), None)
    if source_id and not source:
        raise lookup.NotFoundError(source_id)
    corrected = source if session.param("id") else None
    form = f"scenario {found.id} {session.param('id')} {session.param('like')}"
    data = _with_items(_start(studio, found, source, bool(corrected)), forms.Draft(form))
    start = {name: field.text(owner) for name, _, field, owner in fields.boxes(data)}
    draft = forms.Draft(form, start | {"added": {}, "removed": []})

    trail = [(found.application, url("")), (found.name, url("set", id=found.id, scenario=source_id))]
    title = f"Correct {source_id}" if corrected else "Add a scenario"
    with widgets.header(title, f"Saving makes a revision. {found.id} and its runs stay as they are.", trail):
        forms.offer_discard(draft)
        if corrected and st.button("Drop this scenario", icon=":material/delete:"):
            question = f"Make a revision of {found.id} without {source_id}?"
            forms.confirm(question, "Drop it", partial(_save, studio, found, draft, drop=source_id))
    boxes, preview = st.columns(2, gap="large")
    with boxes, st.container(key="boxes"):
        _boxes(found, data, draft)
    with preview, st.container(key="preview"), session.explained(labels=fields.labels(data)):
        if not (source or draft.changed):
            show("parts.callout", "next", "Describe a customer, and add what the agent must or must not do.")
            return
        made = fields.filled_in(data, draft.__getitem__)
        if corrected:
            show("set.edits", fields.differences(corrected, made))
        else:
            show("set.scenario", found, made, None, False)
        if st.button("Save as a revision", type="primary", disabled=made == corrected):
            _save(studio, found, draft, put=made)


def _start(studio: Studio, found: SimulationSet, source: Scenario | None, correcting: bool) -> Data:
    if source and correcting:
        return fields.as_data(source)
    id = revise.next_scenario_id(studio, found.id)
    return fields.as_data(source) | {"id": id, "basis": []} if source else fields.blank(id)


def _with_items(data: Data, draft: forms.Draft) -> Data:
    """With the items that the draft adds, and without those that it removes."""
    removed = draft["removed"] or ()
    for id, group in (draft["added"] or {}).items():
        data["expected"][group].append({"id": id})
    for group in GROUPS:
        data["expected"][group] = [item for item in data["expected"][group] if item["id"] not in removed]
    for call in data["expected"]["tool_calls"]:
        call["after"] = [earlier for earlier in call.get("after", ()) if earlier not in removed]
    return data


def _boxes(found: SimulationSet, data: Data, draft: forms.Draft) -> None:
    show("parts.section", "The customer")
    for field in fields.CUSTOMER:
        _box(draft, field, field.path)
    show("parts.section", "Items to check")
    items = fields.items(data)
    options = {
        fields.RULE: review.rule_names(found),
        fields.TOOL: {tool.name: tool.name for tool in found.tools},
        fields.BEFORE: {id: id for id, (group, _) in items.items() if group == "tool_calls"},
    }
    for number, (id, (group, item)) in enumerate(items.items()):
        with st.container(border=True, key=f"card item {number}"):
            with st.container(horizontal=True, vertical_alignment="center"):
                show("set.item_heading", id, GROUPS[group])
                if st.button("Remove", f"remove {id}", type="tertiary"):
                    removal = partial(draft.set, {"removed": [*draft["removed"], id]})
                    forms.confirm(f"Take {id} out of this scenario?", "Remove", removal)
            for field in fields.item_fields(group, item):
                _box(draft, field, f"{id}/{field.path}", options.get(field))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        group = st.selectbox("Another item", GROUPS, format_func=GROUPS.__getitem__)
        ids = (f"{LETTERS[group]}{n}" for n in count(1))
        id = next(id for id in ids if id not in items and id not in draft["removed"])
        st.button("Add the item", on_click=draft.set, args=({"added": draft["added"] | {id: group}},))
    with st.expander("Records, tools and the reason"):
        for field in fields.backing(data):
            _box(draft, field, field.path)


def _box(draft: forms.Draft, field: Field, name: str, options: dict[str, str] | None = None) -> None:
    if options or (options is not None and field is fields.BEFORE):
        known = {draft[name]: draft[name]} | {"": "None"} | options
        draft.field(st.selectbox, field.label, name, sorted(known), format_func=known.get)
    elif field.spelling is fields.TICK:
        draft.field(st.checkbox, field.label, name)
    else:
        draft.field(st.text_area, field.label, name, height="content", placeholder=field.hint)


def _save(
    studio: Studio, found: SimulationSet, draft: forms.Draft, put: Scenario | None = None, drop: str = ""
) -> None:
    made = revise.revise(studio, found.id, put=[put] if put else [], drop=[drop] if drop else [])
    draft.discard()
    session.go("set", id=made.id, tab="changes")
