"""Evaluating CEL within fixed bounds.

CEL has no loops but its macros, and cannot reach the machine. Two things are added by rewriting the source.
Every number becomes a double, since CEL will not multiply an int by a double and `1/2` would be 0. Every
macro's body is metered, since nested or chained macros grow exponentially.
"""

import logging
import math
import re
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import cel

from policy_generator.playbook.functions import FUNCTIONS
from policy_generator.playbook.tokens import CLOSING, OPENING, is_quantity, tokens

if TYPE_CHECKING:
    from policy_generator.playbook.tables import Tables

MAX_LENGTH = 2000
MAX_NESTING = 30
MAX_ADDITIONS = 40
MAX_SIZE = 1_000_000
"""Of all that one evaluation reads from tables and builds: a character counts 1, and any other value 10."""
MAX_SECONDS = 2
PLACES = 6
MAX_REMEMBERED = 20_000
SMALL = 4000

_MACROS = ("map", "filter", "all", "exists", "exists_one")
_RENAMED = {"size": "count", "int": "floor"}
_TABLE_FUNCTIONS = frozenset({"get", "where", "rows"})
_BUILT_IN = frozenset({"has", "string", "double", "contains", "startsWith", "endsWith", "matches", *_MACROS})
_KEYWORDS = frozenset({"true", "false", "null", "in"})

logging.getLogger("cel").setLevel(logging.CRITICAL)  # It logs each error that it also raises.


class ExpressionError(ValueError):
    """An expression that cannot be read, or that fails on these values."""


class _Meter(threading.local):
    """What the evaluation in progress may still use."""

    left: int
    deadline: float
    tables: "Tables | None"


_meter = _Meter()
_remembered: dict[tuple[str, str], Any] = {}


def _tick() -> bool:
    _meter.left -= 10
    if time.thread_time() > _meter.deadline:
        _meter.left = -1
    if _meter.left < 0:
        raise OverflowError
    return True


def _spend(value: Any) -> Any:
    """`value` with doubles for numbers, or None once the budget is gone."""
    if _meter.left < 0:
        return None
    _meter.left -= len(value) if isinstance(value, str) else 10
    if isinstance(value, dict):
        return {_spend(key): _spend(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_spend(part) for part in value]
    return float(value) if type(value) is int else value


def _reading(name: str) -> Callable[..., Any]:
    return lambda *arguments: _spend(getattr(_meter.tables, name)(*arguments))


def _calculate(sum_: str) -> Any:
    if not re.fullmatch(r"[\d\s.+\-*/()]+", sum_):
        raise ValueError("only numbers, + - * / and parentheses can be calculated")
    return compiled(sum_).program.execute({})


_ALL: dict[str, Callable[..., Any]] = {
    **FUNCTIONS,
    **{name: _reading(name) for name in _TABLE_FUNCTIONS},
    "join": lambda *arguments: _spend(FUNCTIONS["join"](*arguments)),
    "calculate": _calculate,
    "_tick": _tick,
    "_spend": _spend,
}


@dataclass(frozen=True)
class Compiled:
    program: cel.Program
    names: dict[str, tuple[str, ...] | None]
    """The variables that it needs, each with the fields that it reads, or None if it takes the whole."""
    functions: dict[str, Callable[..., Any]]

    @property
    def reads_tables(self) -> bool:
        return not _TABLE_FUNCTIONS.isdisjoint(self.functions)


@lru_cache(maxsize=8192)
def compiled(source: str) -> Compiled:
    parts = tokens(source[: MAX_LENGTH + 1])
    if len(source) > MAX_LENGTH or parts.count("+") > MAX_ADDITIONS:
        limits = f"{MAX_LENGTH} characters and {MAX_ADDITIONS} additions"
        raise ExpressionError(f"it is past the limit of {limits}. Give its parts names")
    # Comments and raw or triple-quoted strings would let CEL see other tokens than the rewriting does.
    if "//" in parts or any(b[:1] in ("'", '"') and _abuts(a) for a, b in pairwise(parts)):
        raise ExpressionError("it has a comment, or a string with no operator before it. Use plain 'text'")
    rewritten = _rewritten(parts)
    try:
        program = cel.compile(" ".join(rewritten))
    except ValueError as error:
        cause = re.sub(r"(?s)^.*?ERROR: <input>:\S+ ", "", str(error)).split("\n")[0]
        raise ExpressionError(f"it is not valid CEL ({cause[:160]})") from None
    called = {a for a, b in pairwise(rewritten) if b == "(" and a.isidentifier()}
    if unknown := called - _ALL.keys() - _BUILT_IN - _KEYWORDS:
        raise ExpressionError(f"there is no function {min(unknown)}")
    return Compiled(program, _free_names(parts), {name: _ALL[name] for name in called & _ALL.keys()})


def _abuts(token: str) -> bool:
    return token[-1:] in ("'", '"') or (token.isidentifier() and token != "in")


def _rewritten(parts: list[str]) -> list[str]:
    out: list[str] = []
    macros: list[bool] = []
    """For each open bracket, whether it is a macro's."""
    for at, part in enumerate(parts):
        if part in OPENING:
            macros.append(at >= 2 and parts[at - 1] in _MACROS and parts[at - 2] == ".")
            if len(macros) > MAX_NESTING:
                raise ExpressionError(f"it is nested deeper than the limit of {MAX_NESTING} levels")
        elif part in CLOSING and macros and macros.pop():
            out += [")", ":", "false"]
        elif part == "," and macros and macros[-1]:
            out += [] if parts[at - 2] == "(" and parts[at - 3] in _MACROS else [")", ":", "false"]
            out += [",", "_tick", "(", ")", "?", "_spend"]
            part = "("
        elif part.isdigit() and is_quantity(parts, at):
            part += ".0"
        elif parts[at + 1 : at + 2] == ["("]:
            part = _RENAMED.get(part, part)
        out.append(part)
    return out


def _free_names(parts: list[str]) -> dict[str, tuple[str, ...] | None]:
    """Names that are not fields, functions, or a macro's own variable within that macro."""
    found: dict[str, tuple[str, ...] | None] = {}
    bound: list[str | None] = []
    for at, part in enumerate(parts):
        if part in OPENING:
            bound.append(parts[at + 1] if at and parts[at - 1] in _MACROS else None)
        elif part in CLOSING:
            bound.pop()
        elif parts[at - 1 : at] == ["."] or parts[at + 1 : at + 2] == ["("]:
            continue
        elif part.isidentifier() and part not in _KEYWORDS and part not in bound:
            fields = found.get(part, ())
            is_field = parts[at + 1 : at + 2] == ["."] and parts[at + 3 : at + 4] != ["("]
            found[part] = (*fields, parts[at + 2]) if is_field and fields is not None else None
    return found


def evaluate(source: str, variables: Mapping[str, Any], tables: "Tables | None" = None) -> Any:
    """A JSON value with sorted keys. Numbers are rounded to six places, and whole ones are ints."""
    expression = compiled(source)
    used = {n: _narrowed(variables[n], fields) for n, fields in expression.names.items() if n in variables}
    if expression.reads_tables:
        return _run(expression, used, tables)
    # Choosing cases evaluates the same expressions on nearly the same records, thousands of times.
    key = source, repr(used)
    if (value := _remembered.get(key, _remembered)) is _remembered:
        value = _run(expression, used, None)
        if len(_remembered) >= MAX_REMEMBERED:
            _remembered.clear()
        if _meter.left > MAX_SIZE - SMALL:
            _remembered[key] = value
    return value


def _narrowed(value: Any, fields: tuple[str, ...] | None) -> Any:
    if fields is None or not isinstance(value, dict):
        return value
    return {field: value[field] for field in fields if field in value}


def _run(expression: Compiled, variables: dict[str, Any], tables: "Tables | None") -> Any:
    _meter.left, _meter.deadline, _meter.tables = MAX_SIZE, time.thread_time() + MAX_SECONDS, tables
    try:
        context = cel.Context({name: _spend(v) for name, v in variables.items()}, expression.functions)
        value = _plain(expression.program.execute(context))
    except KeyError as error:
        cause = f"there is no field or key {error}"
    except TypeError:
        cause = "an operator met a null, or values of different types"
    except (ValueError, RuntimeError, ArithmeticError, LookupError) as error:
        cause = str(error).split(". Check")[0].replace("Python function call failed: ", "")[:200]
    else:
        if _meter.left >= 0:
            return value
    if _meter.left < 0:
        cause = "it reads or builds too much. Narrow it with get() or where()"
    raise ExpressionError(cause)


def _plain(value: Any) -> Any:
    _meter.left -= len(value) if isinstance(value, str) else 10
    if isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError("it divides by zero, or its result is too large")
        value = round(value, PLACES)
        return int(value) if value.is_integer() else value
    if isinstance(value, dict):
        return {str(key): _plain(value[key]) for key in sorted(value, key=str)}
    if isinstance(value, list):
        return [_plain(part) for part in value]
    if value is None or isinstance(value, str | int):
        return value
    raise ValueError("its result is not a JSON value")
