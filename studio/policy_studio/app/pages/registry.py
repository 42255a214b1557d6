"""The models that any role may use, and the versions of an application."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from policy_generator.base.documents import load_yaml
from policy_studio.app import forms, session, widgets
from policy_studio.app.messages import for_page
from policy_studio.app.views import show
from policy_studio.providers.settings import KEY_VARIABLES, ModelSettings
from policy_studio.workflows.project import registry
from policy_studio.workflows.project.doctor import check_connection
from policy_studio.workflows.project.studio import LOCAL, Studio

PROVIDERS = {
    "openai_compatible": "A server of your own (OpenAI-compatible)",
    "openai": "OpenAI",
    "anthropic": "Anthropic",
    "google": "Google",
    "bedrock": "Amazon Bedrock, with the server's AWS profile",
    "local": "On this machine, from Hugging Face",
}
CAPABILITIES = {"": "As usual for this provider", "strong": "Strong", "weak": "Weak: a small model"}
AGENTS = {"http": "An HTTP endpoint", "prompt": "A prompt"}
LABELS = {
    "model": "Model",
    "base_url": "Address",
    "api_key_env": "Environment variable that holds the key",
    "prices.input": "Tokens in",
    "prices.output": "Tokens out",
    "http.url": "Address",
    "http.body": "Request body",
    "http.answer": "Where the answer is in the response",
    "prompt_text": "System prompt",
}


def page() -> None:
    studio = session.studio()
    with widgets.header("Models and versions", "Those in studio.yaml, and those added here."):
        widgets.pick_application(studio)
        if st.button("New application"):
            _add_application(studio)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        show(
            "parts.section", f"Versions of {studio.application}", "The agents that a set can be run against."
        )
        if st.button("Add a version", icon=":material/add:"):
            _version(studio, "")
    declared = registry.declared_versions(studio)
    with st.container(key="rows versions", gap=None):
        for name, version in (versions := studio.versions()).items():
            with st.container(horizontal=True, vertical_alignment="center"):
                show("registry.version", name, version.redacted(), name in declared)
                if name not in declared:
                    _edit_or_delete(studio, "version", name, _version, registry.delete_version)
        if not versions:
            show("parts.note", "None yet. Add your agent's HTTP address, or a prompt for a model to play it.")

    with st.container(horizontal=True, vertical_alignment="bottom"):
        show("parts.section", "Models", "Any of them can write scenarios, play the user or judge.")
        if st.button("Add a model", icon=":material/add:"):
            _model(studio, "")
    with st.container(key="rows models", gap=None):
        for name, model in studio.models().items():
            with st.container(horizontal=True, vertical_alignment="center"):
                show("registry.model", name, model.redacted(), name in studio.config.models)
                tested = st.button("Test", f"test {name}", type="tertiary")
                if name not in (LOCAL, *studio.config.models):
                    _edit_or_delete(studio, "model", name, _model, registry.delete_model)
            if tested:
                _test(model)


def _edit_or_delete(
    studio: Studio,
    kind: str,
    name: str,
    edit: Callable[[Studio, str], None],
    delete: Callable[[Studio, str], None],
) -> None:
    if st.button("Edit", f"edit {kind} {name}", type="tertiary"):
        edit(studio, name)
    if st.button("Delete", f"delete {kind} {name}", type="tertiary"):
        question = f'Delete the {kind} "{name}"? Its results are kept, but its runs cannot be resumed.'
        forms.confirm(question, "Delete", partial(delete, studio, name))


def _test(model: ModelSettings) -> None:
    with st.spinner("Asking the model"):
        check = check_connection(model.identity, model)
    show("parts.callout", "passed" if check.status == "ok" else "failed", for_page(check.detail, LABELS))


@st.dialog("New application")
def _add_application(studio: Studio) -> None:
    with st.form("application", border=False):
        name = st.text_input("Name", placeholder="Such as support-desk")
        if st.form_submit_button("Save", type="primary"):
            with session.explained():
                session.go("models", app=registry.add_application(studio, name).application)


@st.dialog("Model")
def _model(studio: Studio, editing: str) -> None:
    """Not a draft: people paste a key into these fields by mistake, and a key must never be stored."""
    was = studio.models()[editing].model_dump(mode="json", exclude_defaults=True) if editing else {}
    provider = _select("Provider", PROVIDERS, was.get("provider", LOCAL if editing else ""))
    name = st.text_input("Name", editing, placeholder="What you will call it here", disabled=bool(editing))
    fields = {"provider": provider, "base_url": "", "api_key_env": ""}
    fields["model"] = st.text_input("Model", was.get("model", ""), placeholder="The provider's name for it")
    if provider == "openai_compatible":
        hint = "http://localhost:11434/v1"
        fields["base_url"] = st.text_input("Address", was.get("base_url", ""), placeholder=hint)
        show("parts.note", "A server that needs a key is declared in studio.yaml.")
    elif provider in KEY_VARIABLES:
        usual = was.get("api_key_env") if was.get("provider") == provider else None
        fields["api_key_env"] = st.text_input(LABELS["api_key_env"], usual or KEY_VARIABLES[provider])
        show("parts.note", "Only the variable's name is stored, never the key.")
    fields["capability"] = _select("Capability", CAPABILITIES, was.get("capability", ""))
    settings = _filled(was | {key: (value or "").strip() for key, value in fields.items()} | _prices(was))
    with st.container(horizontal=True):
        save, test = st.button("Save", type="primary"), st.button("Test connection")
    with session.explained(labels=LABELS):
        if test:
            _test(registry.check_model(studio, settings))
        _save(partial(registry.add_model, studio, name, settings), save, bool(editing))


@st.dialog("Version")
def _version(studio: Studio, editing: str) -> None:
    """Only the prompt is a draft: an address or a body may hold a key, which must never be stored."""
    was = studio.versions()[editing].model_dump(mode="json", exclude_defaults=True) if editing else {}
    draft = forms.Draft(f"version {studio.application} {editing}", {"prompt": was.get("prompt_text", "")})
    kind = st.radio("The agent is", AGENTS, int(bool(draft["prompt"])), AGENTS.__getitem__, horizontal=True)
    name = st.text_input("Name", editing, placeholder="Such as staging", disabled=bool(editing))
    http = was.get("http", {})
    settings: dict[str, Any] = was | dict.fromkeys(("http", "prompt_text", "model", "tool_calls"))
    if kind == "prompt":
        settings["prompt_text"] = draft.field(st.text_area, "System prompt", "prompt", height=200)
        settings["model"] = _select(
            "Model", {model: model for model in studio.models()}, was.get("model", "")
        )
    else:
        address = st.text_input("Address", http.get("url", ""), placeholder="http://localhost:8000/chat")
        if st.checkbox("Its tool calls are uploaded after each run", was.get("tool_calls") == "uploaded"):
            settings["tool_calls"] = "uploaded"
        with st.expander("If it does not speak OpenAI's chat format", "body" in http):
            template = json.dumps(http["body"], ensure_ascii=False) if "body" in http else ""
            body = st.text_area("Request body", template, placeholder='{"text": "{{message}}"}')
            answer = st.text_input(LABELS["http.answer"], http.get("answer", ""), placeholder="reply.text")
    save = st.button("Save", type="primary")

    def add(*, replace: bool) -> None:
        if kind == "http":
            typed = {"body": load_yaml(body, "Request body"), "answer": (answer or "").strip()}
            settings["http"] = _filled(http | typed) | {"url": (address or "").strip()}
        registry.add_version(
            studio, name, {k: v for k, v in settings.items() if v is not None}, replace=replace
        )
        draft.discard()

    with session.explained(labels=LABELS):
        _save(add, save, bool(editing))


def _prices(was: dict[str, Any]) -> dict[str, Any]:
    given = {}
    with st.expander("Prices for a million tokens, if the model is not a well-known one", "prices" in was):
        for column, side in zip(st.columns(2), ("input", "output"), strict=True):
            price = was.get("prices", {}).get(side)
            given[side] = column.number_input(LABELS[f"prices.{side}"], 0.0, value=price, format="%g")
    return {"prices": _filled(given) or None}


def _save(add: Callable[..., object], pressed: bool, editing: bool) -> None:
    agreed = st.session_state.get("replace it", False)
    if not (pressed or agreed):
        return
    try:
        add(replace=editing or agreed)
    except registry.NameTakenError as error:
        show("parts.callout", "open", f"{error} Replace it, or change the name above.")
        st.button("Replace it", "replace it")
    else:
        st.rerun()


def _select(label: str, options: dict[str, str], current: str) -> str:
    index = list(options).index(current) if current in options else 0
    return st.selectbox(label, options, index, options.__getitem__)


def _filled(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value not in ("", None)}
