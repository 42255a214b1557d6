"""Bad input, told as what, where and what to do."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

T = TypeVar("T", bound=BaseModel)
PROBLEMS_SHOWN = 3


class InputError(Exception):
    """Something that the user can fix. Front ends show the message as it is, with no traceback."""


def validated(kind: type[T], data: object, where: str) -> T:
    """Read `data` as `kind`, or say which keys are wrong. Values are never echoed: one may be a secret."""
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        problems = " ".join(map(_explain, error.errors()[:PROBLEMS_SHOWN]))
        raise InputError(f"{where}: {problems}") from None


def _explain(problem: ErrorDetails) -> str:
    key = ".".join(map(str, problem["loc"]))
    match problem["type"]:
        case "extra_forbidden":
            return f'unknown key "{key}". Check its spelling, or remove it.'
        case "missing":
            return f'"{key}" is missing. Add it.'
        case "model_type" | "dict_type":
            message = "expected keys with values"
        case "tuple_type":
            message = "expected a list"
        case _:
            message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    return f'"{key}": {message}.' if key else f"{message}."
