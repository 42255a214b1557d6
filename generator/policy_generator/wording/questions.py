"""How questions are put to a weak model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from policy_generator.llm.asking import Answer, ask_json, ask_typed
from policy_generator.llm.model import Model, Request
from policy_generator.llm.prompts import Prompts

PROMPTS = Prompts(Path(__file__).with_name("templates"))
Schema = dict[str, Any]


async def ask_for(
    answer_type: type[Answer], model: Model, prompt: str, *, seed: int | None = None, **values: object
) -> Answer:
    """A seed asks for variety. Without one, the answer is the model's best guess."""
    messages = PROMPTS.chat(prompt, **values)
    return await ask_typed(
        model, messages, answer_type, max_tokens=250, temperature=_temperature(seed), seed=seed
    )


async def fill_in(
    model: Model,
    prompt: str,
    fields: dict[str, Schema],
    *,
    seed: int | None = None,
    max_tokens: int = 250,
    check: Callable[[dict[str, Any]], None] = lambda answer: None,
    **values: object,
) -> dict[str, Any]:
    """For an answer that no type can describe, because its fields come from the user's tool spec."""

    def read(answer: dict[str, Any]) -> dict[str, Any]:
        check(answer)
        return answer

    request = Request(PROMPTS.chat(prompt, **values), _temperature(seed), max_tokens, form(fields), seed=seed)
    return await ask_json(model, request, read)


def form(fields: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _temperature(seed: int | None) -> float:
    return 0 if seed is None else 0.4
