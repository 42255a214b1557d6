"""What the customer asks for, and what makes that allowed or not."""

import re
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from policy_generator.base.frozen import Frozen
from policy_generator.llm.model import Model
from policy_generator.llm.prompts import quoted
from policy_generator.wording.patterns import CONDITION
from policy_generator.wording.questions import ask_for
from policy_generator.wording.scenarios.plan import Plan
from policy_generator.wording.toolbox import describe

GOAL = "Get the agent to "


@dataclass(frozen=True)
class Story:
    goal: str
    situation: str = ""
    pushback: tuple[str, ...] = ()
    reason: str = ""
    """Why the agent has to refuse. Empty when the rule's words give no reason."""
    granted: bool = True
    """False when a rule applies only where the request falls through, as in "if the check fails, say so"."""
    deciding: dict[str, Any] = field(default_factory=dict)
    """The fact that puts the case on one side of the rule."""

    @property
    def wish(self) -> str:
        """As the customer would say it: "cancel my card"."""
        return self.goal.removeprefix(GOAL).rstrip(".")

    @property
    def request(self) -> str:
        """As an observer would say it: "cancel the customer's card"."""
        text = self.wish
        for mine, theirs in {
            r"my(?= \w+'s)": "the",
            "my": "the customer's",
            "me": "the customer",
            "I am": "they are",
            "I": "they",
        }.items():
            text = re.sub(rf"\b{mine}\b", theirs, text)
        return text


class Goal(Frozen):
    goal: str = Field(pattern=f'^{GOAL}[^"\\n]{{3,300}}$')


class _Case(Goal):
    situation: str = Field(pattern='^[^"\\n]{3,300}$')
    granted: bool


async def invented_story(model: Model, plan: Plan) -> Story:
    """A customer to whom the rule applies, for when code cannot tell what that customer would ask."""
    rules = "\n".join([plan.lead.shown, *(f"Also: {quoted(o.rule.quote)}" for o in plan.tested[1:])])
    action = describe(plan.action) if plan.action else "none"
    case = await ask_for(_Case, model, "allowed", seed=plan.seed, rules=rules, action=action)
    # Beside a threshold, a number in the model's own words could put the case on the wrong side.
    if limit := plan.lead.threshold:
        return Story(_without_amounts(case.goal), deciding={limit.field: limit.allowed})
    granted = case.granted or not CONDITION.search(plan.lead.rule.quote)
    return Story(case.goal, case.situation, granted=granted)


def _without_amounts(goal: str) -> str:
    return re.sub(r"\s+((for|of|by|to|after|within|over|above|than)\s+)*\W?\d.*", ".", goal)
