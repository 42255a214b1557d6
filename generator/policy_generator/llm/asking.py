"""One question to a model, with its answer checked by code and a bounded number of retries."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from policy_generator.llm.model import Message, Model, ModelError, Request

T = TypeVar("T")
Answer = TypeVar("Answer", bound=BaseModel)
ATTEMPTS = 3
MAX_PROBLEMS = 12

_OBJECT_START = re.compile(r'\{\s*+["}]')
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}]', re.DOTALL)
_SECOND_THOUGHT = re.compile(
    r"\b(?:wait|actually|correction|corrected|on reflection|second thought|i was wrong|scratch that)\b"
    r"|\b(?:yes|no|true|false)\b(?![ \t]++\w)",
    re.IGNORECASE,
)


class UnusableAnswerError(ModelError):
    """The model answers, but not in a way that code can use."""


async def ask(model: Model, request: Request, read: Callable[[str], T], *, whole: bool = False) -> T:
    """Return `read(answer)`. Its ValueError is shown to the model: an identical retry would fail again.

    With `whole`, an answer that was cut off is not read at all, since its end may have taken back its start.
    """
    attempt = request
    for _ in range(ATTEMPTS):
        completion = await model.complete(attempt)
        problem = "it was cut off, so be brief"
        try:
            if not (whole and completion.truncated):
                return read(completion.text)
        except ValueError as error:
            problem = problem if completion.truncated else str(error)
        feedback = (
            Message(role="assistant", content=completion.text.strip() or "(nothing)"),
            Message(role="user", content=f"That answer cannot be used: {problem}. Answer again."),
        )
        room = attempt.max_tokens * (2 if completion.truncated else 1)
        attempt = replace(request, messages=request.messages + feedback, max_tokens=room)
    raise UnusableAnswerError(f"{model.identity} gave no usable answer in {ATTEMPTS} tries: {problem}")


async def ask_choice(model: Model, messages: tuple[Message, ...], choices: tuple[str, ...]) -> str:
    """The choice that the answer starts with, however decorated, unless it goes on to give another."""

    def read(text: str) -> str:
        for choice in sorted(choices, key=len, reverse=True):
            start = re.match(rf"[\W_]*(answer\W+)?{re.escape(choice)}(?![^\W_])", text, re.IGNORECASE)
            others = "|".join(re.escape(other) for other in choices if other != choice) or "(?!)"
            if start and not re.search(rf"(?i)\b(?:{others})\b(?![ \t]++\w)", text[start.end() :]):
                return choice
        raise ValueError(f"answer only {' or '.join(choices)}")

    return await ask(model, Request(messages, max_tokens=max(8, *map(len, choices)), choices=choices), read)


async def ask_yes_no(model: Model, messages: tuple[Message, ...]) -> bool:
    return await ask_choice(model, messages, ("yes", "no")) == "yes"


async def ask_typed(
    model: Model,
    messages: Sequence[Message],
    answer_type: type[Answer],
    *,
    check: Callable[[Answer], object] | None = None,
    max_tokens: int = 2000,
    temperature: float = 0,
    seed: int | None = None,
) -> Answer:
    """The model's last JSON object as an `answer_type`. `check` raises ValueError to have it try again."""

    def read(text: str) -> Answer:
        try:
            answer = answer_type.model_validate(last_object(text))
        except ValidationError as error:
            problems = (f"at {'.'.join(map(str, e['loc'])) or 'the top'}: {e['msg']}" for e in error.errors())
            raise ValueError("; ".join(list(problems)[:MAX_PROBLEMS])) from None
        if check:
            check(answer)
        return answer

    request = Request(tuple(messages), temperature, max_tokens, answer_type.model_json_schema(), seed=seed)
    return await ask(model, request, read, whole=True)


async def ask_json(model: Model, request: Request, read: Callable[[Any], T]) -> T:
    """Return `read(value)` for the answer's last JSON object, for a schema that no type describes."""
    from jsonschema import Draft202012Validator

    validator = Draft202012Validator(request.schema or {})

    def parse(text: str) -> T:
        value = last_object(text)
        if problem := next(validator.iter_errors(value), None):
            raise ValueError(f"at {problem.json_path}, {problem.message[-200:]}")
        return read(value)

    return await ask(model, request, parse)


def last_object(text: str) -> Any:
    """A model that corrects itself means its last object. A correction in words is sent back."""
    start = end = 0
    while opening := _OBJECT_START.search(text, end):
        start, end = opening.start(), _object_end(text, opening.start())
    if not end:
        raise ValueError("it holds no JSON object")
    if _SECOND_THOUGHT.search(text, end):
        raise ValueError("it goes on after the JSON object, so give your final answer as one object alone")
    try:
        return json.loads(text[start:end], strict=False)
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None


def _object_end(text: str, start: int) -> int:
    depth = 0
    for token in _STRING_OR_BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if not depth:
            return token.end()
    return len(text)
