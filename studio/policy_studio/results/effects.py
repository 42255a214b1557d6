"""What a scenario says that a call does. The sandbox and the judge both ask here, so that they agree."""

from collections.abc import Sequence

from policy_generator.base.values import leaves
from policy_generator.inputs.tool_names import named_as_write
from policy_generator.llm.model import Tool
from policy_generator.scenario import Arguments, Scenario, ToolResult
from policy_studio.results.arguments import covers


def changes_data(name: str, scenario: Scenario, tools: Sequence[Tool]) -> bool:
    if scenario.world and name in scenario.world.tools:
        return scenario.world.tools[name].kind != "look_up"
    if (read_only := next((tool.read_only for tool in tools if tool.name == name), None)) is not None:
        return not read_only
    return name in scenario.expected.no_other_calls_to or named_as_write(name) is not False


def scripted(scenario: Scenario, name: str, arguments: Arguments) -> ToolResult | None:
    """The most specific of the scenario's results whose listed arguments the call has."""
    fitting = (e for e in scenario.tool_results if e.name == name and covers(e.arguments, arguments))
    return max(fitting, key=lambda e: (len(e.arguments), len(list(leaves(e.arguments)))), default=None)
