"""The names that an expression can see."""

import json
from collections.abc import Mapping
from typing import Any

from policy_generator.playbook.expressions import ExpressionError, compiled, evaluate
from policy_generator.playbook.tables import Tables
from policy_generator.playbook.types import PLACEHOLDER


class Scope:
    """Values, and definitions that are worked out when first needed.

    A definition that fails matters only where its value is really used, so `a != null && b` may guard `b`.
    """

    def __init__(
        self, values: Mapping[str, Any], tables: Tables | None, definitions: Mapping[str, str] | None = None
    ) -> None:
        self.values = dict(values)
        self.tables = tables
        self.results: dict[str, Any] = {}
        """What each expression gave."""
        self._definitions = dict(definitions or {})
        self._failures: dict[str, ExpressionError] = {}

    def define(self, definitions: Mapping[str, str]) -> None:
        self._definitions |= definitions

    def value(self, source: str) -> Any:
        if source in self.results:
            return self.results[source]
        try:
            names = compiled(source).names
            for name in names:
                self._resolve(name)
            self.results[source] = evaluate(source, self.values, self.tables)
        except ExpressionError as error:
            inner = (failure for name, failure in self._failures.items() if f"'{name}'" in str(error))
            raise next(inner, ExpressionError(f"`{source[:200]}` fails: {error}")) from None
        return self.results[source]

    def holds(self, source: str | None) -> bool:
        """A condition that is left out holds."""
        found = True if source is None else self.value(source)
        if not isinstance(found, bool):
            raise ExpressionError(f"`{source}` must give true or false, not {as_text(found)[:60]}")
        return found

    def each(self, sources: Mapping[str, str]) -> dict[str, Any]:
        return {name: self.value(source) for name, source in sources.items()}

    def filled(self, text: str) -> str:
        """`text` with the value of each {name} or {record.field}."""
        return PLACEHOLDER.sub(lambda found: as_text(self.value(found[1])), text)

    def _resolve(self, name: str) -> None:
        if (source := self._definitions.pop(name, None)) is not None:
            try:
                self.values[name] = self.value(source)
            except ExpressionError as error:
                self._failures[name] = error


def as_text(value: Any) -> str:
    if isinstance(value, float) and round(value, 2) == value:
        return f"{value:.2f}"
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return ", ".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
