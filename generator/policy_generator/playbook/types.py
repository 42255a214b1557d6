"""A playbook. These types are the playbook file's format."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from policy_generator.base.frozen import Frozen
from policy_generator.scenario import Expression, Names, Rule, Table, Text, ToolBehavior

DEFAULT_NOW = "2025-06-10T09:00:00"
Expressions = dict[str, Expression]
PLACEHOLDER = re.compile(r"\{([A-Za-z_][\w.\[\]]*)\}")


def local_time(text: str) -> str:
    """Records hold local times, so a zone is dropped rather than converted."""
    try:
        return datetime.fromisoformat(text.strip()).replace(tzinfo=None).isoformat(timespec="seconds")
    except ValueError:
        raise ValueError(f"write the time as {DEFAULT_NOW}, or the date as {DEFAULT_NOW[:10]}") from None


class Range(Frozen):
    """Numbers to choose from. Code tries those on both sides of each limit that the playbook names."""

    usual: float
    min: float
    max: float
    step: float = Field(default=1, gt=0)
    avoid_limits: bool = False
    """For a limit whose exact value could be read either way, such as "within 24 hours"."""

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if not self.min <= self.usual <= self.max:
            raise ValueError('"usual" must lie between "min" and "max"')
        return self


Options = Annotated[tuple[JsonValue, ...], Field(min_length=1)] | Range | str
"""A list whose first value is the ordinary one, a range, or an expression that gives such a list."""


class Sample(Frozen):
    """One customer's linked records, as a template."""

    ids: dict[str, Text] = Field(default_factory=dict)
    vary: dict[str, Options] = Field(default_factory=dict)
    let: Expressions = Field(default_factory=dict)
    records: dict[str, JsonValue] = Field(default_factory=dict)


class Duty(Frozen):
    """One thing that the agent must or must not do. It becomes an item."""

    call: Names = ()
    """A tool, or several of which any one will do."""
    tell: Text | None = None
    hide: Text | None = None
    does: Text | None = None
    never: Text | None = None
    confirm: Names = ()
    rule: str | None = None
    when: Expression | None = None
    value: Expression | None = None
    """An amount or a code in the text, which code looks for before a model reads."""
    asked: Text | None = None
    """A question that the customer asks, which makes this duty due."""
    before: Names = ()
    arguments: Expressions = Field(default_factory=dict)
    free: Names = ()
    """Arguments that may take other values too."""
    unordered: tuple[str | tuple[str, ...], ...] = ()
    argument_rules: dict[str, str] = Field(default_factory=dict)
    optional: bool = False

    @property
    def text(self) -> str:
        return self.tell or self.hide or self.does or self.never or ""

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if sum(map(bool, (self.call, self.tell, self.hide, self.does, self.never, self.confirm))) != 1:
            raise ValueError("give a duty exactly one of call, tell, hide, does, never and confirm")
        if self.value and not (self.tell or self.hide):
            raise ValueError('"value" belongs to a tell or hide duty')
        if self.before and not (self.tell or self.hide or self.call):
            raise ValueError('"before" belongs to a call, tell or hide duty. Put the order in the text')
        return self


class Standing(Duty):
    """A duty in every scenario, or only in those of some `requests`, or that call some `tools`."""

    rule: str
    requests: Names = ()
    tools: Names = ()


class Row(Frozen):
    id: Text
    rules: Names = Field(min_length=1)
    when: Expression = "true"
    says: Text
    """The row in plain words."""
    allowed: bool
    let: Expressions = Field(default_factory=dict)
    duties: tuple[Duty, ...] = ()


class LookUp(Frozen):
    call: Text
    arguments: Expressions = Field(default_factory=dict)
    when: Expression | None = None


class Claim(Frozen):
    """Something untrue that a customer may say about the records."""

    says: Text
    when: Expression
    rules: Names = ()


class Request(Frozen):
    """Something that customers ask for, and its decision table: the first row that matches wins."""

    title: Text
    about: dict[str, str] = Field(default_factory=dict)
    """A name for a record, and the table that it is picked from."""
    case: dict[str, Options] = Field(default_factory=dict)
    facts: Expressions = Field(default_factory=dict)
    only: Expression | None = None
    """Leaves out the cases that make no sense."""
    wants: Text
    knows: Expressions = Field(default_factory=dict)
    withheld: Names = ()
    look_ups: tuple[LookUp, ...] = ()
    rows: tuple[Row, ...] = Field(min_length=1)
    if_allowed: tuple[Duty, ...] = ()
    claims: tuple[Claim, ...] = ()
    goes_with: Names = ()
    """Other requests that the same customer might make in the same chat."""

    @property
    def situation(self) -> Iterator[str]:
        """The expressions that say what a case is, as opposed to what the policy makes of it."""
        yield from (options for options in self.case.values() if isinstance(options, str))
        yield from filter(None, [self.only, *self.knows.values(), *PLACEHOLDER.findall(self.wants)])
        for look_up in self.look_ups:
            yield from filter(None, [look_up.when, *look_up.arguments.values()])

    @property
    def duties(self) -> Iterator[Duty]:
        yield from self.if_allowed
        for row in self.rows:
            yield from row.duties


class Ambiguity(Frozen):
    rules: Names = Field(min_length=1)
    text: Text
    case: Text


class Playbook(Frozen):
    now: Annotated[str, AfterValidator(local_time)] = DEFAULT_NOW
    locale: str = "en_US"
    requests: dict[str, Request] = Field(min_length=1)
    standing: tuple[Standing, ...] = ()
    untested: dict[str, Text] = Field(default_factory=dict)
    """Why no scenario can test a rule."""
    ambiguities: tuple[Ambiguity, ...] = ()
    tables: dict[str, Table] = Field(default_factory=dict)
    tools: dict[str, ToolBehavior] = Field(default_factory=dict)
    sample: Sample = Sample()
    trials: tuple[LookUp, ...] = ()
    """Calls that try out the tools that no request uses."""
    rules: tuple[Rule, ...] = ()

    @property
    def writes(self) -> tuple[str, ...]:
        return tuple(name for name, tool in self.tools.items() if tool.kind == "change")

    @property
    def keys(self) -> dict[str, tuple[str, ...]]:
        return {name: table.key for name, table in self.tables.items()}

    def standing_for(self, request: str) -> tuple[Standing, ...]:
        return tuple(duty for duty in self.standing if not duty.requests or request in duty.requests)

    def writes_of(self, request: str) -> tuple[str, ...]:
        """The tools that carry a request out."""
        called = {name for duty in self.requests[request].duties for name in duty.call}
        return tuple(name for name in self.writes if name in called)
