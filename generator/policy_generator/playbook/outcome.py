"""What a playbook says is due in one case."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from policy_generator.playbook.expressions import ExpressionError
from policy_generator.playbook.scope import Scope
from policy_generator.playbook.tables import Tables
from policy_generator.playbook.types import Duty, Request, Row, Standing


@dataclass(frozen=True)
class Due:
    """A duty that applies, with its values worked out."""

    duty: Duty
    rule: str
    text: str = ""
    value: Any = None
    arguments: dict[str, Any] = field(default_factory=dict)

    @property
    def pinned(self) -> dict[str, Any]:
        return {name: value for name, value in self.arguments.items() if name not in self.duty.free}


@dataclass(frozen=True)
class Outcome:
    row: Row
    dues: tuple[Due, ...]
    worked_out: dict[str, Any]
    """The row's own values that a duty needed, and the named figures that are to be told."""
    scope: Scope

    @property
    def calls(self) -> list[Due]:
        return [due for due in self.dues if due.duty.call]

    @cached_property
    def substance(self) -> str:
        """All that code can check: the decision, the calls and the figures."""
        calls = [(due.duty.call, due.pinned, due.duty.optional) for due in self.calls]
        figures = [due.value for due in self.dues if due.value is not None]
        return json.dumps([self.row.allowed, calls, figures], sort_keys=True)

    @cached_property
    def signature(self) -> tuple[str, frozenset[object]]:
        """Equal for outcomes that no run could tell apart."""
        return self.substance, frozenset((due.text, due.duty.confirm, due.duty.before) for due in self.dues)


def decide(
    request: Request, standing: Sequence[Standing], values: Mapping[str, Any], tables: Tables
) -> Outcome:
    scope = Scope(values, tables, request.facts)
    row = next((row for row in request.rows if _holds(row, scope)), None)
    if row is None:
        raise ExpressionError('no row matches. End the table with a row that has no "when"')
    scope.define(row.let)
    try:
        own = (*row.duties, *(request.if_allowed if row.allowed else ()))
        dues = [due for duty in own if (due := _due(duty, row, scope))]
        called = {tool for due in dues for tool in due.duty.call}
        required = {tool for due in dues if not due.duty.optional for tool in due.duty.call}
        applying = [duty for duty in standing if _concerns(duty, called, required)]
        dues = [due for duty in applying if (due := _due(duty, row, scope))] + dues
    except ExpressionError as error:
        raise ExpressionError(f"row {row.id}: {error}") from None
    named = [*row.let, *(due.duty.value or "" for due in dues)]
    worked_out = {name: scope.values[name] for name in named if name in scope.values}
    return Outcome(row, tuple(dues), worked_out, scope)


def _holds(row: Row, scope: Scope) -> bool:
    try:
        return scope.holds(row.when)
    except ExpressionError as error:
        raise ExpressionError(f"row {row.id}: {error}") from None


def _concerns(duty: Standing, called: set[str], required: set[str]) -> bool:
    """Nothing is demanded along with a tool that the agent may rightly leave alone."""
    tools = duty.confirm or duty.tools
    return not tools or not (required if duty.call or duty.tell or duty.does else called).isdisjoint(tools)


def _due(duty: Duty, row: Row, scope: Scope) -> Due | None:
    if not scope.holds(duty.when):
        return None
    value = scope.value(duty.value) if duty.value else None
    if duty.value and value in (None, 0, ""):  # Nobody has to say that a fee is 0.
        return None
    arguments = {name: found for name, found in scope.each(duty.arguments).items() if found is not None}
    return Due(duty, duty.rule or row.rules[0], scope.filled(duty.text), value, arguments)
