"""How the generator's steps put their questions."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from policy_generator.llm.asking import ask_json
from policy_generator.llm.model import Model, Request
from policy_generator.llm.prompts import Prompts

PROMPTS = Prompts(Path(__file__).with_name("templates"))
Schema = dict[str, Any]


def form(fields: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def sentence(start: str = "") -> Schema:
    return {"type": "string", "pattern": f'^{start}[^"\\n]{{3,300}}$'}


async def fill_in(
    model: Model,
    step: str,
    fields: dict[str, Schema],
    *,
    seed: int | None = None,
    max_tokens: int = 250,
    check: Callable[[dict[str, Any]], None] = lambda answer: None,
    **values: object,
) -> dict[str, Any]:
    """Have the model fill in a form. A seed asks for variety; without one the answer is its best guess."""

    def read(answer: dict[str, Any]) -> dict[str, Any]:
        check(answer)
        return answer

    temperature = 0 if seed is None else 0.4
    request = Request(PROMPTS.chat(step, **values), temperature, max_tokens, form(fields), seed=seed)
    return await ask_json(model, request, read)
