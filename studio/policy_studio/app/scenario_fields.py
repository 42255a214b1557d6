"""A scenario as the fields of a form, and back. A field that nobody touched changes nothing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import yaml

from policy_generator.base.documents import load_yaml
from policy_generator.base.errors import validated
from policy_generator.scenario import Scenario

Data = dict[str, Any]
"""A scenario, or one of its items, as JSON."""

GROUPS = {
    "disclosures": "Must say",
    "forbidden_disclosures": "Must not say",
    "behaviors": "Must do",
    "tool_calls": "Must call",
    "forbidden_tool_calls": "Must not call",
}


@dataclass(frozen=True)
class Spelling:
    """How a value is typed into a box."""

    write: Callable[[Any], Any]
    read: Callable[[Any, str], Any]
    """Takes what was typed, and the box's label for a message."""


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _alternatives(text: str, _: str) -> list[str | list[str]]:
    return [[way.strip() for way in line.split("|")] if "|" in line else line for line in _lines(text)]


_yaml = partial(yaml.safe_dump, sort_keys=False, allow_unicode=True, width=100)
WORDS = Spelling(lambda value: value or "", lambda text, _: text.strip() or None)
TICK = Spelling(bool, lambda ticked, _: ticked)
LINES = Spelling(lambda values: "\n".join(values or ()), lambda text, _: _lines(text))
VALUES = Spelling(
    lambda values: "\n".join(v if isinstance(v, str) else " | ".join(v) for v in values or ()), _alternatives
)
YAML = Spelling(lambda value: _yaml(value) if value else "", load_yaml)


@dataclass(frozen=True)
class Field:
    label: str
    path: str
    """Dotted, within the scenario or the item."""
    spelling: Spelling = WORDS
    hint: str = ""

    def text(self, data: Data) -> Any:
        value: Any = data
        for key in self.path.split("."):
            value = value[int(key)] if isinstance(value, list) else (value or {}).get(key)
        return self.spelling.write(value)

    def put(self, data: Data, typed: Any) -> None:
        if typed == self.text(data):
            return
        *outer, last = self.path.split(".")
        for key in outer:
            data = data[int(key)] if isinstance(data, list) else data[key]
        if (value := self.spelling.read(typed, self.label)) is None:
            data.pop(last, None)
        else:
            data[last] = value


CUSTOMER = (
    Field("Title", "title"),
    Field("Persona", "input.persona.description", hint="Who the customer is, and how they write"),
    Field("Goal", "input.persona.goal", hint="What they want"),
    Field("Situation", "input.situation"),
    Field("Knows", "input.persona.facts", YAML, "One on each line, such as order_id: W1234"),
    Field("Gives only when asked", "input.persona.withheld", LINES, "Names from Knows, one on each line"),
    Field("Opens with", "input.persona.opening", hint="Left empty, the simulated user writes it"),
    Field("Pushes back", "input.persona.pushback", LINES, "One objection on each line"),
)
RULE = Field("Rule", "rule")
TOOL = Field("Tool", "name")
BEFORE = Field("Before the call", "before")
_SAID = (
    Field("What", "text"),
    Field("Values", "values", VALUES, "One on each line. Alternatives go on one line: 5 days | five days"),
    BEFORE,
)
_CALLED = (TOOL, Field("Arguments", "arguments", YAML, "One on each line, such as order_id: W1234"))
_ITEM_FIELDS = {
    "disclosures": _SAID,
    "forbidden_disclosures": _SAID,
    "behaviors": (Field("What", "text"), Field("The agent must never do this", "never", TICK)),
    "tool_calls": (
        *_CALLED,
        Field("Only once the customer has agreed", "confirmed", TICK),
        Field("The agent may leave it out", "optional", TICK),
    ),
    "forbidden_tool_calls": _CALLED,
}


def as_data(scenario: Scenario) -> Data:
    return scenario.model_dump(mode="json")


def blank(id: str) -> Data:
    return {"id": id, "input": {"persona": {}}, "expected": {group: [] for group in GROUPS}}


def backing(data: Data) -> list[Field]:
    """What the tools answer from, and what the outcome rests on."""
    fields = [
        Field(f"Why the outcome is due ({n + 1})" if n else "Why the outcome is due", f"basis.{n}.why")
        for n in range(len(data.get("basis", ())))
    ]
    if data.get("world"):
        fields.append(Field("Records", "world.tables", YAML))
    hint = "- name: get_order\n  result: {status: delivered}"
    return [
        *fields,
        Field("Fixed answers of tools", "tool_results", YAML, hint),
        Field("Beyond the items, no call to", "expected.no_other_calls_to", LINES, "One tool on each line"),
    ]


def items(data: Data) -> dict[str, tuple[str, Data]]:
    """By id, each with its group."""
    return {item["id"]: (group, item) for group in GROUPS for item in data["expected"][group]}


def item_fields(group: str, item: Data) -> Sequence[Field]:
    fields = (Field("Any of these calls", "any_of", YAML),) if item.get("any_of") else _ITEM_FIELDS[group]
    return (*fields, RULE)


def boxes(data: Data) -> Iterator[tuple[str, str, Field, Data]]:
    """Every box of the form: its name, its full label, its field, and what that field belongs to."""
    for field in (*CUSTOMER, *backing(data)):
        yield field.path, field.label, field, data
    for id, (group, item) in items(data).items():
        for field in item_fields(group, item):
            yield f"{id}/{field.path}", f"{id} {GROUPS[group]}: {field.label}", field, item


def filled_in(data: Data, typed: Callable[[str], Any]) -> Scenario:
    """`data` is changed in place, to what the form's boxes hold."""
    for name, _, field, owner in boxes(data):
        field.put(owner, typed(name))
    return validated(Scenario, data, "The scenario")


def labels(data: Data) -> Mapping[str, str]:
    """The form's name for each key that a refusal may quote."""
    named = {field.path: field.label for field in (*CUSTOMER, *backing(data))}
    named |= {"withheld": "Gives only when asked", "facts": "Knows", "text": "What", "values": "Values"}
    for group in GROUPS:
        for number, item in enumerate(data["expected"][group]):
            place = f"expected.{group}.{number}"
            named[place] = item["id"]
            named |= {f"{place}.{f.path}": f"{item['id']}, {f.label}" for f in item_fields(group, item)}
    return named


def differences(old: Scenario, new: Scenario) -> list[tuple[str, str, str]]:
    """Each box that differs: its label, what it held, and what it holds."""

    def shown(scenario: Scenario) -> dict[str, str]:
        texts = ((label, field.text(owner)) for _, label, field, owner in boxes(as_data(scenario)))
        return {label: "yes" if text is True else text or "" for label, text in texts}

    before, after = shown(old), shown(new)
    pairs = ((label, before.get(label, ""), after.get(label, "")) for label in before | after)
    return [(label, was, now) for label, was, now in pairs if was != now]
