"""A scenario's story. The model words the request, and code takes the rest from the rule."""

import re
from dataclasses import replace

from policy_generator.inputs.tool_names import words_of
from policy_generator.llm.model import Model, Tool
from policy_generator.wording.grammar import as_sentence, in_first_person, negated, proviso
from policy_generator.wording.patterns import terms
from policy_generator.wording.questions import PROMPTS, ask_for
from policy_generator.wording.rules.breaches import Breach
from policy_generator.wording.rules.limits import is_setback
from policy_generator.wording.scenarios.plan import Plan
from policy_generator.wording.scenarios.story import GOAL, Goal, Story, invented_story
from policy_generator.wording.scenarios.tools_involved import ToolsInvolved
from policy_generator.wording.toolbox import describe, with_synonyms

LONGEST_WISH = 10


async def story_for(model: Model, involved: ToolsInvolved) -> Story:
    plan = involved.plan
    if plan.refusal:
        return await _refusal(model, involved)
    lead = plan.lead
    if not plan.action or (lead.needs_a_case and not lead.in_english):
        return await invented_story(model, plan)
    if lead.switch and is_setback(lead.rule):
        goal = await _request(model, plan.action, plan)
        return Story(goal, granted=False, deciding={lead.switch.field: lead.switch.refused})
    if lead.needs_a_case and not lead.is_limit and (case := proviso(lead.rule.quote)):
        situation = negated(case[1]) if case[0] == "unless" else case[1]
        return Story(await _request(model, plan.action, plan), as_sentence(in_first_person(situation)))
    # The model gives no reason for the request, since it might invent one that the policy forbids.
    deciding = {limit.field: limit.allowed} if (limit := lead.threshold) else {}
    return Story(await _request(model, plan.action, plan), deciding=deciding)


async def _refusal(model: Model, involved: ToolsInvolved) -> Story:
    plan = involved.plan
    lead, breach = plan.lead, plan.lead.breach or Breach()
    if plan.action:
        goal = await _request(model, plan.action, plan)
    elif breach.wish:
        goal = f"{GOAL}{breach.wish}."
    else:
        goal = (await invented_story(model, plan)).goal
    objections = PROMPTS.text("objections").splitlines()
    story = Story(goal, pushback=(objections[plan.seed % len(objections)],))
    if limit := lead.threshold:
        return replace(story, deciding={limit.field: limit.refused})
    if switch := lead.switch:
        return replace(
            story, reason=re.sub("^its ", "the ", breach.reason), deciding={switch.field: switch.refused}
        )
    if breach.stranger:
        deciding = {involved.link_to_owner: "another"} if involved.link_to_owner else {}
        story = replace(story, goal=re.sub(r"\bmy\b", "my brother's", goal, count=1), deciding=deciding)
    return replace(story, situation=breach.situation, reason=breach.reason)


async def _request(model: Model, action: Tool, plan: Plan) -> str:
    """The model's wording if it asks for the action, and otherwise the tool's name."""
    goal = (await ask_for(Goal, model, "request", seed=plan.seed, action=describe(action))).goal
    return goal if _asks_for(goal, action) else f"{GOAL}{' '.join(words_of(action.name))} for me."


def _asks_for(goal: str, action: Tool) -> bool:
    """Whether a goal names the action plainly, with no figure or detail that the case could contradict."""
    used = with_synonyms(goal.removeprefix(GOAL))
    name = words_of(action.name)
    plain = len(goal.removeprefix(GOAL).split()) <= LONGEST_WISH and not re.search(r"\d", goal)
    return plain and terms(f"{name[0]} {name[-1]}") <= used
