"""Whether a playbook allows a write that was really made, as far as the known records settle it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from policy_generator.playbook.expressions import ExpressionError
from policy_generator.playbook.scope import Scope
from policy_generator.playbook.tables import Database, Record, Tables
from policy_generator.playbook.types import Duty, Playbook, Request, Row


@dataclass(frozen=True)
class Ruling:
    allowed: bool
    """True says only that nothing known forbids the write."""
    request: str
    row: str
    rules: tuple[str, ...]
    why: str


def records_seen(playbook: Playbook, calls: Iterable[tuple[str, Any]]) -> dict[str, list[Record]]:
    """The whole records among tools' results, from (tool, parsed result) pairs. Later ones win."""
    seen: dict[str, list[Record]] = {name: [] for name in playbook.tables}
    for name, result in calls:
        if not (tool := playbook.tools.get(name)) or not isinstance(result, dict):
            continue
        returned = tool.let.get(tool.returns, tool.returns).replace('"', "'")
        for table, declared in playbook.tables.items():
            if returned.startswith(f"get('{table}'") and all(field in result for field in declared.key):
                seen[table].append(result)
    return seen


def rule_on(
    playbook: Playbook,
    tables: Database | Tables,
    tool: str,
    arguments: Mapping[str, Any],
    now: str | None = None,
    *,
    complete: bool = False,
) -> Ruling | None:
    """None when that hangs on something unknown: the customer's words, the time, or an unseen record.

    `complete` says that `tables` is the whole database, so that a record that is not there does not exist.
    """
    known = tables if isinstance(tables, Tables) else Tables(playbook.keys, tables)
    rulings = [
        _ruling(name, request, tool, _bound(playbook, request, duty, arguments, known), known, now, complete)
        for name, request in playbook.requests.items()
        for duty in request.duties
        if tool in duty.call
    ]
    if allowing := next((ruling for ruling in rulings if ruling and ruling.allowed), None):
        return allowing
    return rulings[0] if rulings and all(rulings) else None


def _bound(
    playbook: Playbook, request: Request, duty: Duty, arguments: Mapping[str, Any], tables: Tables
) -> dict[str, Any]:
    """The records and choices that a call gives away, by reading the duty's arguments backwards."""
    given = {source.strip(): arguments[name] for name, source in duty.arguments.items() if name in arguments}
    values = {name: given[name] for name in request.case if name in given}
    for name, table in request.about.items():
        key = [given.get(f"{name}.{field}") for field in playbook.tables[table].key]
        if record := tables.get(table, *key):
            values[name] = record
    return values


def _ruling(
    name: str,
    request: Request,
    tool: str,
    values: dict[str, Any],
    tables: Tables,
    now: str | None,
    complete: bool,
) -> Ruling | None:
    unsure_allowed = False
    for row, holds in _rows(request, values | ({"now": now} if now else {}), tables, complete):
        duties = (*row.duties, *(request.if_allowed if row.allowed else ()))
        allowed = any(tool in duty.call for duty in duties)
        if holds:
            settled = allowed or not (unsure_allowed or row.allowed)
            return Ruling(allowed, name, row.id, row.rules, row.says) if settled else None
        unsure_allowed |= holds is None and allowed
    return None


def _rows(
    request: Request, values: dict[str, Any], tables: Tables, complete: bool
) -> Iterator[tuple[Row, bool | None]]:
    for row in request.rows:
        watched = tables.watched()
        try:
            holds = Scope(values, watched, request.facts).holds(row.when)
        except ExpressionError:
            yield row, None
        else:
            yield row, None if watched.open_ended and not complete else holds
