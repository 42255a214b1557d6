"""The tools that one scenario involves, and the fields that they take and give."""

import re

from policy_generator.inputs.tool_names import words_of
from policy_generator.wording.fields import is_identifier, parameters, result_fields
from policy_generator.wording.patterns import TELLING
from policy_generator.wording.scenarios.plan import Plan
from policy_generator.wording.toolbox import Toolbox

FIRST_LOOK_UPS = 2
OWNER = re.compile("user|customer|client|member", re.IGNORECASE)


class ToolsInvolved:
    def __init__(self, plan: Plan, toolbox: Toolbox) -> None:
        self.plan = plan
        demanded = [tool for o in (*plan.tested, *plan.prerequisites) for tool in o.look_ups]
        nearby = toolbox.on_the_way(plan.action, " ".join(o.shown for o in plan.tested))
        self.detailed = nearby[: _records_to_invent(plan)]
        # Code can stand in for the look-up of a record, but not for a calculator.
        useful = [tool for tool in nearby if tool in self.detailed or tool.returns or parameters(tool)]
        self.look_ups = list({tool.name: tool for tool in (*useful, *demanded)}.values())
        self.tools = [*self.look_ups, *([plan.action] if plan.action else [])]
        taken = {name: schema for tool in self.tools for name, schema in parameters(tool).items()}
        # Beside `item_ids`, an `item_id` of its own would name an item that is in no record.
        self.parameters = {name: schema for name, schema in taken.items() if f"{name}s" not in taken}
        # The customer knows what it takes to be found and to ask; other keys come from earlier look-ups.
        asked = [*demanded, *self.look_ups[:FIRST_LOOK_UPS], *self.tools[len(self.look_ups) :]]
        self.asked = {n: s for tool in asked for n, s in parameters(tool).items() if n in self.parameters}
        self.result_fields = {name: s for tool in self.look_ups for name, s in result_fields(tool).items()}

    @property
    def link_to_owner(self) -> str | None:
        """The identifier by which a look-up shows whose record it is."""
        links = [n for t in self.look_ups for n in result_fields(t) if n not in parameters(t)]
        known = [name for name in self.parameters if is_identifier(name)]
        return next((name for name in known if name in links or (not links and OWNER.match(name))), None)

    def is_new_value(self, name: str) -> bool:
        """Whether the action sets this field, as `change_plan` sets `plan_id`, so no record has it yet."""
        action = self.plan.action
        if not action or name not in parameters(action):
            return False
        if name.endswith("s"):
            return "new" in words_of(name)
        return "new" in words_of(name) or bool({*words_of(action.name)[-1:]} & {*words_of(name)})


def _records_to_invent(plan: Plan) -> int:
    """One if the agent must state something from it, else none: invented fields often spoil the story."""
    return int(any(o.rule.kind == "tell" and TELLING.search(o.rule.quote) for o in plan.tested))
