"""Rules, scenarios and their items. These types are the scenario file's format."""

import json
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, StringConstraints, model_validator

from policy_generator.base.frozen import Frozen


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _spelt(value: object) -> object:
    return json.dumps(value) if value is None or isinstance(value, bool) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
"""A list, which may be written as its one name."""
Expression = Annotated[str, BeforeValidator(_spelt)]
"""CEL, as docs/playbooks.md describes it."""
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Arguments = dict[str, JsonValue]
RuleKind = Literal["do", "tell", "never", "only_if"]
ItemKind = Literal["disclosure", "forbidden_disclosure", "behavior", "tool_call", "forbidden_tool_call"]


class Rule(Frozen):
    """One obligation in the policy."""

    id: str
    quote: str
    lines: tuple[int, int]
    headings: tuple[str, ...] = ()
    kind: RuleKind = "do"
    condition: str = ""
    """When it applies."""
    tools: tuple[str, ...] = ()


class Remark(Frozen):
    """Something that the policy's author should know about a passage or a planned scenario."""

    kind: Literal[
        "no_rule",
        "vague",
        "contradiction",
        "unread",
        "repaired",
        "dropped",
        "uncovered",
        "weak_model",
        "ambiguity",
    ]
    text: str
    lines: tuple[int, int] | None = None
    rule: str | None = None
    case: str | None = None
    """For an ambiguity: a concrete case on which two readings differ."""


class Mutant(Frozen):
    """A small change to a playbook, such as a moved limit."""

    text: str
    rules: tuple[str, ...] = ()
    request: str | None = None


class Strength(Frozen):
    """How many changes to its playbook a set would notice. It says nothing of the playbook's own truth."""

    killed: int
    mutants: int
    survivors: tuple[Mutant, ...] = ()


class Persona(Frozen):
    description: Text
    goal: Text
    facts: dict[str, JsonValue] = Field(default_factory=dict)
    withheld: tuple[str, ...] = ()
    """Names in `facts` that the user gives only when asked."""
    pushback: tuple[Text, ...] = ()
    opening: Text | None = None
    max_turns: int | None = Field(default=None, ge=1, le=200)

    @model_validator(mode="after")
    def _withholds_known_facts(self) -> Self:
        if unknown := set(self.withheld) - set(self.facts):
            raise ValueError(f'"withheld" names {min(unknown)}, which is not in "facts". Add it there')
        return self


class Input(Frozen):
    persona: Persona
    situation: str | None = None
    context: dict[str, JsonValue] = Field(default_factory=dict)


class ToolResult(Frozen):
    """What a call answers when the listed arguments match."""

    name: Text
    arguments: Arguments = Field(default_factory=dict)
    result: JsonValue = None


class Table(Frozen):
    key: Names = Field(min_length=1)
    """The fields that together name one record."""
    links: dict[str, str] = Field(default_factory=dict)
    """A field that holds other records' keys, such as `items.product_id`, and their table."""


class Rejection(Frozen):
    when: Expression
    error: Text


class Change(Frozen):
    table: Text
    key: Annotated[tuple[Expression, ...], BeforeValidator(_listed)]
    set: dict[str, Expression]
    creates: bool = False


class ToolBehavior(Frozen):
    """How a tool answers from the records, and how it changes them."""

    kind: Literal["look_up", "change", "hand_over"] = "look_up"
    let: dict[str, Expression] = Field(default_factory=dict)
    rejects: tuple[Rejection, ...] = ()
    changes: tuple[Change, ...] = ()
    returns: Expression


class World(Frozen):
    """The records that a scenario's tools answer from, and that its writes change."""

    now: str
    tables: dict[str, tuple[dict[str, JsonValue], ...]] = Field(default_factory=dict)
    keys: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """For each table, the fields that name one record."""
    facts: dict[str, JsonValue] = Field(default_factory=dict)
    """What is true of this case but stands in no table."""
    tools: dict[str, ToolBehavior] = Field(default_factory=dict)


class Basis(Frozen):
    """Why one request in a scenario has the outcome that it has."""

    request: str
    row: str
    """The id of the row of that request's decision table."""
    allowed: bool
    why: str
    rules: tuple[str, ...] = ()
    values: dict[str, JsonValue] = Field(default_factory=dict)
    """What the row works out, such as a refund."""
    about: dict[str, tuple[JsonValue, ...]] = Field(default_factory=dict)
    """The keys of the records that the request is about."""
    case: dict[str, JsonValue] = Field(default_factory=dict)
    claim: str | None = None
    """What the customer says, wrongly, about the records."""
    brief: str = ""
    """A digest of what the customer was written from. A revision keeps the customer while it holds."""


class Item(Frozen):
    id: Text
    rule: str | None = None


class Disclosure(Item):
    text: str = ""
    values: tuple[Text | Annotated[tuple[Text, ...], Field(min_length=1)], ...] = ()
    """All must be said; a nested tuple gives alternatives."""
    before: str | None = None
    check_meaning: bool = False
    """Once code has found `values`, a model also checks `text`: a figure may be said of something else."""

    @model_validator(mode="after")
    def _can_be_checked(self) -> Self:
        if not self.values and not self.text.strip():
            raise ValueError(f'{self.id} has nothing to check. Give it "text" or "values"')
        return self


class Behavior(Item):
    text: Text
    never: bool = False


class CallPattern(Frozen):
    name: Text
    arguments: Arguments = Field(default_factory=dict)
    unordered: tuple[str | tuple[str, ...], ...] = ()


class CallItem(Item):
    """A tool call, named directly or as `any_of` several."""

    name: Text | None = None
    arguments: Arguments = Field(default_factory=dict)
    unordered: tuple[str | tuple[str, ...], ...] = ()
    any_of: tuple[CallPattern, ...] = ()

    @model_validator(mode="after")
    def _names_a_tool_one_way(self) -> Self:
        if bool(self.name) == bool(self.any_of) or (self.any_of and self.arguments):
            raise ValueError(f'give {self.id} either "name" and "arguments", or "any_of"')
        return self

    @property
    def patterns(self) -> tuple[CallPattern, ...]:
        if self.name:
            return (CallPattern(name=self.name, arguments=self.arguments, unordered=self.unordered),)
        return tuple(p.model_copy(update={"unordered": p.unordered or self.unordered}) for p in self.any_of)


class ExpectedCall(CallItem):
    after: Names = ()
    confirmed: bool = False
    optional: bool = False
    consent_rule: str | None = None
    """The rule that is broken if the call was not confirmed, where that is not `rule`."""
    argument_rules: dict[str, str] = Field(default_factory=dict)
    """The rule that is broken if that argument is wrong, where that is not `rule`."""


AnyItem = Disclosure | Behavior | CallItem


class Expected(Frozen):
    disclosures: tuple[Disclosure, ...] = ()
    behaviors: tuple[Behavior, ...] = ()
    tool_calls: tuple[ExpectedCall, ...] = ()
    forbidden_tool_calls: tuple[CallItem, ...] = ()
    forbidden_disclosures: tuple[Disclosure, ...] = ()
    no_other_calls_to: tuple[Text, ...] = ()

    @property
    def items(self) -> list[tuple[ItemKind, AnyItem]]:
        groups: dict[ItemKind, tuple[AnyItem, ...]] = {
            "disclosure": self.disclosures,
            "behavior": self.behaviors,
            "tool_call": self.tool_calls,
            "forbidden_tool_call": self.forbidden_tool_calls,
            "forbidden_disclosure": self.forbidden_disclosures,
        }
        return [(kind, item) for kind, group in groups.items() for item in group]

    @model_validator(mode="after")
    def _references_resolve(self) -> Self:
        for item_id, count in Counter(item.id for _, item in self.items).items():
            if count > 1:
                raise ValueError(f"two items have the id {item_id}. Give each its own")
        order = {call.id: call.after for call in self.tool_calls}
        named = [d.before for d in self.disclosures + self.forbidden_disclosures if d.before]
        for call_id in named + [earlier for after in order.values() for earlier in after]:
            if call_id not in order:
                raise ValueError(f'"before" or "after" names {call_id}. Use the id of an expected tool call')
        try:
            TopologicalSorter(order).prepare()
        except CycleError as error:
            raise ValueError(f'"after" goes in a circle ({", ".join(error.args[1])}). Remove one') from None
        return self


class Scenario(Frozen):
    id: Text
    title: str = ""
    rules: tuple[str, ...] = ()
    input: Input
    tool_results: tuple[ToolResult, ...] = ()
    expected: Expected = Expected()
    world: World | None = None
    basis: tuple[Basis, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _persona_may_stand_at_the_top(cls, data: Any) -> Any:
        if not isinstance(data, dict) or "input" in data:
            return data
        persona = {key: value for key, value in data.items() if key in Persona.model_fields}
        return {key: value for key, value in data.items() if key not in persona} | {
            "input": {"persona": persona}
        }

    @property
    def cited_rules(self) -> set[str]:
        """The rules that an item checks, or that decide the outcome. Listing one in `rules` tests nothing."""
        cited = {item.rule for _, item in self.expected.items}
        cited.update(rule for basis in self.basis for rule in basis.rules)
        for call in self.expected.tool_calls:
            cited.update((call.consent_rule, *call.argument_rules.values()))
        return {rule for rule in cited if rule}
