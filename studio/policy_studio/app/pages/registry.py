"""The models that any role may use, and the versions of an application."""

import streamlit as st

from policy_generator.base.documents import load_yaml
from policy_studio.app import session, widgets
from policy_studio.app.views import show
from policy_studio.providers.settings import ModelSettings
from policy_studio.workflows.project import registry
from policy_studio.workflows.project.doctor import check_connection
from policy_studio.workflows.project.studio import Studio

PROVIDERS = {
    "openai_compatible": "A server of your own (OpenAI-compatible)",
    "openai": "OpenAI",
    "anthropic": "Anthropic",
    "local": "On this machine, from Hugging Face",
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
            _add_version(studio)
    declared = studio.config.versions if studio.application == studio.config.application else {}
    show("registry.versions", studio.versions(), declared)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        show("parts.section", "Models", "Any of them can write scenarios, play the user or judge.")
        if st.button("Add a model", icon=":material/add:"):
            _add_model(studio)
    models = studio.models()
    show("registry.models", models, studio.config.models)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Model to test", models, len(models) - 1, width=260)
        test = st.button("Test connection")
    if test:
        _test(models[name])


def _test(model: ModelSettings) -> None:
    with st.spinner("Asking the model"):
        check = check_connection(model.identity, model)
    show("parts.callout", "passed" if check.status == "ok" else "failed", check.detail)


@st.dialog("New application")
def _add_application(studio: Studio) -> None:
    with st.form("application", border=False):
        name = st.text_input("Name", placeholder="Such as support-desk")
        if st.form_submit_button("Save", type="primary"):
            with session.explained():
                session.go("models", app=registry.add_application(studio, name).application)


@st.dialog("Add a model")
def _add_model(studio: Studio) -> None:
    provider = st.selectbox("Provider", PROVIDERS, format_func=PROVIDERS.__getitem__)
    with st.form("model", border=False):
        name = st.text_input("Name", placeholder="What you will call it here")
        fields = {
            "provider": provider,
            "model": st.text_input("Model", placeholder="The provider's name for it"),
        }
        if provider == "openai_compatible":
            fields["base_url"] = st.text_input("Address", placeholder="http://localhost:11434/v1")
            show("parts.note", "A server that needs a key is declared in studio.yaml.")
        elif provider != "local":
            usual = f"{provider.upper()}_API_KEY"
            fields["api_key_env"] = st.text_input("Environment variable that holds the key", usual)
            show("parts.note", "Only the variable's name is stored, never the key.")
        with st.container(horizontal=True):
            save, test = (
                st.form_submit_button("Save", type="primary"),
                st.form_submit_button("Test connection"),
            )
    settings = {key: value.strip() for key, value in fields.items() if value.strip()}
    with session.explained():
        if test:
            _test(registry.check_model(studio, settings))
        if save:
            registry.add_model(studio, name, settings)
            st.rerun()


@st.dialog("Add a version")
def _add_version(studio: Studio) -> None:
    kind = st.radio("The agent is", ("An HTTP endpoint", "A prompt"), horizontal=True)
    with st.form("version", border=False):
        name = st.text_input("Name", placeholder="Such as staging")
        if kind == "A prompt":
            prompt, model = st.text_area("System prompt", height=200), st.selectbox("Model", studio.models())
        else:
            address = st.text_input("Address", placeholder="http://localhost:8000/chat")
            uploaded = st.checkbox("Its tool calls are uploaded after each run")
            with st.expander("If it does not speak OpenAI's chat format"):
                body = st.text_area("Request body", placeholder='{"text": "{{message}}"}')
                answer = st.text_input("Where the answer is in the response", placeholder="reply.text")
        if not st.form_submit_button("Save", type="primary"):
            return
    with session.explained():
        if kind == "A prompt":
            registry.add_version(studio, name, {"prompt_text": prompt, "model": model})
        else:
            http = {"url": address.strip(), "body": load_yaml(body, "Request body")}
            http |= {"answer": answer.strip()} if answer.strip() else {}
            registry.add_version(
                studio, name, {"http": http, "tool_calls": "uploaded" if uploaded else "recorded"}
            )
        st.rerun()
