"""studio.yaml."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from policy_generator.base.documents import load_yaml, read_text
from policy_generator.base.errors import InputError, validated
from policy_generator.base.frozen import Frozen
from policy_generator.scenario import Text
from policy_studio.providers.settings import ModelSettings
from policy_studio.runner.settings import UserSettings, VersionSettings

FILE_NAME = "studio.yaml"
DEFAULT = "default"
"""The name of the application when the file gives none, and of the version that `system` itself declares."""
MAX_CONFIG_MB = 1
MAX_REPLICATES = 1000

Role = str | ModelSettings | None
"""A model by name or inline. None is the local model."""


@dataclass(frozen=True)
class Config:
    path: Path
    """Where the file is, or would be."""
    application: str = DEFAULT
    versions: dict[str, VersionSettings] = field(default_factory=dict)
    models: dict[str, ModelSettings] = field(default_factory=dict)
    generator: Role = None
    judge: Role = None
    user_model: Role = None
    user: UserSettings = field(default_factory=UserSettings)
    replicates: int = 1
    database_url: str | None = field(default=None, repr=False)


class _File(Frozen):
    system: dict[str, Any] | None = None
    models: dict[Text, Any] | None = None
    generator: Any = None
    judge: Any = None
    replicates: int = Field(default=1, ge=1, le=MAX_REPLICATES, strict=True)
    database_url: Text | None = None


class _System(Frozen):
    name: Text = DEFAULT
    simulated_user: Any = None
    versions: dict[Text, Any] | None = None


def load_config(path: Path | None = None) -> Config:
    """A file that is named must exist. Without one in the working directory, everything has its default."""
    if path is None:
        path = Path(FILE_NAME)
        if not path.exists():
            if (near := path.with_suffix(".yml")).exists():
                raise InputError(f"{near} is not read. Rename it to {path}, or name it with --config.")
            return Config(path.absolute())
    elif path.is_dir():
        path /= FILE_NAME
    return parse_config(read_text(path, MAX_CONFIG_MB), path)


def parse_config(text: str, path: Path) -> Config:
    data = load_yaml(text, str(path))
    file = validated(_File, {} if data is None else data, str(path))
    inline, own = _split(file.system or {}, VersionSettings)
    system = validated(_System, own, f"{path}, system")

    versions = {DEFAULT: _version(inline, f"{path}, system")} if inline else {}
    for name, settings in (system.versions or {}).items():
        if name in versions:
            raise InputError(f'{path}, system.versions: "{name}" is the version in system itself. Rename it.')
        versions[name] = _version(settings, f"{path}, system.versions.{name}")

    where = f"{path}, system.simulated_user"
    user, model = _split(system.simulated_user, UserSettings)
    if isinstance(model, dict) and list(model) == ["model"]:
        model = model["model"]
    return Config(
        path=path.absolute(),
        application=system.name,
        versions=versions,
        models={
            name: validated(ModelSettings, settings, f"{path}, models.{name}")
            for name, settings in (file.models or {}).items()
        },
        generator=read_role(file.generator, f"{path}, generator"),
        judge=read_role(file.judge, f"{path}, judge"),
        user_model=read_role(model, where),
        user=validated(UserSettings, user, where),
        replicates=file.replicates,
        database_url=file.database_url,
    )


def read_role(value: object, where: str) -> Role:
    if value is None or value == {}:
        return None
    return value if isinstance(value, str) else validated(ModelSettings, value, where)


def _version(data: object, where: str) -> VersionSettings:
    version = validated(VersionSettings, data, where)
    read_role(version.model, f"{where}.model")
    return version


def _split(data: Any, kind: type[Frozen]) -> tuple[dict[str, Any], Any]:
    """The keys that belong to `kind`, and whatever else there is."""
    if not isinstance(data, dict):
        return {}, data
    taken = {key: value for key, value in data.items() if key in kind.model_fields}
    return taken, {key: value for key, value in data.items() if key not in taken}
