"""One small question to a model, with its answer checked by code and a bounded number of retries."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from policy_generator.llm.model import Message, Model, ModelError, Request

T = TypeVar("T")
ATTEMPTS = 3


class UnusableAnswerError(ModelError):
    """The model answers, but not in a way that code can use."""


async def ask(model: Model, request: Request, read: Callable[[str], T]) -> T:
    """Return `read(answer)`. Its ValueError is shown to the model: an identical retry would fail again."""
    attempt = request
    for _ in range(ATTEMPTS):
        completion = await model.complete(attempt)
        try:
            return read(completion.text)
        except ValueError as error:
            problem = "it was cut off, so be brief" if completion.truncated else str(error)
        feedback = (
            Message(role="assistant", content=completion.text.strip() or "(nothing)"),
            Message(role="user", content=f"That answer cannot be used: {problem}. Answer again."),
        )
        room = attempt.max_tokens * (2 if completion.truncated else 1)
        attempt = replace(request, messages=request.messages + feedback, max_tokens=room)
    raise UnusableAnswerError(f"{model.identity} gave no usable answer in {ATTEMPTS} tries: {problem}")


async def ask_choice(model: Model, messages: tuple[Message, ...], choices: tuple[str, ...]) -> str:
    """The choice that the answer starts with, whatever its case or decoration."""

    def read(text: str) -> str:
        for choice in sorted(choices, key=len, reverse=True):
            if re.match(rf"[\W_]*(answer\W+)?{re.escape(choice)}(?![^\W_])", text, re.IGNORECASE):
                return choice
        raise ValueError(f"answer only {' or '.join(choices)}")

    return await ask(model, Request(messages, max_tokens=max(8, *map(len, choices)), choices=choices), read)


async def ask_yes_no(model: Model, messages: tuple[Message, ...]) -> bool:
    return await ask_choice(model, messages, ("yes", "no")) == "yes"


async def ask_json(model: Model, request: Request, read: Callable[[Any], T]) -> T:
    """Return `read(value)` for the JSON object in the answer, once it fits `request.schema`."""
    from jsonschema import Draft202012Validator

    validator = Draft202012Validator(request.schema or {})

    def parse(text: str) -> T:
        if "{" not in text:
            raise ValueError("it holds no JSON object")
        value, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
        if problem := next(validator.iter_errors(value), None):
            raise ValueError(f"at {problem.json_path}, {problem.message[-200:]}")
        return read(value)

    return await ask(model, request, parse)
