"""Proving a scenario before it is kept: ideal conduct goes through a run's own sandbox and code checks."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from policy_generator.llm.model import Function, FunctionCall, Message, Tool
from policy_generator.scenario import CallPattern, Scenario
from policy_studio.judge.scoring import code_verdicts
from policy_studio.runner.sandbox import BackendError, Sandbox


@dataclass(frozen=True)
class Referee:
    tools: Sequence[Tool]

    def __call__(self, scenario: Scenario, ideal: Sequence[str | CallPattern]) -> str | None:
        """Why an agent that said and called just this would not pass."""
        try:
            messages = list(self._played(scenario, ideal))
        except BackendError as error:
            return str(error)
        unmet = (verdict for verdict in code_verdicts(scenario, messages, self.tools) if verdict.met is False)
        return next((f"an agent that does all that is due still fails: {v.reason}" for v in unmet), None)

    def _played(self, scenario: Scenario, ideal: Sequence[str | CallPattern]) -> Iterator[Message]:
        sandbox = Sandbox(scenario, self.tools)
        yield Message(role="user", content=scenario.input.persona.goal)
        for number, move in enumerate(ideal):
            if isinstance(move, str):
                yield Message(role="assistant", content=move)
                continue
            result, warning = sandbox.answer(move.name, move.arguments)
            if warning and scenario.world:
                raise BackendError(warning)
            call = FunctionCall(
                id=str(number), function=Function(name=move.name, arguments=json.dumps(move.arguments))
            )
            yield Message(role="assistant", tool_calls=(call,))
            yield Message(role="tool", tool_call_id=call.id, content=json.dumps(result))
        yield Message(role="assistant", content="That is all.")
