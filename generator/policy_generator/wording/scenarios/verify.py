"""Step 4: check what the model or a test record could have spoilt. Code built the rest to fit."""

from collections.abc import Sequence

from jsonschema import Draft202012Validator
from rapidfuzz import fuzz

from policy_generator.llm.model import Tool
from policy_generator.scenario import Scenario

NEAR_DUPLICATE = 90


class UnfitError(Exception):
    """The scenario cannot be used. The message ends the sentence "It was dropped because..."."""


def check_arguments(scenario: Scenario, tools: Sequence[Tool]) -> None:
    """The model fills in a simplified schema, so the tool's own may still refuse a value."""
    schemas = {tool.name: tool.parameters for tool in tools}
    for pattern in (pattern for call in scenario.expected.tool_calls for pattern in call.patterns):
        problems = Draft202012Validator(schemas[pattern.name]).iter_errors(pattern.arguments)
        if misfit := next((problem for problem in problems if problem.path), None):
            raise UnfitError(f"{pattern.name} would refuse the customer's {misfit.path[0]}: {misfit.message}")


def near_duplicates(first: Scenario, second: Scenario) -> bool:
    """Whether two scenarios put the same test to the same customer, identifiers aside."""

    def told(scenario: Scenario) -> str:
        return f"{scenario.input.persona.goal} {scenario.input.situation}"

    def tested(scenario: Scenario) -> object:
        return scenario.rules, scenario.input.persona.description, bool(scenario.input.persona.pushback)

    return tested(first) == tested(second) and fuzz.ratio(told(first), told(second)) >= NEAR_DUPLICATE
