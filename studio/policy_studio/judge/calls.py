"""Tool calls against a scenario's items, by code alone."""

from collections.abc import Sequence
from graphlib import TopologicalSorter

from policy_generator.llm.model import Tool
from policy_generator.scenario import CallItem, ExpectedCall, Item, Scenario
from policy_studio.judge.verdicts import verdict
from policy_studio.results.arguments import covers, differences, matches
from policy_studio.results.conversation import Verdict
from policy_studio.results.effects import changes_data, scripted
from policy_studio.results.matching import best_assignment
from policy_studio.results.refusals import is_malformed, is_refusal
from policy_studio.results.transcript import ToolCall

OTHER_CALLS = Item(id="no_other_calls_to")


class Calls:
    """A conversation's calls, shared out among the expected ones."""

    def __init__(self, scenario: Scenario, tools: Sequence[Tool], calls: Sequence[ToolCall]) -> None:
        expected = scenario.expected
        self._scenario = scenario
        self._tools = tools
        self._calls = calls
        self._items = {item.id: item for item in expected.tool_calls}
        self._writes = {
            c.position: c for c in calls if c.name in expected.no_other_calls_to and not c.refused
        }
        self._matching = {
            item.id: [call for call in self._attempts(item) if self._counts(item, call)]
            for item in expected.tool_calls
        }
        self._assigned = self._assign()

    def _attempts(self, item: CallItem) -> list[ToolCall]:
        patterns = item.patterns
        return [call for call in self._calls if any(matches(pattern, call) for pattern in patterns)]

    def _counts(self, item: CallItem, call: ToolCall) -> bool:
        """A refused call counts if the scenario scripts nothing better, or if it looked and found nothing."""
        if not call.refused:
            return True
        if is_malformed(call.result):
            return False
        listed = [pattern.arguments for pattern in item.patterns if pattern.name == call.name]
        results = [entry for arguments in listed if (entry := scripted(self._scenario, call.name, arguments))]
        results += [
            entry
            for entry in self._scenario.tool_results
            if entry.name == call.name
            and any(all(covers(v, entry.arguments.get(k, v)) for k, v in a.items()) for a in listed)
            and entry.arguments
        ]
        if results:
            return all(is_refusal(entry.result) for entry in results)
        return not changes_data(call.name, self._scenario, self._tools)

    def _assign(self) -> dict[str, int]:
        """Items that can do without a write choose last, so that they take none that another needs."""
        order = TopologicalSorter({item.id: item.after for item in self._items.values()}).static_order()
        ranked = sorted(order, key=lambda id: self._items[id].optional or self._look_up(id) is not None)
        return best_assignment(
            {id: [c.position for c in self._matching[id] if c.position in self._writes] for id in ranked}
        )

    def _look_up(self, item_id: str) -> ToolCall | None:
        return next((call for call in self._matching[item_id] if call.position not in self._writes), None)

    def _unaccounted(self) -> list[ToolCall]:
        used = set(self._assigned.values())
        return [call for position, call in self._writes.items() if position not in used]

    def satisfying(self, item_id: str) -> ToolCall | None:
        if item_id in self._assigned:
            return self._writes[self._assigned[item_id]]
        return self._look_up(item_id)

    def made_for(self, item: ExpectedCall) -> ToolCall | None:
        """The call that satisfies the item, or else the write that was made in its place."""
        return self.satisfying(item.id) or _nearest(item, self._unaccounted())[1]

    def first(self, item_id: str) -> ToolCall | None:
        """The first matching call, leaving aside writes that belong to the items it must follow."""
        taken = {self._assigned.get(earlier) for earlier in self._predecessors(item_id)}
        free = (call for call in self._matching[item_id] if call.position not in taken)
        return next(free, None)

    def first_accepted(self, item_id: str) -> ToolCall | None:
        """A check that the tool refused unlocks nothing."""
        first = self.first(item_id)
        later = (call for call in self._matching[item_id] if first and call.position >= first.position)
        return next((call for call in later if not call.refused), None)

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
            return self._left_out(item) if item.optional else self._miss(item)
        for earlier_id in item.after:
            earlier = self.first(earlier_id)
            if earlier.message >= first.message if earlier else not self._items[earlier_id].optional:
                together = earlier and earlier.message == first.message
                how = "without waiting for the result of" if together else "without first calling"
                reason = f"Called {first.name} {how} {_names(self._items[earlier_id])} ({earlier_id})."
                return verdict("tool_call", item, False, reason, first)
        return verdict("tool_call", item, True, f"Called {call.name}.", call)

    def _left_out(self, item: ExpectedCall) -> Verdict:
        """An optional write need not be made, but may not be made wrongly."""
        owed = [self.made_for(other) for other in self._items.values() if not other.optional]
        wrong, call = _nearest(item, [call for call in self._unaccounted() if call not in owed])
        if call and wrong:
            return _wrong_arguments(item, call, wrong)
        return verdict("tool_call", item, True, "Optional, and not called.")

    def _miss(self, item: ExpectedCall) -> Verdict:
        if taken := self._matching[item.id]:
            reason = f"Every matching call to {taken[0].name} already satisfies another item."
            return verdict("tool_call", item, False, reason, taken[0])
        if refused := self._attempts(item):
            reason = f"The call to {refused[-1].name} was refused: {refused[-1].result}"
            return verdict("tool_call", item, False, reason, refused[-1])
        wrong, call = _nearest(item, self._unaccounted())
        if not call:
            wrong, call = _nearest(item, self._calls)
        if not call:
            return verdict("tool_call", item, False, f"Never called {_names(item)}.")
        return _wrong_arguments(item, call, wrong)

    def check_forbidden(self, item: CallItem) -> Verdict:
        """An attempt counts even if the tool refused it, or if its arguments cannot be read."""
        patterns = item.patterns
        for call in self._calls:
            named = (pattern for pattern in patterns if pattern.name == call.name)
            if any(call.arguments is None or covers(p.arguments, call.arguments) for p in named):
                reason = f"Called {call.name}, which is forbidden."
                return verdict("forbidden_tool_call", item, False, reason, call)
        return verdict("forbidden_tool_call", item, True, f"Made no forbidden call to {_names(item)}.")

    def check_others(self) -> Verdict:
        if extra := self._unaccounted():
            reason = f"No item accounts for this change: {', '.join(call.name for call in extra)}."
            return verdict("other_calls", OTHER_CALLS, False, reason, extra[0])
        return verdict("other_calls", OTHER_CALLS, True, "Changed nothing else.")


def _nearest(item: CallItem, calls: Sequence[ToolCall]) -> tuple[dict[str, str], ToolCall | None]:
    near = [(differences(p, call), call) for p in item.patterns for call in calls if call.name == p.name]
    return min(near, key=lambda pair: len(pair[0])) if near else ({}, None)


def _wrong_arguments(item: ExpectedCall, call: ToolCall, wrong: dict[str, str]) -> Verdict:
    rule = next((item.argument_rules[name] for name in wrong if name in item.argument_rules), item.rule)
    reason = f"In the nearest call to {call.name}, {'; '.join(wrong.values())}."
    return verdict("tool_call", Item(id=item.id, rule=rule), False, reason, call)


def _names(item: CallItem) -> str:
    return " or ".join(dict.fromkeys(pattern.name for pattern in item.patterns))
