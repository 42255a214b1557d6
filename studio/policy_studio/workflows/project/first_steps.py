"""What someone who has only a browser starts from: the example, an earlier set, and first release rules."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from policy_generator.base.errors import InputError
from policy_generator.llm.model import Tool
from policy_studio.evidence.release import RELEASE_FILE
from policy_studio.results.sets import SimulationSet
from policy_studio.workflows.project.config import DEFAULT, FILE_NAME, load_config
from policy_studio.workflows.project.examples import DEFAULT_EXAMPLE, copy_example, example_folder
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.reports.files import write_text
from policy_studio.workflows.sets.sources import Source, read_policy, read_tools

EXAMPLE_PACKAGE = "card_cancellation_example"
EXAMPLE_SCENARIOS = 3
RELEASE_RULES = """\
rules:
  - {id: overall, metric: pass_rate, min: 0.70}
  - {id: stable, metric: agent_errors, max_failures: 0}
"""


@dataclass(frozen=True)
class Start:
    """What the form for a new set holds before anything is typed."""

    name: str = ""
    policy: str = ""
    tools: Source | None = None
    count: int | None = None


def adopt_example(studio: Studio) -> Studio:
    """The studio, turned to the example's application and with its versions ready to run.

    The agent is copied to a folder of its own, so the user's files and studio.yaml are left as they are.
    """
    example = load_config(example_folder() / FILE_NAME)
    adopted = studio.for_application(example.application)
    if not adopted.versions():
        copy_example(DEFAULT_EXAMPLE, studio.folder / EXAMPLE_PACKAGE, keep_existing=True)
        versions: dict[str, dict[str, JsonValue]] = {
            name: {"callable": f"{EXAMPLE_PACKAGE}.{version.callable}"}
            for name, version in example.versions.items()
            if name != DEFAULT
        }
        studio.store.registry.put_application(example.application, versions)
    return adopted


def example_start() -> Start:
    policy = read_policy(example_folder() / "policy.md")
    tools = read_tools(example_folder() / "tools.json")
    return Start("Card cancellation", policy.text if policy else "", tools, EXAMPLE_SCENARIOS)


def revision_start(earlier: SimulationSet) -> Start:
    tools = Source(f"The tools of {earlier.id}", _as_spec(earlier.tools)) if earlier.tools else None
    return Start(earlier.name, earlier.policy, tools)


def write_release_rules(studio: Studio) -> None:
    """Rules that exist are never replaced from a browser: that would let anyone open the gate."""
    path = studio.folder / RELEASE_FILE
    if path.exists() or path.with_suffix(".yml").exists():
        raise InputError(f"There are release rules already. Edit {RELEASE_FILE} to change them.")
    write_text(path, RELEASE_RULES)


def _as_spec(tools: Sequence[Tool]) -> str:
    """In MCP's form, which has a place for all that a tool holds."""
    return json.dumps(
        [
            {"name": tool.name, "description": tool.description, "inputSchema": tool.parameters}
            | ({} if tool.returns is None else {"outputSchema": tool.returns})
            | ({} if tool.read_only is None else {"annotations": {"readOnlyHint": tool.read_only}})
            for tool in tools
        ]
    )
