"""A story: one customer's cases, with what that customer knows and what an ideal agent would do."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import JsonValue

from policy_generator.base.frozen import Frozen
from policy_generator.llm.model import Tool
from policy_generator.playbook.expressions import ExpressionError
from policy_generator.playbook.outcome import Due
from policy_generator.playbook.tables import Tables
from policy_generator.playbook.types import Claim, Playbook
from policy_generator.playbook.world import Backend
from policy_generator.scenario import CallPattern, World
from policy_generator.writing.cases import Case


class Brief(Frozen):
    """All that a customer is written from. It holds neither the policy nor the outcome."""

    wants: str
    knows: dict[str, JsonValue]
    withheld: tuple[str, ...] = ()
    claims: str | None = None
    asks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Step:
    call: CallPattern
    result: JsonValue
    due: Due | None = None
    """None for a look-up that the agent is free to skip."""


@dataclass(frozen=True)
class Play:
    steps: tuple[Step, ...]
    after: Tables


@dataclass(frozen=True, eq=False)
class Story:
    playbook: Playbook
    tools: Mapping[str, Tool]
    cases: tuple[Case, ...]
    claim: Claim | None = None

    @property
    def place(self) -> str:
        return " with ".join(f"request {case.request}, row {case.outcome.row.id}" for case in self.cases)

    @property
    def rules(self) -> tuple[str, ...]:
        """Those that decide the outcome."""
        deciding = [rule for case in self.cases for rule in case.outcome.row.rules]
        return tuple(dict.fromkeys([*deciding, *(self.claim.rules if self.claim else ())]))

    @cached_property
    def dues(self) -> list[Due]:
        """Each once. One request may call for what the other forbids, so both must forbid a thing."""
        each = [case.outcome.dues for case in self.cases]
        shared = set.intersection(*({due.text for due in dues} for dues in each))
        found: dict[object, Due] = {}
        for due in (due for dues in each for due in dues):
            if not (due.duty.never or due.duty.hide) or due.text in shared:
                found.setdefault((due.text, due.duty.call, due.duty.confirm, repr(due.arguments)), due)
        return list(found.values())

    @cached_property
    def brief(self) -> Brief:
        requests = [(self.playbook.requests[case.request], case.outcome.scope) for case in self.cases]
        knows = {
            k: v for r, scope in requests for k, v in scope.each(r.knows).items() if v not in (None, "", [])
        }
        asks = [
            c.outcome.scope.filled(due.duty.asked)
            for c in self.cases
            for due in c.outcome.dues
            if due.duty.asked
        ]
        return Brief(
            wants=" ".join(scope.filled(request.wants).strip() for request, scope in requests),
            knows=knows,
            withheld=tuple(
                label for label in knows if all(label in r.withheld for r, _ in requests if label in r.knows)
            ),
            claims=self.claim and requests[0][1].filled(self.claim.says),
            asks=tuple(dict.fromkeys(asks)),
        )

    @cached_property
    def world(self) -> World:
        requests = self.playbook.requests
        return World(
            now=self.cases[0].values["now"],
            tables=self.cases[0].tables.database(),
            keys=self.playbook.keys,
            facts={name: case.values[name] for case in self.cases for name in requests[case.request].case},
            tools=self.playbook.tools,
        )

    @cached_property
    def play(self) -> Play:
        """The look-ups, and then every call that is due, against this story's records."""
        backend = Backend(self.world)
        steps = []
        for call, due in self._calls():
            try:
                steps.append(Step(call, backend.call(call.name, call.arguments), due))
            except ExpressionError as error:
                raise ExpressionError(f"tool {call.name}: {error}") from None
        return Play(tuple(steps), backend.tables)

    def arguments_for(self, tool: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """A duty that names several tools lists the arguments of them all."""
        return {k: v for k, v in arguments.items() if k in self.tools[tool].parameters.get("properties", ())}

    def _calls(self) -> Iterator[tuple[CallPattern, Due | None]]:
        looked: list[CallPattern] = []
        for case in self.cases:
            scope = case.outcome.scope
            for look_up in self.playbook.requests[case.request].look_ups:
                if scope.holds(look_up.when):
                    arguments = {k: v for k, v in scope.each(look_up.arguments).items() if v is not None}
                    looked.append(CallPattern(name=look_up.call, arguments=arguments))
        yield from ((call, None) for at, call in enumerate(looked) if call not in looked[:at])
        for due in sorted((due for due in self.dues if due.duty.call), key=lambda due: not due.duty.before):
            name = due.duty.call[0]
            arguments = dict.fromkeys(due.duty.free, "any text") | due.arguments
            yield CallPattern(name=name, arguments=self.arguments_for(name, arguments)), due
