import pytest

from policy_generator.llm.model import Completion, Usage
from policy_studio.providers.prices import cost_of, price_of
from policy_studio.providers.settings import ModelSettings, Prices

GPT = {"provider": "openai", "model": "gpt-4.1"}
ELSEWHERE = GPT | {"provider": "openai_compatible"}


@pytest.mark.parametrize(
    ("settings", "price"),
    [
        (GPT, Prices(input=2, output=8)),
        (GPT | {"prices": {"input": 1, "output": 3}}, Prices(input=1, output=3)),
        ({"provider": "anthropic", "model": "claude-sonnet-4-5"}, Prices(input=3, output=15)),
        (ELSEWHERE | {"base_url": "https://api.openai.com/v1"}, Prices(input=2, output=8)),
        (ELSEWHERE | {"base_url": "http://localhost:11434/v1"}, None),
        (ELSEWHERE | {"base_url": "https://models.example/v1"}, None),
        (GPT | {"model": "unheard-of"}, None),
        ({}, None),
    ],
)
def test_a_price_is_the_configured_one_or_else_the_listed_one(settings, price):
    assert price_of(ModelSettings(**settings)) == price


def test_cached_input_costs_less():
    used = Usage(calls=1, input_tokens=1000, output_tokens=10)
    costs = [cost_of(ModelSettings(**GPT), Completion("", used, cache_read_tokens=n)) for n in (0, 1000)]
    assert costs == pytest.approx([0.00208, 0.00058])
