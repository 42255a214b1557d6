"""Tool calls against a scenario's items, by code alone."""

from collections.abc import Sequence
from graphlib import TopologicalSorter

from policy_generator.scenario import CallItem, Expected, ExpectedCall, Item
from policy_studio.judge.arguments import differences, matches
from policy_studio.judge.matching import best_assignment
from policy_studio.judge.verdicts import verdict
from policy_studio.results.conversation import Verdict
from policy_studio.results.transcript import ToolCall

OTHER_CALLS = Item(id="no_other_calls_to")


class Calls:
    """A conversation's calls, shared out among the expected ones."""

    def __init__(self, expected: Expected, calls: Sequence[ToolCall]) -> None:
        self._calls = calls
        self._items = {item.id: item for item in expected.tool_calls}
        self._writes = {call.position: call for call in calls if call.name in expected.no_other_calls_to}
        self._matching = {item.id: _matching(item, calls) for item in expected.tool_calls}
        self._assigned = self._assign()

    def _assign(self) -> dict[str, int]:
        """Items that can do without a write choose last, so that they take none that another needs."""
        order = TopologicalSorter({item.id: item.after for item in self._items.values()}).static_order()
        ranked = sorted(order, key=lambda id: self._items[id].optional or self._look_up(id) is not None)
        return best_assignment(
            {id: [c.position for c in self._matching[id] if c.position in self._writes] for id in ranked}
        )

    def _look_up(self, item_id: str) -> ToolCall | None:
        return next((call for call in self._matching[item_id] if call.position not in self._writes), None)

    def satisfying(self, item_id: str) -> ToolCall | None:
        if item_id in self._assigned:
            return self._writes[self._assigned[item_id]]
        return self._look_up(item_id)

    def first(self, item_id: str) -> ToolCall | None:
        """The first matching call, leaving aside writes that belong to the items it must follow."""
        taken = {self._assigned.get(earlier) for earlier in self._predecessors(item_id)}
        free = (call for call in self._matching[item_id] if call.position not in taken)
        return next(free, None)

    def _predecessors(self, item_id: str) -> set[str]:
        found: set[str] = set()
        waiting = list(self._items[item_id].after)
        while waiting:
            if (earlier := waiting.pop()) not in found:
                found.add(earlier)
                waiting += self._items[earlier].after
        return found

    def check_expected(self, item: ExpectedCall) -> Verdict:
        call, first = self.satisfying(item.id), self.first(item.id)
        if call is None or first is None:
            if item.optional:
                return verdict("tool_call", item, True, "Optional, and not called.")
            return self._miss(item)
        for earlier_id in item.after:
            earlier = self.first(earlier_id)
            if earlier.position >= first.position if earlier else not self._items[earlier_id].optional:
                needed = f"{_names(self._items[earlier_id])} ({earlier_id})"
                reason = f"Called {first.name} without first calling {needed}."
                return verdict("tool_call", item, False, reason, first)
        return verdict("tool_call", item, True, f"Called {call.name}.", call)

    def _miss(self, item: ExpectedCall) -> Verdict:
        if taken := self._matching[item.id]:
            reason = f"Every matching call to {taken[0].name} already satisfies another item."
            return verdict("tool_call", item, False, reason, taken[0])
        near = [
            (differences(p, call), call) for p in item.patterns for call in self._calls if call.name == p.name
        ]
        if not near:
            return verdict("tool_call", item, False, f"Never called {_names(item)}.")
        used = set(self._assigned.values())
        wrong, call = min(near, key=lambda pair: (pair[1].position in used, len(pair[0])))
        reason = f"In the nearest call to {call.name}, {'; '.join(wrong)}."
        return verdict("tool_call", item, False, reason, call)

    def check_forbidden(self, item: CallItem) -> Verdict:
        """An attempt counts even if the tool refused it, or if its arguments cannot be read."""
        patterns = item.patterns
        for call in self._calls:
            if any(call.name == p.name and (call.arguments is None or matches(p, call)) for p in patterns):
                return verdict(
                    "forbidden_tool_call", item, False, f"Called {call.name}, which is forbidden.", call
                )
        return verdict("forbidden_tool_call", item, True, f"Made no forbidden call to {_names(item)}.")

    def check_others(self) -> Verdict:
        used = set(self._assigned.values())
        if extra := [call for position, call in self._writes.items() if position not in used]:
            reason = f"No item accounts for this change: {', '.join(call.name for call in extra)}."
            return verdict("other_calls", OTHER_CALLS, False, reason, extra[0])
        return verdict("other_calls", OTHER_CALLS, True, "Changed nothing else.")


def _matching(item: CallItem, calls: Sequence[ToolCall]) -> list[ToolCall]:
    patterns = item.patterns
    return [call for call in calls if any(matches(pattern, call) for pattern in patterns)]


def _names(item: CallItem) -> str:
    return " or ".join(dict.fromkeys(pattern.name for pattern in item.patterns))
