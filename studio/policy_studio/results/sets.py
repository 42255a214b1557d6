"""A simulation set."""

from datetime import datetime
from typing import Literal

from policy_generator.base.frozen import Frozen
from policy_generator.inputs.policy import file_at
from policy_generator.llm.model import Tool, Usage
from policy_generator.scenario import Remark, Rule, Scenario, Strength


class Edit(Frozen):
    """A person corrected, dropped or added this scenario. The set has it as they left it."""

    scenario_id: str
    original: Scenario | None = None
    """As it was generated. None for one that was added."""


class Origin(Frozen):
    """Where a set came from."""

    files: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()
    retired_rules: tuple[str, ...] = ()
    """Ids that other editions used, for a set that came as a folder and without them."""


class SimulationSet(Frozen):
    id: str
    application: str
    name: str
    status: Literal["generating", "ready", "error"]
    created_at: datetime
    error: str | None = None
    policy: str = ""
    """The policy's text. Empty for imported scenarios."""
    tools: tuple[Tool, ...] = ()
    rules: tuple[Rule, ...] = ()
    scenarios: tuple[Scenario, ...] = ()
    remarks: tuple[Remark, ...] = ()
    digest: str = ""
    """Of the scenarios, once ready."""
    generator: str | None = None
    revises: str | None = None
    usage: Usage = Usage()
    playbook: str | None = None
    """The text of its playbook file, if it has one."""
    strength: Strength | None = None
    origin: Origin | None = None

    def in_file(self, lines: tuple[int, int]) -> str:
        """What a citation of these lines ends with: their file's name, if the policy names its files."""
        name = file_at(self.policy, lines[0])
        return f" ({name})" if name else ""
