"""A scenario's world taken from the team's own test records, which are chosen but never changed."""

from collections.abc import Mapping, Sequence
from typing import Any

from policy_generator.base.values import leaves
from policy_generator.llm.asking import ask_choice
from policy_generator.llm.model import Model
from policy_generator.llm.prompts import quoted
from policy_generator.wording.fields import plain
from policy_generator.wording.questions import PROMPTS, fill_in
from policy_generator.wording.scenarios.story import Story
from policy_generator.wording.scenarios.tools_involved import ToolsInvolved
from policy_generator.wording.scenarios.verify import UnfitError
from policy_generator.wording.scenarios.world import World

CANDIDATES = 6
Record = Mapping[str, Any]


async def world_from(records: Sequence[Record], model: Model, involved: ToolsInvolved, story: Story) -> World:
    record = await _choose(records, model, involved, story)
    held = dict(reversed(list(leaves(dict(record))))) | dict(record)
    facts = {
        name: _as_typed(held[name], plain(schema)) for name, schema in involved.asked.items() if name in held
    }
    if missing := {name: plain(schema) for name, schema in involved.asked.items() if name not in facts}:
        facts |= await fill_in(
            model, "complete_record", missing, goal=quoted(story.goal), record=quoted(record)
        )
    results: dict[str, Any] = {tool.name: dict(record) for tool in involved.look_ups}
    if involved.plan.action:
        results[involved.plan.action.name] = {"status": "success"}
    return World(facts if involved.tools else dict(record), results)


async def _choose(records: Sequence[Record], model: Model, involved: ToolsInvolved, story: Story) -> Record:
    plan = involved.plan
    start = plan.seed % len(records)
    rotated = [*records[start:], *records[:start]]
    deciding = {(name, str(value).casefold()) for name, value in story.deciding.items()}
    exact = [r for r in rotated if deciding & {(n, str(v).casefold()) for n, v in leaves(dict(r))}]
    if exact:
        return exact[0]
    candidates = {str(number): record for number, record in enumerate(rotated[:CANDIDATES], 1)}
    messages = PROMPTS.chat(
        "choose_record",
        goal=quoted(story.goal),
        rules="\n".join(quoted(o.rule.quote) for o in plan.tested),
        outcome="refuse" if plan.refusal else "grant",
        records="\n".join(f"{number}: {quoted(record)}" for number, record in candidates.items()),
    )
    choice = await ask_choice(model, messages, (*candidates, "none"))
    if choice == "none":
        raise UnfitError("none of the test records fits it. Add one that does")
    return candidates[choice]


def _as_typed(value: Any, shape: Mapping[str, Any]) -> Any:
    """A spreadsheet holds only text, and one value where a tool takes a list."""
    if shape.get("type") == "array" and not isinstance(value, list):
        return [_as_typed(value, shape["items"])]
    if shape.get("type") in ("integer", "number") and str(value).replace(".", "", 1).isdecimal():
        return float(value) if "." in str(value) else int(value)
    return str(value) if shape.get("type") == "string" else value
