"""Whose fault a failed conversation is, and which failures have the same cause."""

from collections.abc import Sequence

from policy_generator.base.frozen import Frozen
from policy_generator.llm.asking import ask_typed
from policy_generator.llm.model import Model, ModelError
from policy_generator.llm.prompts import quoted
from policy_generator.scenario import Scenario, Text
from policy_studio.judge.audit.briefing import MAX_CONVERSATION, PROMPTS, Briefing
from policy_studio.judge.scoring import today
from policy_studio.judge.verdicts import shortened
from policy_studio.results.audit import Blame, Review
from policy_studio.results.conversation import Conversation

BATCH = 150
"""Causes grouped by one question."""
MAX_KNOWN = 60
"""Earlier groups offered to a later question, so that questions do not grow with the run."""


class Blamed(Frozen):
    working: str
    blame: Blame
    cause: Text


class Group(Frozen):
    text: Text
    causes: tuple[int, ...]


class Groups(Frozen):
    groups: tuple[Group, ...]


async def review(model: Model, briefing: Briefing, scenario: Scenario, conversation: Conversation) -> Review:
    record = briefing.record(conversation, today(scenario), scenario.input.context)
    if len(record) > MAX_CONVERSATION:
        raise ModelError("The conversation is too long to be reviewed.")
    failures = (
        v.model_dump(mode="json", include={"item", "rule", "quote", "reason", "overrule"}, exclude_none=True)
        for v in conversation.verdicts
        if v.fails
    )
    messages = briefing.chat(
        "blame",
        scenario=quoted(
            scenario.model_dump(mode="json", exclude_defaults=True, exclude={"world": {"tools"}})
        ),
        record=record,
        failures="\n".join(map(quoted, failures)),
    )
    answer = await ask_typed(model, messages, Blamed)
    return Review(blame=answer.blame, cause=shortened(answer.cause))


async def group(model: Model, causes: Sequence[str], known: Sequence[str] = ()) -> dict[str, str]:
    """The group of each cause, which may be one of those `known`. One left out is a group of its own."""

    def check(answer: Groups) -> None:
        numbers = [number for found in answer.groups for number in found.causes]
        if len(numbers) != len(set(numbers)) or not all(1 <= number <= len(causes) for number in numbers):
            raise ValueError(f"put each number from 1 to {len(causes)} in exactly one group")

    grouped = {cause: cause for cause in causes}
    if len({*causes, *known}) > 1:
        messages = PROMPTS.chat(
            "group",
            known="\n".join(map(quoted, known[:MAX_KNOWN])) or "(none)",
            causes="\n".join(f"{number}. {quoted(cause)}" for number, cause in enumerate(causes, 1)),
        )
        answer = await ask_typed(model, messages, Groups, check=check, max_tokens=4000)
        grouped |= {causes[n - 1]: shortened(found.text) for found in answer.groups for n in found.causes}
    return grouped
