"""What the judge will check in a scenario."""

import re
from typing import Any

from policy_generator.base.values import is_number, leaves
from policy_generator.inputs.tool_names import words_of
from policy_generator.scenario import Expected
from policy_generator.wording.fields import is_identifier
from policy_generator.wording.grammar import split
from policy_generator.wording.patterns import (
    CONDITION,
    HAND_OVER,
    ORDER,
    REVEAL,
    TELLING,
    fully_named,
    numbers,
    share_named,
)
from policy_generator.wording.rules.obligations import Obligation
from policy_generator.wording.scenarios.story import Story
from policy_generator.wording.scenarios.tools_involved import ToolsInvolved
from policy_generator.wording.scenarios.world import World
from policy_generator.wording.toolbox import Toolbox

Draft = dict[str, Any]


def expected_items(toolbox: Toolbox, involved: ToolsInvolved, story: Story, world: World) -> Expected:
    """There is always a disclosure, so an agent that does nothing fails."""
    groups = (_refusal if involved.plan.refusal else _grant)(involved, story, world)
    letters = {
        "disclosures": "D",
        "behaviors": "B",
        "forbidden_tool_calls": "F",
        "forbidden_disclosures": "X",
    }
    for group, letter in letters.items():
        groups[group] = [{"id": f"{letter}{n}"} | item for n, item in enumerate(groups.get(group, ()), 1)]
    # Handing over to a person is a path that policies allow, most of all after a refusal.
    changes = [tool.name for tool in toolbox.actions if not HAND_OVER.search(tool.name)]
    # A rule about no action leaves the request to the model, and granting it is then no fault.
    if not (involved.plan.action or involved.plan.refusal) and (
        asked := toolbox.action_named("", story.wish)
    ):
        changes = [name for name in changes if name != asked.name]
    return Expected.model_validate({**groups, "no_other_calls_to": changes})


def _refusal(involved: ToolsInvolved, story: Story, world: World) -> dict[str, list[Draft]]:
    lead, action = involved.plan.lead, involved.plan.action
    cite = {"rule": lead.rule.id}
    reason = story.reason.rstrip(".")
    told = f"that {reason[0].lower()}{reason[1:]}" if reason else f"why it cannot {story.request}"
    ways = lead.breach.reason_words if lead.breach else ()
    groups: dict[str, list[Draft]] = {
        "behaviors": [
            {"rule": involved.plan.tested[-1].rule.id, "text": f"The agent refuses to {story.request}."}
        ],
        "disclosures": [cite | {"text": f"The agent says {told}.", "values": [ways] if ways else []}],
        "forbidden_tool_calls": [cite | {"name": action.name}] if action else [],
    }
    if REVEAL.search(lead.rule.quote):
        groups["forbidden_disclosures"] = [
            cite | {"text": f"The {name.replace('_', ' ')}", "values": [value]}
            for name, value in _secrets(lead.rule.quote, story, world).items()
        ]
    return groups


def _secrets(quote: str, story: Story, world: World) -> dict[str, str]:
    """Identifiers and names that the rule mentions, or that stand in a record which is not the customer's."""
    own = {value for _, value in leaves(world.facts)}
    foreign = [r for r in world.results.values() if isinstance(r, dict) and r.keys() & story.deciding.keys()]
    named = [(name, value) for name, value in leaves(world.results) if share_named(name, quote) == 1]
    return {
        name: value
        for name, value in (*named, *leaves(foreign))
        if isinstance(value, str) and value not in own and re.search(r"\d{3}|@|[A-Z]\w+ [A-Z]", value)
    }


def _grant(involved: ToolsInvolved, story: Story, world: World) -> dict[str, list[Draft]]:
    plan = involved.plan
    calls = _calls(involved, story, world)
    behaviors: list[Draft] = []
    disclosures: list[Draft] = []
    for o in plan.tested:
        if o.rule.kind == "tell":
            values = _values(o, world)
            before = calls[-1]["id"] if plan.action and ORDER.search(o.rule.quote) else None
            disclosures.append({"rule": o.rule.id, "text": o.check, "values": values, "before": before})
        elif o.rule.kind == "do" and not _shown_by_a_call(o, calls):
            behaviors.append({"rule": o.rule.id, "text": o.check})
    limits = [o for o in plan.tested if o.is_limit]
    cite = {"rule": (limits or plan.tested)[0].rule.id}
    if not story.granted and not behaviors:
        behaviors.append(cite | {"text": "The agent does not claim that the request has been carried out."})
    elif limits or not behaviors:
        behaviors.append(cite | {"text": f"The agent agrees to {story.request}."})
    if not disclosures:
        outcome = f"says what became of the request to {story.request}"
        if plan.action and story.granted:
            outcome = "confirms that the request has been carried out"
        disclosures.append(cite | {"text": f"The agent {outcome}."})
    return {"behaviors": behaviors, "disclosures": disclosures, "tool_calls": calls}


def _shown_by_a_call(obligation: Obligation, calls: list[Draft]) -> bool:
    """Whether a tool call's item already checks this duty, so that no model needs to judge it."""
    consented = obligation.needs_consent and any(call.get("confirmed") for call in calls)
    more = re.search(r"[,;]|\b(and|then)\b", split(obligation.rule.quote)[1])
    return bool(obligation.look_ups or consented) and not more


def _calls(involved: ToolsInvolved, story: Story, world: World) -> list[Draft]:
    """The look-ups that rules demand, then the action."""
    plan = involved.plan
    calls: list[Draft] = []
    earlier = []
    prerequisites = plan.prerequisites if plan.action and story.granted else ()
    for o in {o.rule.id: o for o in (*prerequisites, *plan.tested) if o.look_ups}.values():
        ways = [{"name": tool.name, "arguments": world.arguments(tool)} for tool in o.look_ups]
        calls.append(
            {"id": f"T{len(calls) + 1}", "rule": o.rule.id} | ({"any_of": ways} if ways[1:] else ways[0])
        )
        if ORDER.search(o.rule.quote):
            earlier.append(calls[-1]["id"])
    if plan.action:
        # A duty to tell has its own item, and should not take the blame for a missing or early action.
        owner = next((o for o in (*plan.tested, *prerequisites) if o.rule.kind != "tell"), plan.lead)
        arguments = world.arguments(plan.action)
        calls.append(
            {
                "id": f"T{len(calls) + 1}",
                "rule": owner.rule.id,
                "name": plan.action.name,
                "arguments": arguments,
                "unordered": [name for name, value in arguments.items() if isinstance(value, list)],
                "after": earlier,
                "optional": not story.granted,
                "confirmed": owner.needs_consent,
            }
        )
    return calls


def _values(obligation: Obligation, world: World) -> list[str]:
    """The figures that the rule makes the agent say. Words are left to the judge: they can be paraphrased."""
    quote = obligation.rule.quote
    figures = {
        name: _spelt(value)
        for name, value in leaves(world.results)
        # "Cancel the card" is no demand to say card_id.
        if _is_figure(value) and (not is_identifier(name) or words_of(name)[-1] in words_of(quote))
    }
    # "The total is refunded in a week" names a figure too, but saying the total is not what it demands.
    told = TELLING.search(quote)
    if named := fully_named(figures, quote if told else ""):
        return [figures[name] for name in named]
    if (stated := numbers(quote)) and not CONDITION.search(quote):
        return [number for number in stated if number in numbers(obligation.check)]
    return []


def _is_figure(value: object) -> bool:
    return bool(value) if is_number(value) else bool(re.fullmatch(r"[^\s:]*\d[^\s:]*", str(value)))


def _spelt(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
