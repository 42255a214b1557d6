"""From a key in the environment, or a model's name, to a studio.yaml that puts it in every role."""

import os
import re
from pathlib import Path

import yaml

from policy_generator.base.documents import load_yaml, read_text
from policy_generator.base.errors import InputError, validated
from policy_studio.providers.connect import connect
from policy_studio.providers.settings import KEY_VARIABLES, ModelSettings
from policy_studio.runner.settings import UserSettings
from policy_studio.workflows.project.config import FILE_NAME, MAX_CONFIG_MB, load_config
from policy_studio.workflows.project.examples import copy_example
from policy_studio.workflows.reports.files import write_text

USUAL_MODELS = {"anthropic": "claude-sonnet-5-5", "openai": "gpt-6.1-sol", "google": "gemini-3.8-flash"}
_ADDRESS_VARIABLES = {
    "anthropic": "ANTHROPIC_BASE_URL",
    "openai": "OPENAI_BASE_URL",
    "openai_compatible": "OPENAI_BASE_URL",
    "google": "GOOGLE_GEMINI_BASE_URL",
    "azure": "AZURE_OPENAI_ENDPOINT",
}
"""The services' own SDKs read these, and a key that stands beside one is meant for that address."""
_NAME = "main"


def start_project(example: str, folder: Path, model: str | None) -> tuple[list[Path], dict[str, Path]]:
    """The example's files, and by key variable the configurations that are offered beside them.

    An offer is a file that nothing reads until the user names it, so no hosted model is called unasked.
    """
    if model:
        settings = _usable(_named(model))
        files = copy_example(example, folder)
        _write(folder / FILE_NAME, folder / FILE_NAME, settings)
        return files, {}
    files = copy_example(example, folder)
    offers = {}
    for provider in USUAL_MODELS:
        path = folder / f"studio.{provider}.yaml"
        if (variable := _key_found(provider)) and not path.exists():
            offers[variable] = _write(folder / FILE_NAME, path, _named(provider))
    return files, offers


def demo_project(example: str, folder: Path, model: str, config: Path | None) -> Path:
    """The configuration to use. A studio.yaml that is already there is left as it is."""
    own = folder / FILE_NAME
    if config:
        raise InputError("--model writes a configuration of its own. Give either --model or --config.")
    declared = load_config(own).models if (existed := own.exists()) else {}
    settings = _usable(declared.get(model) or _named(model))
    copy_example(example, folder, keep_existing=True)
    return _write(own, folder / "studio.demo.yaml" if existed else own, settings)


def _named(model: str) -> ModelSettings:
    provider, *name = re.split(r"[/:]", model, maxsplit=1)
    if not name and provider not in USUAL_MODELS:
        raise InputError(f"--model: give PROVIDER/MODEL, or one of {', '.join(USUAL_MODELS)}.")
    settings = {"provider": provider, "model": name[0] if name else USUAL_MODELS[provider]}
    if address := os.environ.get(_ADDRESS_VARIABLES.get(provider, "")):
        settings["base_url"] = address
    elif provider in ("azure", "openai_compatible"):
        raise InputError(f"--model: {provider} needs an address. Set {_ADDRESS_VARIABLES[provider]}.")
    if variable := _key_found(provider):
        settings["api_key_env"] = variable
    return validated(ModelSettings, settings, f"The model {model}")


def _key_found(provider: str) -> str | None:
    names = (KEY_VARIABLES.get(provider, ""), "GEMINI_API_KEY" if provider == "google" else "")
    return next((name for name in names if os.environ.get(name, "").strip()), None)


def _usable(settings: ModelSettings) -> ModelSettings:
    connect(settings)  # A missing key is reported before any file is written.
    return settings


def _write(source: Path, target: Path, model: ModelSettings) -> Path:
    config = load_yaml(read_text(source, MAX_CONFIG_MB), str(source)) or {}
    system = config.get("system") or {}
    user = system.get("simulated_user")
    kept = {k: v for k, v in user.items() if k in UserSettings.model_fields} if isinstance(user, dict) else {}
    config |= {
        "system": system | {"simulated_user": {"model": _NAME} | kept},
        "models": (config.get("models") or {})
        | {_NAME: model.model_dump(mode="json", exclude_defaults=True)},
        "generator": _NAME,
        "judge": _NAME,
    }
    write_text(target, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
    return target
