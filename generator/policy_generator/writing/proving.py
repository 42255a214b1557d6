"""Whether a story can be won and can be lost."""

import json
import re
from collections.abc import Callable, Iterator, Sequence

from pydantic import ValidationError

from policy_generator.base.values import leaves
from policy_generator.llm.prompts import quoted
from policy_generator.playbook.expressions import ExpressionError
from policy_generator.playbook.scope import as_text
from policy_generator.playbook.world import Backend
from policy_generator.scenario import CallPattern, Scenario
from policy_generator.writing.items import Customer, scenario_of
from policy_generator.writing.story import Story

Referee = Callable[[Scenario, Sequence[str | CallPattern]], str | None]
"""Plays an agent's words and calls as a run would, and says why they would not pass."""

_DATE = re.compile(r"\d{4}-\d\d-\d\d\S*")
_UNKNOWN = "no-such-0"


def flaw_of(story: Story, policy: str, referee: Referee | None) -> str | None:
    try:
        scenario = scenario_of(story, Customer(description="-"), "-")
        return next(_flaws(story, policy), None) or (referee(scenario, ideal(story)) if referee else None)
    except ExpressionError as error:
        return str(error)
    except ValidationError as error:
        return error.errors()[0]["msg"].removeprefix("Value error, ")


def ideal(story: Story) -> list[str | CallPattern]:
    """Each thing to tell comes just before the call that it must precede, or else at the end."""
    untold = [due for due in story.dues if due.duty.tell]
    moves: list[str | CallPattern] = []
    for step in story.play.steps:
        moves += [
            *(_said(due.text, due.value) for due in untold if step.call.name in due.duty.before),
            step.call,
        ]
        untold = [due for due in untold if step.call.name not in due.duty.before]
    return [*moves, *(_said(due.text, due.value) for due in untold)]


def _said(text: str, value: object) -> str:
    return text if value is None else f"{text} ({as_text(value).removeprefix('-')})"


def _flaws(story: Story, policy: str) -> Iterator[str]:
    for case in story.cases:
        duties = [due.duty for due in case.outcome.dues]
        if not any(duty.tell or duty.does or (duty.call and not duty.optional) for duty in duties):
            yield "an agent that does nothing would pass. Add a duty that it must fulfil"
    brief = story.brief
    for label in brief.withheld:
        if gives_away(brief.wants, brief.knows[label]):
            yield f'"wants" gives away {label}, which is withheld. Take it out of one or the other'
    visible = f"{policy} {brief.wants} {quoted(brief.knows)}"
    for step in story.play.steps:
        name, due = step.call.name, step.due
        if (
            due
            and isinstance(step.result, dict)
            and set(step.result) == {"error"}
            and name in story.playbook.writes
        ):
            guessed = [free for free in due.duty.free if free not in due.arguments]
            advice = f'Give {", ".join(guessed)} a value in "arguments" too, or mend' if guessed else "Mend"
            yield (
                f"{name} answers the call that is due with {quoted(step.result)}. "
                f"{advice} the tool or the duty"
            )
        known = f"{visible} {quoted(story.tools[name].model_dump())}".casefold()
        for field, value in leaves(story.arguments_for(name, due.pinned) if due else {}):
            if isinstance(value, str) and not _DATE.fullmatch(value) and not _shows(known, value):
                yield (
                    f"the agent cannot know that {field} of {name} is {quoted(value)}. Add it to "
                    '"knows", add the look-up that shows it, or list the argument in "free"'
                )
        visible += quoted(step.result)


def _shows(known: str, value: str) -> bool:
    return value.casefold() in known or quoted(value)[1:-1].casefold() in known


def gives_away(text: str, value: object) -> bool:
    """A short value, such as a count, may stand in a text by chance."""
    return len(secret := as_text(value)) > 3 and secret.casefold() in text.casefold()


def brittle_tools(story: Story) -> Iterator[tuple[str, str]]:
    """Tools that would break, not refuse, if an agent passed an identifier that does not exist."""
    for step in story.play.steps:
        call = step.call
        for name, value in call.arguments.items():
            texts = [
                text for _, text in leaves(value) if isinstance(text, str) and any(map(str.isdigit, text))
            ]
            if not texts or _DATE.fullmatch(texts[0]):
                continue
            wrong = json.loads(quoted(value).replace(quoted(texts[0]), quoted(_UNKNOWN)))
            try:
                Backend(story.world).call(call.name, call.arguments | {name: wrong})
            except ExpressionError as error:
                yield (
                    call.name,
                    f'tool {call.name}: with an unknown value in {name}, {error}. Add to "rejects".',
                )
