"""The field of a record on which a rule turns, so that code can put a case on either side of it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from pydantic import Field, create_model

from policy_generator.base.frozen import Frozen
from policy_generator.llm.model import Model, Tool
from policy_generator.scenario import Rule
from policy_generator.wording.fields import parameters, plain, result_fields
from policy_generator.wording.grammar import proviso
from policy_generator.wording.patterns import NEGATION, fully_named, numbers
from policy_generator.wording.questions import Schema, ask_for

# For each way to bound a value: how far the last allowed value is from the stated one, and the way out.
_BOUNDS = {"at most": (0, 1), "less than": (-1, 1), "at least": (0, -1), "more than": (1, -1)}
_MARK = r"(?:['\"`‘“’”]|\*\*)"
_STATE = re.compile(rf"\b(\w+) (?:is|must be|equals) {_MARK}([\w -]+){_MARK}(?!,? or\b|, {_MARK})")
_SETBACK = re.compile(r"\b(fail\w*|not|cannot|unable)\b|n't\b")


@dataclass(frozen=True)
class Threshold:
    field: str
    allowed: float
    refused: float


@dataclass(frozen=True)
class Switch:
    field: str
    allowed: bool | str
    refused: bool | str


def switch_for(rule: Rule, look_ups: list[Tool], policy: str) -> Switch | None:
    """The state or yes-or-no field that a rule names. None if a negation makes its meaning unsure."""
    fields = {name: schema for tool in look_ups for name, schema in result_fields(tool).items()}
    banned = rule.kind == "never"
    if len(NEGATION.findall(rule.quote)) != banned and not is_setback(rule):
        return None
    if rule.kind == "only_if" and len(states := _STATE.findall(rule.quote)) == 1:
        field, value = states[0]
        return _state(field, value, fields, policy)
    named = fully_named((name for name, s in fields.items() if s.get("type") == "boolean"), rule.quote)
    return Switch(named[0], allowed=not banned, refused=banned) if len(named) == 1 else None


def is_setback(rule: Rule) -> bool:
    """A duty that arises when a check fails, as in "if the card is not valid, say so"."""
    case = proviso(rule.quote)
    return rule.kind in ("do", "tell") and bool(case and case[0] != "unless" and _SETBACK.search(case[1]))


def _state(field: str, value: str, fields: dict[str, Schema], policy: str) -> Switch | None:
    """The refused value is another that the spec or the policy gives for the field."""
    if fields and field not in fields:
        return None
    stated = [found for name, found in _STATE.findall(policy) if name == field]
    others = (other for other in fields.get(field, {}).get("enum") or stated if other != value)
    return Switch(field, value, next(others, f"not {value}"))


async def threshold_for(
    model: Model, quote: str, shown: str, action: Tool | None, look_ups: list[Tool]
) -> Threshold | None:
    known = {name: plain(schema) for name, schema in parameters(action).items()} if action else {}
    for tool in look_ups:
        known |= result_fields(tool)
    numeric = [name for name, schema in known.items() if schema.get("type") in ("number", "integer")]
    answer = await ask_for(
        _limit_on(tuple(numeric)),
        model,
        "threshold",
        sentence=shown,
        fields_known=", ".join(numeric) or "(name one)",
    )
    if answer.allowed_when == "no limit" or answer.field == "other" or not _states(quote, answer.number):
        return None
    offset, outward = _BOUNDS[answer.allowed_when]
    number = int(answer.number) if answer.number.is_integer() else answer.number
    return Threshold(answer.field, number + offset, number + offset + outward)


class _Limit(Frozen):
    field: str = Field(pattern="^[a-z_]{3,40}$")
    allowed_when: Literal["at most", "less than", "at least", "more than", "no limit"]
    number: float


@lru_cache(maxsize=64)
def _limit_on(fields: tuple[str, ...]) -> type[_Limit]:
    """Where the spec names numeric fields, the model may choose only among them."""
    choices: Any = Literal[(*fields, "other")]
    return create_model("Limit", __base__=_Limit, field=(choices, ...)) if fields else _Limit


def _states(quote: str, number: float) -> bool:
    """By digits alone, since separators differ from one language to another."""
    digits = f"{number:f}".replace(".", "").strip("0")
    return any(re.sub("[.,]", "", stated).strip("0") == digits for stated in numbers(quote))
