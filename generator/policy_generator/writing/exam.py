"""Whether a model can write a playbook, tried on a policy of three rules."""

from policy_generator.llm.asking import UnusableAnswerError
from policy_generator.llm.model import Model, Tool
from policy_generator.scenario import Rule
from policy_generator.writing.compiling import PROMPTS, Compiler
from policy_generator.writing.plan import Inputs, UnfitPlaybookError, plan_for

MAX_TOKENS = 3000
TRIES = 2


async def exam(model: Model) -> str | None:
    """None if it can, and otherwise why not."""
    policy, booking = PROMPTS.text("exam"), {"booking_id": {"type": "string"}}
    tools = (
        Tool(name="get_booking", parameters={"type": "object", "properties": booking}),
        Tool(
            name="cancel",
            parameters={"type": "object", "properties": booking | {"refund": {"type": "number"}}},
        ),
    )
    rules = [Rule(id=f"R-0{n}", quote=line, lines=(n, n)) for n, line in enumerate(policy.splitlines(), 1)]
    inputs = Inputs(policy, tools, {})
    compiler = Compiler(model, inputs, rules, None)
    try:
        await compiler.write(MAX_TOKENS)
        for left in reversed(range(TRIES)):
            try:
                stories = plan_for(compiler.playbook(), inputs).fresh
            except UnfitPlaybookError as unfit:
                if not left:
                    return f"its playbook does not compile: {unfit.faults[0]}"
                await compiler.mend("The playbook does not compile.", unfit.faults, MAX_TOKENS)
            else:
                break
    except UnusableAnswerError:
        return "it wrote no playbook"
    decisions = {story.cases[0].outcome.row.allowed for story in stories}
    return None if decisions == {True, False} else "its playbook misses part of the policy"
