"""What the customer knows and what the tools answer, consistent by construction."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jsonschema import Draft202012Validator

from policy_generator.base.frozen import digest
from policy_generator.base.values import is_number, leaves
from policy_generator.llm.model import Model, Tool
from policy_generator.llm.prompts import quoted
from policy_generator.scenario import ToolResult
from policy_generator.wording.fields import (
    SCALAR,
    from_example,
    has_one_spelling,
    is_identifier,
    new_identifier,
    numbered_example,
    open_record,
    parameters,
    plain,
    result_fields,
    with_new_digits,
)
from policy_generator.wording.patterns import share_named
from policy_generator.wording.questions import Schema, fill_in, form
from policy_generator.wording.rules.obligations import Obligation
from policy_generator.wording.scenarios.plan import Plan
from policy_generator.wording.scenarios.story import Story
from policy_generator.wording.scenarios.tools_involved import OWNER, ToolsInvolved
from policy_generator.wording.toolbox import describe

NOW = "2026-03-02T10:00:00"
"""Fixed, so that a set means the same whenever it is run."""
NO_OBSTACLE = "Nothing in this record stands in the way of the request."
"""Put in a result that nothing describes, so that an agent which checks stock or funds can go on."""
RESTRICTIONS_SHOWN = 4
_LIST: Schema = {"type": "array", "items": {"anyOf": [SCALAR, open_record(5)]}, "maxItems": 3}


@dataclass(frozen=True)
class World:
    facts: dict[str, Any]
    results: dict[str, Any]
    """By tool name."""

    def arguments(self, tool: Tool) -> dict[str, Any]:
        """The arguments on which every correct call agrees."""
        wanted = parameters(tool).items()
        return {n: self.facts[n] for n, schema in wanted if n in self.facts and has_one_spelling(n, schema)}

    def tool_results(self, tools: Sequence[Tool]) -> tuple[ToolResult, ...]:
        """Keyed by identifiers alone: a call with a wrong amount finds its record, and is judged wrong."""
        return tuple(
            ToolResult(
                name=tool.name,
                arguments={n: v for n, v in self.arguments(tool).items() if is_identifier(n) or n == "email"},
                result=self.results[tool.name],
            )
            for tool in tools
        )


async def invent_world(model: Model, involved: ToolsInvolved, story: Story) -> World:
    plan = involved.plan
    rng = random.Random(digest(plan.lead.rule.quote, plan.angle, plan.seed))
    ids = {n: value for n, s in involved.parameters.items() if (value := new_identifier(n, s, rng))}
    ids = {n: value for n, s in involved.asked.items() if (value := from_example(n, s, rng))} | ids
    fields = _form(involved, ids)
    answer = await _invent(model, involved, story, fields, ids) if fields else {}
    known = answer.get("customer", {}) | ids
    results = {
        tool.name: _result(tool, answer.get(tool.name), known, involved, story) for tool in involved.tools
    }
    world = World({n: v for n, v in known.items() if n in involved.asked or not involved.asked}, results)
    if plan.action:
        _make_succeed(results[plan.action.name], plan.action, involved, rng)
    again = plan.refusal and plan.lead.breach and plan.lead.breach.again
    for restriction in (*plan.prerequisites, *plan.restrictions, *plan.tested):
        if (switch := restriction.switch) and not (again and isinstance(switch.allowed, str)):
            _decide(world, involved, switch.field, switch.allowed, rng)
        if limit := restriction.threshold:
            _keep_within(world, limit.field, limit.allowed, limit.refused)
    _make_amounts_distinct(world, " ".join(o.rule.quote for o in plan.tested if o.rule.kind == "tell"), rng)
    for name, value in story.deciding.items():
        _decide(world, involved, name, value, rng)
    return world


async def _invent(
    model: Model, involved: ToolsInvolved, story: Story, fields: dict[str, Schema], ids: dict[str, Any]
) -> dict[str, Any]:
    return await fill_in(
        model,
        "record",
        fields,
        seed=involved.plan.seed,
        max_tokens=600,
        now=NOW,
        goal=quoted(story.goal),
        situation=quoted(story.situation),
        rules="\n".join(quoted(o.rule.quote) for o in _in_force(involved.plan)) or "none",
        given=quoted(
            {n: v for n, v in ids.items() if n in involved.asked or OWNER.match(n)} | story.deciding
        ),
        tools="\n".join(describe(tool) for tool in involved.tools if tool.name in fields) or "none",
    )


def _in_force(plan: Plan) -> list[Obligation]:
    return [*(() if plan.refusal else plan.tested), *plan.restrictions[:RESTRICTIONS_SHOWN]]


def _form(involved: ToolsInvolved, ids: dict[str, Any]) -> dict[str, Schema]:
    """Only what code cannot supply."""
    unknown = {name: plain(schema) for name, schema in involved.asked.items() if name not in ids}
    fields = (
        {"customer": form(unknown)} if unknown else {} if involved.asked else {"customer": open_record(3)}
    )
    for tool in involved.tools:
        if listed := result_fields(tool):
            fields[tool.name] = form({name: schema for name, schema in listed.items() if name not in ids})
        elif tool.returns:
            fields[tool.name] = plain(tool.returns)
        elif tool in involved.detailed:
            fields[tool.name] = open_record(6, {"anyOf": [SCALAR, _LIST]})
    return fields


def _result(tool: Tool, written: Any, known: dict[str, Any], involved: ToolsInvolved, story: Story) -> Any:
    """What the model wrote, with every field that the customer also knows set to the customer's value."""
    own = {name: known[name] for name in parameters(tool) if name in known}
    identifiers = {name: value for name, value in known.items() if is_identifier(name)}
    if written is None and tool is involved.plan.action:
        return {"status": "success"} | own
    if written is None:
        written = {"note": NO_OBSTACLE} if not involved.plan.refusal else _confirming(story)
    if not isinstance(written, dict):
        return written
    rounded = {name: round(v, 2) if isinstance(v, float) else v for name, v in written.items() if name}
    shared = {name: known[name] for name in result_fields(tool) or written if name in known}
    if tool.returns:
        return rounded | shared
    # A record that names no owner, or none of the customer's items, would stop a careful agent.
    record = rounded | shared | identifiers
    # In a refusal, what is asked for must not look like a variant of what the customer has.
    as_it_is = tool is involved.look_ups[0] or (involved.plan.refusal and not any(map(OWNER.match, own)))
    return own | {
        name: value for name, value in record.items() if not (as_it_is and involved.is_new_value(name))
    }


def _confirming(story: Story) -> dict[str, str]:
    return {"note": f"The customer is right to say: {story.situation}"} if story.situation else {}


def _make_succeed(result: Any, action: Tool, involved: ToolsInvolved, rng: random.Random) -> None:
    """Make the action's result a success, with a fresh code, whatever the model wrote."""
    for name, schema in (action.returns or {}).get("properties", {}).items():
        if not (isinstance(result, dict) and name in result):
            continue
        if result[name] is False and share_named(name, f"{action.name} success ok") == 1:
            result[name] = True
        elif isinstance(schema, dict) and name not in involved.parameters and numbered_example(schema):
            result[name] = new_identifier(name, schema, rng) or result[name]


def _records(world: World) -> list[dict[str, Any]]:
    return [result for result in world.results.values() if isinstance(result, dict)]


def _keep_within(world: World, name: str, allowed: float, refused: float) -> None:
    for record in (world.facts, *_records(world)):
        if is_number(record.get(name)) and (record[name] - allowed) * (refused - allowed) > 0:
            record[name] = allowed


def _make_amounts_distinct(world: World, told: str, rng: random.Random) -> None:
    """Make the amounts to be told differ from zero and from each other, so that each can be checked."""
    taken = {0}
    amounts = {n: v for n, v in leaves(world.results) if is_number(v) and share_named(n, told) == 1}
    for name, amount in amounts.items():
        while amount in taken:
            amount += rng.randint(11, 89)
        taken.add(amount)
        for record in (world.facts, *_records(world)):
            if name in record:
                record[name] = amount


def _decide(world: World, involved: ToolsInvolved, name: str, value: Any, rng: random.Random) -> None:
    """Put the deciding fact where the agent can learn it: in a look-up, or else with the customer."""
    holders = [r for t in involved.look_ups if isinstance(r := world.results[t.name], dict) and name in r]
    if is_identifier(name) and name in involved.parameters:
        # The record is somebody else's, so it must not carry the identifier that the customer gives.
        linked = (world.results[tool.name] for tool in involved.look_ups if name not in parameters(tool))
        if record := next((r for r in linked if r in holders and isinstance(r[name], str)), None):
            record[name] = with_new_digits(record[name], rng)
        return
    shape = involved.result_fields.get(name)
    if shape and not Draft202012Validator(shape).is_valid(value):
        return
    unspecified = [world.results[tool.name] for tool in involved.look_ups[:1] if not tool.returns]
    for record in (*holders, *unspecified):
        record[name] = value
    if name in world.facts or not (holders or unspecified):
        world.facts[name] = value
