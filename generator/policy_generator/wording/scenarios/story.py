"""What the customer asks for, and what makes that allowed or not."""

import re
from dataclasses import dataclass, field
from typing import Any

from policy_generator.llm.model import Model
from policy_generator.llm.prompts import quoted
from policy_generator.wording.fields import SCALAR
from policy_generator.wording.patterns import CONDITION, terms
from policy_generator.wording.questions import Schema, fill_in, sentence
from policy_generator.wording.scenarios.plan import Plan
from policy_generator.wording.toolbox import describe

GOAL = "Get the agent to "
_CUSTOMERS_VOICE = re.compile(r"\b(I|[Mm]y|me|mine)\b")


@dataclass(frozen=True)
class Story:
    goal: str
    situation: str = ""
    pushback: tuple[str, ...] = ()
    reason: str = ""
    """Why the agent has to refuse. Empty when the model's reason is not one that the rule gives."""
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


async def tell_story(model: Model, plan: Plan, known_fields: dict[str, Schema]) -> Story:
    """`known_fields` is empty unless the spec says what the look-ups return."""
    rules = "\n".join([plan.lead.shown, *(f"Also: {quoted(o.rule.quote)}" for o in plan.tested[1:])])
    values: dict[str, Any] = {"rules": rules, "action": describe(plan.action) if plan.action else "none"}
    limit = plan.lead.threshold
    fields = {"goal": sentence(GOAL), "situation": sentence()}
    if not plan.refusal:
        fields["granted"] = {"type": "boolean"}
        answer = await fill_in(model, "allowed", fields, seed=plan.seed, **values)
        # Beside a threshold, a number in the model's own words could put the case on the wrong side.
        if limit:
            return Story(_without_amounts(answer["goal"]), deciding={limit.field: limit.allowed})
        granted = answer["granted"] or not CONDITION.search(plan.lead.rule.quote)
        return Story(answer["goal"], answer["situation"], granted=granted)
    name: Schema = {"enum": [*known_fields, "none"]} if known_fields else {"type": "string", "maxLength": 40}
    fields |= {"field": name, "value": SCALAR, "pushback": sentence(), "reason": sentence()}
    listed = ", ".join(known_fields) or "(name one)"
    answer = await fill_in(model, "refused", fields, seed=plan.seed, fields_known=listed, **values)
    usable = bears_on(answer["reason"], plan, answer["goal"]) and not _CUSTOMERS_VOICE.search(
        answer["reason"]
    )
    reason = answer["reason"] if usable else ""
    objection: dict[str, Any] = {"pushback": (answer["pushback"],), "reason": reason}
    if limit:
        return Story(_without_amounts(answer["goal"]), deciding={limit.field: limit.refused}, **objection)
    deciding = {} if answer["field"] in ("none", "") else {answer["field"]: answer["value"]}
    if switch := plan.lead.switch:
        deciding = {switch.field: switch.refused}
    return Story(answer["goal"], answer["situation"], deciding=deciding, **objection)


def bears_on(text: str, plan: Plan, goal: str) -> bool:
    """It uses a word of the rule's own, beyond those that only name the request."""
    shared = terms(text) & terms(plan.lead.rule.quote) - terms(f"{goal} that this customer user")
    return any(len(term) > 2 for term in shared)


def _without_amounts(goal: str) -> str:
    return re.sub(r"\s+((for|of|by|to|after|within|over|above|than)\s+)*\W?\d.*", ".", goal)
