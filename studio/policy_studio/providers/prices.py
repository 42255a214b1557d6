"""What a model costs: its `prices`, or else the list price in US dollars that genai-prices ships."""

from functools import cache
from typing import TYPE_CHECKING

from policy_generator.llm.model import Completion
from policy_studio.providers.settings import ModelSettings, Prices
from policy_studio.web import is_loopback, public_address

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

_SAMPLE = 1000
"""Tokens to price. Few enough to stay below the dearer tier that very long prompts have."""


def price_of(settings: ModelSettings) -> Prices | None:
    """For a million tokens, none of them cached. None for a model whose price is not known."""
    if settings.prices or not (listed := _listing(settings)):
        return settings.prices
    scale = 1e6 / _SAMPLE
    return Prices(
        input=round(_list_price(listed, input_tokens=_SAMPLE) * scale, 6),
        output=round(_list_price(listed, output_tokens=_SAMPLE) * scale, 6),
    )


def cost_of(settings: ModelSettings, completion: Completion) -> float | None:
    """A list price takes account of the prompt cache. `prices` has one rate for all input."""
    used = completion.usage
    if settings.prices:
        return settings.prices.cost(used)
    if not (listed := _listing(settings)):
        return None
    read = min(completion.cache_read_tokens, used.input_tokens)
    return _list_price(
        listed,
        input_tokens=used.input_tokens,
        output_tokens=used.output_tokens,
        cache_read_tokens=read,
        cache_write_tokens=min(completion.cache_write_tokens, used.input_tokens - read),
    )


def _listing(settings: ModelSettings) -> "tuple[Provider, ModelInfo] | None":
    if settings.provider == "local" or not settings.model:
        return None
    if settings.provider == "openai_compatible":
        return _look_up(settings.model, None, settings.address)
    return _look_up(settings.model, {"bedrock": "aws"}.get(settings.provider, settings.provider), None)


@cache
def _look_up(model: str, seller: str | None, address: str | None) -> "tuple[Provider, ModelInfo] | None":
    """A compatible server is known by its address: the same weights cost nothing on one's own machine."""
    if address and is_loopback(address):
        return None
    from genai_prices.data_snapshot import get_snapshot

    try:
        return get_snapshot().find_provider_model(model, None, seller, address and public_address(address))
    except LookupError:
        return None


def _list_price(listed: "tuple[Provider, ModelInfo]", **tokens: int) -> float:
    from genai_prices import Usage

    seller, model = listed
    return float(model.calc_price(Usage(**tokens), seller).total_price)
