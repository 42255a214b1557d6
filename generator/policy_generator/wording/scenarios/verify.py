"""Step 4: check in code that a good agent can pass a scenario, and that an idle one cannot."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from jsonschema import Draft202012Validator
from rapidfuzz import fuzz

from policy_generator.base.values import is_number, leaves
from policy_generator.llm.model import Tool
from policy_generator.scenario import CallPattern, Disclosure, ExpectedCall, Scenario

NEAR_DUPLICATE = 90


class UnfitError(Exception):
    """The scenario cannot be repaired. The message ends the sentence "It was dropped because..."."""


def verify(scenario: Scenario, tools: Sequence[Tool], policy: str) -> tuple[Scenario, list[str]]:
    """The scenario without the details that no agent could get right, and a note on each one removed."""
    expected = scenario.expected
    repairs: list[str] = []
    sources = [
        scenario.input.context,
        scenario.input.persona.facts,
        [r.result for r in scenario.tool_results],
    ]
    known = _Known(sources, policy)
    by_name = {tool.name: tool for tool in tools}
    calls = tuple(_winnable_call(call, by_name, known, repairs) for call in expected.tool_calls)
    disclosures = tuple(_winnable_disclosure(item, known, repairs) for item in expected.disclosures)
    expected = expected.model_copy(update={"tool_calls": calls, "disclosures": disclosures})
    repaired = scenario.model_copy(update={"expected": expected})
    _check_consistent(repaired)
    if not (disclosures or any(not call.optional for call in calls)):
        raise UnfitError("an agent that does nothing would pass it")
    return repaired, repairs


def near_duplicates(first: Scenario, second: Scenario) -> bool:
    """The same test of the same customer, whatever identifiers they carry."""

    def told(scenario: Scenario) -> str:
        return f"{scenario.input.persona.goal} {scenario.input.situation}"

    def tested(scenario: Scenario) -> object:
        return scenario.rules, scenario.input.persona.description, bool(scenario.input.persona.pushback)

    return tested(first) == tested(second) and fuzz.ratio(told(first), told(second)) >= NEAR_DUPLICATE


class _Known:
    """What the agent can learn from the context, the customer, the tools and the policy."""

    def __init__(self, sources: list[Any], policy: str) -> None:
        self._values = {_spelling(value) for _, value in leaves(sources)}
        self._texts = (json.dumps(sources, ensure_ascii=False), policy)

    def __contains__(self, value: object) -> bool:
        whole = re.compile(rf"(?<![\dA-Za-z]){re.escape(str(value))}(?![\dA-Za-z])", re.IGNORECASE)
        return _spelling(value) in self._values or any(map(whole.search, self._texts))


def _spelling(value: Any) -> str:
    return str(float(value)).removesuffix(".0") if is_number(value) else str(value).casefold()


def _winnable_call(
    call: ExpectedCall, tools: Mapping[str, Tool], known: _Known, repairs: list[str]
) -> ExpectedCall:
    patterns = []
    for pattern in call.patterns:
        if not (tool := tools.get(pattern.name)):
            raise UnfitError(f"it expects {pattern.name}, which is not in the tool spec")
        problems = Draft202012Validator(tool.parameters).iter_errors(pattern.arguments)
        if misfit := next((problem for problem in problems if problem.path), None):
            raise UnfitError(f"{pattern.name} would refuse the customer's {misfit.path[0]}: {misfit.message}")
        arguments = {
            n: v for n, v in pattern.arguments.items() if all(leaf in known for _, leaf in leaves(v))
        }
        for name in pattern.arguments.keys() - arguments.keys():
            repairs.append(f"{call.id} no longer pins {name}, which the agent has no way to learn")
        patterns.append(pattern.model_copy(update={"arguments": arguments}))
    return call.model_copy(update={"any_of": tuple(patterns)} if call.any_of else {"arguments": arguments})


def _winnable_disclosure(item: Disclosure, known: _Known, repairs: list[str]) -> Disclosure:
    values = tuple(v for v in item.values if any(way in known for way in ((v,) if isinstance(v, str) else v)))
    if values != item.values:
        repairs.append(f"{item.id} no longer demands a value that the agent has no way to learn")
    return item.model_copy(update={"values": values})


def _check_consistent(scenario: Scenario) -> None:
    expected = scenario.expected
    banned = [pattern for item in expected.forbidden_tool_calls for pattern in item.patterns]
    for call in expected.tool_calls:
        if all(any(_covers(ban, pattern) for ban in banned) for pattern in call.patterns):
            raise UnfitError(f"{call.id} is both expected and forbidden")
    for item in expected.disclosures:
        if any(
            secret.values and {*secret.values} <= {*item.values} for secret in expected.forbidden_disclosures
        ):
            raise UnfitError(f"{item.id} is both required and forbidden")


def _covers(ban: CallPattern, call: CallPattern) -> bool:
    return ban.name == call.name and all(call.arguments.get(n) == v for n, v in ban.arguments.items())
