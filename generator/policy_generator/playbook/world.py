"""Tools that answer from a scenario's records, and change them."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import JsonValue

from policy_generator.playbook.scope import Scope
from policy_generator.playbook.tables import Tables
from policy_generator.scenario import ToolBehavior, World


class Backend:
    """One conversation's copy of a world."""

    def __init__(self, world: World, tables: Tables | None = None) -> None:
        self._world = world
        self.tables = tables or Tables(world.keys, world.tables)

    def call(self, name: str, arguments: Mapping[str, Any]) -> JsonValue:
        """A refusal is `{"error": ...}`. After one, or an ExpressionError, the records are as they were."""
        tool = self._world.tools[name]
        given: dict[str, Any] = {
            "now": self._world.now,
            "case": dict(self._world.facts),
            "args": dict(arguments),
        }
        for group, field in re.findall(r"\b(args|case)\.(\w+)", tool.model_dump_json()):
            given[group].setdefault(field, None)
        scope = Scope(given, self.tables, tool.let)
        if rejection := next((r for r in tool.rejects if scope.holds(r.when)), None):
            return {"error": rejection.error}
        if tool.changes:
            return self._change(tool, scope)
        found: JsonValue = scope.value(tool.returns)
        return {"error": "not found"} if found is None else found

    def _change(self, tool: ToolBehavior, before: Scope) -> JsonValue:
        """`let` and `set` see the records as they were, and `returns` sees them changed."""
        changed = self.tables.watched()
        for change in tool.changes:
            key = [before.value(part) for part in change.key]
            if not change.creates and self.tables.get(change.table, *key) is None:
                return {"error": "not found"}
            changed.put(change.table, key, before.each(change.set))
        before.each({name: name for name in tool.let})
        found: JsonValue = Scope(before.values, changed).value(tool.returns)
        self.tables = changed
        return found
