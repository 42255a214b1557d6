"""From settings to a model."""

import os
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from policy_generator.base.errors import InputError
from policy_generator.llm.model import Completion, ModelUnavailableError, Provider, Request
from policy_studio.providers.prices import cost_of
from policy_studio.providers.settings import LOCAL_MODEL, ModelSettings
from policy_studio.web import header_secrets, read_headers, secrets_in

if TYPE_CHECKING:
    from policy_studio.providers.remote import RemoteModel
    from policy_studio.providers.wire import Wire

_EXTRAS = {"google": "google.genai", "bedrock": "boto3"}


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
    if (package := _EXTRAS.get(settings.provider)) and not is_installed(package):
        raise InputError(f"{settings.identity} needs an extra. Install policy-studio[{settings.provider}].")
    return _open(settings, _key(settings), read_headers(settings.headers, settings.identity))


def is_installed(package: str) -> bool:
    return bool(find_spec(package.partition(".")[0]) and find_spec(package))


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
async def _open(
    settings: ModelSettings, key: str | None, headers: dict[str, str]
) -> AsyncIterator[Connection]:
    if settings.provider == "local":
        from policy_studio.providers.local.model import LocalModel
        from policy_studio.providers.prompted_tools import PromptedTools

        yield Connection(PromptedTools(LocalModel(settings.model or LOCAL_MODEL)), settings)
        return
    async with aclosing(_remote(settings, key, headers)) as model:
        yield Connection(model, settings)


def _remote(settings: ModelSettings, key: str | None, headers: dict[str, str]) -> "RemoteModel":
    from policy_studio.providers.compatible import ChatCompletions
    from policy_studio.providers.remote import RemoteModel

    def hosted(without_v1: bool = False) -> "Wire":
        from policy_studio.providers.hosted import Hosted

        return Hosted(settings, key, headers, without_v1=without_v1)

    secrets = [key or "", *secrets_in(settings.address), *header_secrets(settings.headers)]
    if not settings.starts_on_chat_completions:
        is_gateway = settings.provider == "anthropic" and settings.base_url
        return RemoteModel(settings, hosted(), secrets, partial(hosted, True) if is_gateway else None)
    fallback = hosted if settings.provider == "openai" and not settings.api else None
    return RemoteModel(settings, ChatCompletions(settings, key, headers), secrets, fallback)
