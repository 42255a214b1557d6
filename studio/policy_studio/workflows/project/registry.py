"""Adding applications, models and versions from the browser.

Whoever can edit studio.yaml is trusted with the server; whoever can open the app is not. So nothing added
here may name code, a file on the server, or an address to send an environment variable to.
"""

import re
from collections.abc import Collection, Mapping

from policy_generator.base.errors import InputError, validated
from policy_studio.providers.settings import ModelSettings
from policy_studio.runner.settings import VersionSettings
from policy_studio.workflows.project.studio import LOCAL, Studio


class NameTakenError(InputError):
    """Ask, and then call again with `replace`."""


def add_application(studio: Studio, name: str) -> Studio:
    """The studio, turned to that application."""
    name = _free_name(name, "An application", ())
    studio.store.registry.put_application(name, {})
    return studio.for_application(name)


def add_model(
    studio: Studio, name: str, settings: Mapping[str, object], *, replace: bool = False
) -> ModelSettings:
    """The keys are those of studio.yaml. Only a model that was added here can be replaced."""
    name = _free_name(name, "A model", {LOCAL, *studio.config.models})
    model = check_model(studio, settings)
    if name in studio.models() and not replace:
        raise NameTakenError(f'There is a model named "{name}" already.')
    studio.store.registry.put_models({name: model.model_dump(mode="json", exclude_defaults=True)})
    return model


def check_model(studio: Studio, settings: Mapping[str, object]) -> ModelSettings:
    """Settings from a form, once they are safe to connect to."""
    model = validated(ModelSettings, dict(settings), "The model")
    model.check_untrusted()
    if model.provider == LOCAL and model.model and (studio.folder / model.model).exists():
        raise InputError("A folder on the server cannot be named here. Declare this model in studio.yaml.")
    return model


def add_version(
    studio: Studio, name: str, settings: Mapping[str, object], *, replace: bool = False
) -> VersionSettings:
    """An `http` or `prompt_text` version. Only one that was added here can be replaced."""
    name = _free_name(name, "A version", declared_versions(studio))
    version = validated(VersionSettings, dict(settings), "The version")
    version.check_untrusted()
    studio.version_model(version)
    if name in studio.versions() and not replace:
        raise NameTakenError(f'There is a version named "{name}" already.')
    stored = version.model_dump(mode="json", exclude_defaults=True)
    studio.store.registry.put_application(studio.application, {name: stored})
    return version


def declared_versions(studio: Studio) -> Collection[str]:
    """The application's versions that only studio.yaml can change."""
    return studio.config.versions if studio.application == studio.config.application else ()


def delete_version(studio: Studio, name: str) -> None:
    """Its runs are kept."""
    studio.store.registry.delete_version(studio.application, name)


def delete_model(studio: Studio, name: str) -> None:
    for application in studio.applications():
        for user, version in studio.for_application(application).versions().items():
            if version.model == name:
                raise InputError(
                    f'The version "{user}" of {application} runs on this model. Change or delete it first.'
                )
    if name in (studio.config.generator, studio.config.user_model, studio.config.judge):
        raise InputError("studio.yaml gives this model a role. Name another model there first.")
    studio.store.registry.delete_model(name)


def _free_name(name: str, what: str, declared: Collection[str]) -> str:
    name = name.strip()
    if not re.fullmatch(r"\w[\w .-]{0,63}", name):
        raise InputError(f"{what} needs a name of up to 64 letters, digits, spaces, dots and dashes.")
    if name in declared:
        raise InputError(f'"{name}" is built in or declared in studio.yaml. Choose another name.')
    return name
