"""From settings to a model."""

import os
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager
from dataclasses import replace

from policy_generator.base.errors import InputError
from policy_generator.llm.model import Completion, ModelUnavailableError, Provider, Request
from policy_studio.providers.prices import cost_of
from policy_studio.providers.settings import LOCAL_MODEL, ModelSettings


class Connection:
    """A model that prices its answers, and remembers an outage so that a run can stop on it."""

    def __init__(self, model: Provider, settings: ModelSettings) -> None:
        self.capability = settings.capable_of
        self._model = model
        self._settings = settings
        self.outage: str | None = None

    @property
    def identity(self) -> str:
        return self._model.identity

    async def complete(self, request: Request) -> Completion:
        if self.outage:
            raise ModelUnavailableError(self.outage)
        try:
            completion = await self._model.complete(request)
        except ModelUnavailableError as error:
            self.outage = str(error)
            raise
        if (cost := cost_of(self._settings, completion)) is None:
            return completion
        return replace(completion, usage=completion.usage.model_copy(update={"cost": cost}))


def connect(settings: ModelSettings) -> AbstractAsyncContextManager[Connection]:
    """A missing key is reported by this call. Nothing is contacted or loaded before the first request."""
    return _open(settings, _key(settings))


def _key(settings: ModelSettings) -> str | None:
    if not (variable := settings.key_variable):
        return None
    key = os.environ.get(variable, "").strip()
    if not key:
        raise InputError(f"{settings.identity} needs an API key. Set the environment variable {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds characters that no API key has. Copy the key again.")
    return key


@asynccontextmanager
async def _open(settings: ModelSettings, key: str | None) -> AsyncIterator[Connection]:
    if settings.provider == "local":
        from policy_studio.providers.local import LocalModel
        from policy_studio.providers.prompted_tools import PromptedTools

        yield Connection(PromptedTools(LocalModel(settings.model or LOCAL_MODEL)), settings)
        return
    from policy_studio.providers.anthropic import Anthropic
    from policy_studio.providers.openai import OpenAI
    from policy_studio.providers.remote import RemoteModel

    dialect = (
        Anthropic() if settings.provider == "anthropic" else OpenAI(hosted=settings.provider == "openai")
    )
    async with aclosing(RemoteModel(settings, dialect, key)) as model:
        yield Connection(model, settings)
