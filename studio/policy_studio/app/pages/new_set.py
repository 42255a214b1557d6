"""A new set: from a policy that is uploaded or typed, from an earlier set's, or from a file of scenarios."""

from dataclasses import asdict
from functools import partial

import streamlit as st

from policy_generator.inputs.converters.files import MAX_DOCUMENT_MB
from policy_generator.inputs.records import MAX_RECORDS_MB
from policy_generator.inputs.scenario_file import MAX_SCENARIOS_MB
from policy_generator.inputs.tools import MAX_SPEC_MB
from policy_generator.playbook.file import MAX_PLAYBOOK_MB, parse_playbook
from policy_studio.app import forms, session, widgets
from policy_studio.app.views import show, url
from policy_studio.workflows.jobs.launch import launch_set
from policy_studio.workflows.project import first_steps, lookup
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.sets.create import MAX_COUNT, import_set, plan_set
from policy_studio.workflows.sets.sources import Source, inspect, uploaded_policies

LABELS = {"count": "Scenarios", "now": "Today's date in the scenarios", "max_cost": "Cost limit"}


def page() -> None:
    studio, revises = session.studio(), session.param("revises") or None
    start = first_steps.example_start() if session.param("example") else first_steps.Start()
    about = "Each rule in the policy becomes scenarios."
    if revises:
        studio = session.studio(lookup.find_set(studio, revises, scenarios=False).application)
        start = first_steps.revision_start(studio, revises)
        about = f"{revises} stays as it is. Scenarios that the change does not touch are carried over."
    session.pin(app=studio.application)
    draft = draft_of(studio, revises, start)
    with widgets.header("Revise the set" if revises else "New set", about, [(studio.application, url(""))]):
        forms.offer_discard(draft)
        if not revises and st.button("Import scenarios", icon=":material/upload:"):
            _import(studio)

    form, preview = st.columns(2, gap="large")
    with form:
        _policy(draft)
        tools = draft.file("Tool spec (optional)", "tools", MAX_SPEC_MB, partial(inspect, None))
        name, count = st.columns([2, 1])
        with name:
            draft.field(st.text_input, "Name", "name", placeholder="Such as Refunds", max_chars=80)
        with count:
            draft.field(
                st.number_input, "Scenarios", "count", 1, MAX_COUNT, value=None, placeholder="As needed"
            )
        models = widgets.model_names(studio, "generator")
        draft.field(st.selectbox, "Model that writes the scenarios", "model", models, format_func=models.get)
        with st.expander(
            "Records, playbook, date and cost limit", bool(draft["records"] or draft["playbook"])
        ):
            records = draft.file(
                "Records for the scenarios to use", "records", MAX_RECORDS_MB, first_steps.check_records
            )
            playbook = draft.file(
                "Playbook, in place of a new one", "playbook", MAX_PLAYBOOK_MB, check_playbook
            )
            draft.field(
                st.text_input, LABELS["now"], "now", placeholder="The policy's own, or such as 2025-06-10"
            )
            widgets.cost_limit(draft)
        if start.carried:
            show("new_set.carried", revises, [what for key, what in start.carried.items() if not draft[key]])
    with preview, session.explained(labels=LABELS):
        if not draft["policy"].strip():
            show("new_set.nothing_yet")
        else:
            _preview(studio, draft, revises, tools, records, playbook)


def draft_of(studio: Studio, revises: str | None, start: first_steps.Start) -> forms.Draft:
    form = f"revise {revises}" if revises else f"new set {studio.application} {start.name}"
    return forms.Draft(form, asdict(start))


def check_playbook(source: Source) -> None:
    parse_playbook(source.text, source.name)


def _policy(draft: forms.Draft) -> None:
    def accept(files: list[forms.File]) -> None:
        """The files fill the box, to be edited there. They replace someone's words only if they agree."""
        source = uploaded_policies(files)
        first_steps.check_policy(source)
        if draft["policy"].strip() and draft["policy"] != source.text:
            show("parts.callout", "open", f"Replace the policy below with {source.name}?")
            with st.container(horizontal=True):
                agreed, declined = st.button("Replace it", type="primary"), st.button("Keep it")
            if declined:
                draft.taken("policy")
            if not agreed:
                return
        draft.set({"policy": source.text, "file": source.name})
        draft.taken("policy")

    draft.upload(
        "Policy files: Word, PDF, HTML, Markdown or text", "policy", MAX_DOCUMENT_MB, accept, several=True
    )
    draft.field(st.text_area, "Policy", "policy", height=240, placeholder="Upload it above, or type it here.")


def _preview(
    studio: Studio,
    draft: forms.Draft,
    revises: str | None,
    tools: Source | None,
    records: Source | None,
    playbook: Source | None,
) -> None:
    policy = Source(draft["file"] or "Policy", draft["policy"])
    plan = plan_set(
        studio,
        policy,
        tools,
        records,
        count=draft["count"],
        model=draft["model"] or None,
        name=draft["name"].strip() or None,
        revises=revises,
        playbook=playbook,
        now=(draft["now"] or "").strip() or None,
        max_cost=draft["max_cost"],
    )
    show("new_set.preview", inspect(policy, None).passages, plan.draft.tools)
    for warning in plan.warnings:
        show("parts.callout", "open", warning)
    if draft.refused:
        show(
            "parts.callout",
            "open",
            "An upload in the form is not in use yet. Settle it, or remove it, to go on.",
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        show("new_set.estimate", plan)
        if st.button("Generate scenarios", type="primary", disabled=draft.refused) and not draft.refused:
            set_id = launch_set(studio, plan)
            draft.discard()
            session.go("set", id=set_id)


@st.dialog("Import scenarios")
def _import(studio: Studio) -> None:
    limits = {"Scenarios, as JSON Lines": MAX_SCENARIOS_MB, "Their tool spec (optional)": MAX_SPEC_MB}
    with session.explained():
        given = [(forms.upload(label, label, limit), limit) for label, limit in limits.items()]
        scenarios, tools = (Source.uploaded(*files[0], limit) if files else None for files, limit in given)
        if st.button("Import", type="primary", disabled=not scenarios) and scenarios:
            session.go("set", id=import_set(studio, scenarios, tools).id)
