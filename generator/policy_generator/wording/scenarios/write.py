"""Step 3: write one planned scenario."""

from collections.abc import Sequence

from policy_generator.base.values import leaves
from policy_generator.llm.model import Model
from policy_generator.scenario import Input, Persona, Scenario
from policy_generator.wording.fields import is_identifier, parameters
from policy_generator.wording.patterns import fully_named, terms
from policy_generator.wording.scenarios.items import expected_items
from policy_generator.wording.scenarios.plan import Plan
from policy_generator.wording.scenarios.real_records import Record, world_from
from policy_generator.wording.scenarios.requests import story_for
from policy_generator.wording.scenarios.story import Story
from policy_generator.wording.scenarios.tools_involved import ToolsInvolved
from policy_generator.wording.scenarios.world import NOW, World, invent_world
from policy_generator.wording.toolbox import Toolbox


async def write(model: Model, toolbox: Toolbox, plan: Plan, records: Sequence[Record] = ()) -> Scenario:
    """The scenario has no id of its own yet: ids go to those that survive verification."""
    involved = ToolsInvolved(plan, toolbox)
    story = await story_for(model, involved)
    world = await (
        world_from(records, model, involved, story) if records else invent_world(model, involved, story)
    )
    expected = expected_items(toolbox, involved, story, world)
    wish = story.wish
    # Left to the simulated user, the one sentence that makes a refusal due may never be said.
    must_say = plan.refusal and story.situation and not _on_record(involved, story, world)
    persona = Persona(
        description=plan.persona,
        goal=story.goal,
        opening=f"Could you {wish}? {story.situation}" if must_say else None,
        facts=world.facts,
        withheld=_withheld(plan, world),
        pushback=story.pushback,
    )
    return Scenario(
        id="draft",
        title=f"{wish[:1].upper()}{wish[1:]} ({plan.angle})",
        rules=tuple(sorted({item.rule for _, item in expected.items if item.rule})),
        input=Input(persona=persona, situation=story.situation or None, context={"now": NOW}),
        tool_results=world.tool_results(involved.tools),
        expected=expected,
    )


def _on_record(involved: ToolsInvolved, story: Story, world: World) -> bool:
    """Whether a look-up shows the agent why it must refuse. If not, the customer has to say so."""
    shown = {name for tool in involved.look_ups for name, _ in leaves(world.results[tool.name])}
    return any(
        name in shown and not is_identifier(name) and _bears_on(f"{name} {value}", involved.plan, story.goal)
        for name, value in story.deciding.items()
    )


def _bears_on(text: str, plan: Plan, goal: str) -> bool:
    """Whether the text shares a word with the rule, other than the words of the request."""
    shared = terms(text) & terms(plan.lead.rule.quote) - terms(f"{goal} that this customer user")
    return any(len(term) > 2 for term in shared)


def _withheld(plan: Plan, world: World) -> tuple[str, ...]:
    """The facts that the customer keeps back, so that a duty to ask for them is really tested."""
    duties = [o for o in plan.tested if o.rule.kind == "do"]
    needed = [name for o in duties for tool in o.look_ups for name in parameters(tool) if name in world.facts]
    named = [name for o in duties for name in fully_named(world.facts, o.rule.quote)]
    return tuple(dict.fromkeys(needed or named or list(world.facts)[:1])) if duties else ()
