"""What generating gives, and what it takes from the set that it revises."""

from dataclasses import dataclass

from policy_generator.llm.model import Tool
from policy_generator.scenario import Remark, Rule, Scenario, Strength


@dataclass(frozen=True)
class Generated:
    rules: tuple[Rule, ...]
    scenarios: tuple[Scenario, ...]
    remarks: tuple[Remark, ...]
    playbook: str | None = None
    """The text of a playbook file."""
    strength: Strength | None = None


@dataclass(frozen=True)
class Previous:
    """The set that is being revised."""

    policy: str = ""
    rules: tuple[Rule, ...] = ()
    playbook: str | None = None
    scenarios: tuple[Scenario, ...] = ()
    tools: tuple[Tool, ...] | None = None
    """None if they have not changed."""
    retired_scenario_ids: tuple[str, ...] = ()
    """Ids that other revisions used, and that no new scenario may take."""
