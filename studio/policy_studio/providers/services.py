"""pydantic-ai's model for each hosted service. A service's SDK takes seconds to import, so only one is."""

from typing import Any
from urllib.parse import urlsplit

import httpx2
from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model

from policy_generator.base.errors import InputError
from policy_studio.providers.settings import ModelSettings
from policy_studio.web import CONNECT_SECONDS, certificates, proxy_for, public_address

LONGEST_SILENCE = 24 * 3600
"""For the clients' own clocks, which would otherwise run out before the deadline of a long answer."""


def http_client(settings: ModelSettings, without_v1: bool) -> httpx2.AsyncClient:
    """With the proxy and certificates that `web` uses, and any login or query that base_url holds."""
    address = httpx2.URL(settings.address)

    async def readdress(request: httpx2.Request) -> None:
        request.url = request.url.copy_merge_params(address.params)
        if without_v1:
            request.url = request.url.copy_with(path=request.url.path.replace("/v1/messages", "/messages"))

    return httpx2.AsyncClient(
        verify=certificates(settings.address),
        proxy=proxy_for(settings.address),
        trust_env=False,
        auth=(address.username, address.password) if address.userinfo else None,
        timeout=httpx2.Timeout(LONGEST_SILENCE, connect=CONNECT_SECONDS),
        limits=httpx2.Limits(),
        event_hooks={"request": [readdress] if address.query or without_v1 else []},
    )


def hosted_model(settings: ModelSettings, key: str | None, client: httpx2.AsyncClient) -> Model:
    name, root = settings.model or "", public_address(settings.address).rstrip("/")
    match settings.provider:
        case "anthropic":
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            root = root.removesuffix("/messages").removesuffix("/v1")
            anthropic = AnthropicProvider(api_key=key, base_url=root, http_client=client)
            return AnthropicModel(name, provider=anthropic)
        case "google":
            from pydantic_ai.models.google import GoogleModel
            from pydantic_ai.providers.google import GoogleProvider

            google = GoogleProvider(api_key=key, base_url=root.removesuffix("/v1beta"), http_client=client)
            return GoogleModel(name, provider=google)
        case "bedrock":
            return _bedrock(settings, key)
        case "azure":
            from pydantic_ai.models.openai import OpenAIResponsesModel
            from pydantic_ai.providers.azure import AzureProvider

            root = f"{root}/".rpartition("/openai/")[0] or root
            azure = AzureProvider(azure_endpoint=f"{root}/openai/v1", api_key=key, http_client=client)
            return OpenAIResponsesModel(name, provider=azure)
        case _:
            from pydantic_ai.models.openai import OpenAIResponsesModel
            from pydantic_ai.providers.openai import OpenAIProvider

            root = root.removesuffix("/responses").removesuffix("/chat/completions")
            root += "" if urlsplit(root).path else "/v1"
            return OpenAIResponsesModel(name, provider=OpenAIProvider(root, key, http_client=client))


def _bedrock(settings: ModelSettings, key: str | None) -> Model:
    from botocore.exceptions import BotoCoreError
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    given: dict[str, Any] = {"api_key": key, "base_url": settings.base_url, "region_name": settings.region}
    try:
        provider = BedrockProvider(**given, aws_read_timeout=LONGEST_SILENCE)
    except (UserError, BotoCoreError) as error:
        advice = 'Check the AWS profile, and add "region" to the model.'
        raise InputError(f"{settings.identity}: {str(error).rstrip('.')}. {advice}") from None
    return BedrockConverseModel(settings.model or "", provider=provider)


def own_options(settings: ModelSettings, key: str | None, headers: dict[str, str]) -> dict[str, Any]:
    """`extra_body` and `headers`, where each service takes them. Retrying is left to `retries`."""
    extra: dict[str, Any] = dict(settings.extra_body)
    # Unless told not to, pydantic-ai adds a paragraph to some system prompts, and one may be under test.
    options: dict[str, Any] = {"extra_headers": headers, "framing_announcement": "never"}
    match settings.provider:
        case "anthropic":
            if settings.base_url or extra:  # These were written for the version that every gateway has.
                older = {"anthropic-version": "2023-06-01", "x-api-key": key}
                options["extra_headers"] = older | {name.lower(): value for name, value in headers.items()}
            return options | {"max_retries": 0, "extra_body": extra}
        case "bedrock":
            return options | {"bedrock_additional_model_requests_fields": extra}
        case "google":
            return options | {f"google_{name}": value for name, value in extra.items()}
        case _:
            # Chat completions' names, which the Responses API has moved. It also keeps answers unless told.
            moved = {"reasoning_effort": "openai_reasoning_effort", "verbosity": "openai_text_verbosity"}
            options |= {option: extra.pop(name) for name, option in moved.items() if name in extra}
            return options | {"max_retries": 0, "openai_store": False, "extra_body": extra}
