"""A studio: one studio.yaml, one database, and the application in hand. Every workflow starts from it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from policy_generator.base.errors import InputError, validated
from policy_studio.providers.settings import ModelSettings
from policy_studio.runner.settings import VersionSettings
from policy_studio.store.database import parse_url, sqlite_url
from policy_studio.store.store import Store
from policy_studio.workflows.project.config import DEFAULT, FILE_NAME, Config, Role, load_config, read_role

HOME = ".policy-studio"
LOCAL = "local"
"""Always names a model: the default local one, unless the registry says otherwise."""

OnProgress = Callable[[str, int, int], object]
"""Called with a stage, how much of it is done, and its size."""


def quietly(stage: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class Studio:
    config: Config
    store: Store
    application: str

    @classmethod
    def open(cls, config_path: Path | None = None, app: str | None = None) -> Self:
        config = load_config(config_path)
        folder = config.path.parent
        if config.database_url:
            url = parse_url(config.database_url, folder)
        else:
            url = sqlite_url(_home(folder) / "studio.db")
        return cls(config, Store(url, backups=folder / HOME / "backups"), app or config.application)

    def for_application(self, name: str) -> Self:
        return replace(self, application=name)

    @property
    def folder(self) -> Path:
        """Where studio.yaml is. Code and prompts are found from here."""
        return self.config.path.parent

    @property
    def home(self) -> Path:
        return _home(self.folder)

    def applications(self) -> list[str]:
        """The file's comes first."""
        return list(dict.fromkeys([self.config.application, *self.store.registry.applications()]))

    def models(self) -> dict[str, ModelSettings]:
        """The registry. studio.yaml wins on a clash."""
        stored = {
            name: validated(ModelSettings, settings, f'the stored model "{name}"')
            for name, settings in self.store.registry.models().items()
        }
        return {LOCAL: ModelSettings()} | stored | self.config.models

    def versions(self) -> dict[str, VersionSettings]:
        """This application's. studio.yaml wins on a clash."""
        declared = self.config.versions if self.application == self.config.application else {}
        return declared | {
            name: validated(VersionSettings, settings, f'the stored version "{name}"')
            for name, settings in self.store.registry.versions(self.application).items()
            if name not in declared
        }

    def model(
        self, role: Literal["generator", "simulated_user", "judge"], name: str | None = None
    ) -> ModelSettings:
        """The model called `name`, or else the one that studio.yaml gives the role."""
        config = self.config
        declared = {"generator": config.generator, "simulated_user": config.user_model, "judge": config.judge}
        return self._resolve(name or declared[role], role if name else f"{config.path}, {role}")

    def version(self, name: str | None = None) -> tuple[str, VersionSettings]:
        """The version called `name`, or else the default or only one, with its name."""
        versions = self.versions()
        if not versions and self.application != self.config.application:
            raise InputError(
                f'The application "{self.application}" has no version to test. Add one in the app, '
                f"or choose another application: {_names(self.applications())}."
            )
        if not versions:
            problem = "names no agent" if self.config.path.exists() else "does not exist"
            raise InputError(
                f'{self.config.path} {problem}. It needs "system: {{callable: module:function}}"; '
                "`policy-studio init` writes an example."
            )
        chosen = name or (next(iter(versions)) if len(versions) == 1 else DEFAULT)
        if chosen not in versions:
            raise InputError(
                f'{self.application} has no version "{chosen}". Give --app-version one of '
                f"{_names(versions)}, or add it under system.versions in {self.config.path}."
            )
        return chosen, versions[chosen]

    def version_model(self, version: VersionSettings) -> ModelSettings | None:
        """The model behind a prompt version. Other kinds have none."""
        where = f"{self.config.path}, the version's model"
        return self._resolve(read_role(version.model, where), where) if version.kind == "prompt" else None

    def _resolve(self, role: Role, where: str) -> ModelSettings:
        if isinstance(role, str):
            models = self.models()
            if role not in models:
                raise InputError(
                    f'{where}: no model is named "{role}". Use one of {_names(models)}, or add it under '
                    f'"models" in {FILE_NAME}.'
                )
            role = models[role]
        settings = role or ModelSettings()
        if settings.provider == LOCAL and settings.model and (self.folder / settings.model).is_dir():
            return settings.model_copy(update={"model": str(self.folder / settings.model)})
        return settings


def _home(folder: Path) -> Path:
    home = folder / HOME
    if not home.exists():
        home.mkdir(exist_ok=True)
        (home / ".gitignore").write_text("*\n")
    return home


def _names(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
