"""One scenario against one version, from set-up to tear-down."""

import asyncio
import traceback
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from policy_generator.base.errors import InputError
from policy_generator.llm.model import ModelError, Tool
from policy_generator.scenario import Scenario
from policy_studio.results.conversation import Conversation, Source
from policy_studio.runner.agents.kinds import AgentError
from policy_studio.runner.agents.targets import Target
from policy_studio.runner.dialogue import Dialogue
from policy_studio.runner.handle import Case
from policy_studio.runner.sandbox import Sandbox
from policy_studio.runner.user.simulated_user import SimulatedUser
from policy_studio.web import environment_secrets, excerpt


async def play(
    scenario: Scenario,
    replicate: int,
    target: Target,
    user: SimulatedUser,
    tools: Sequence[Tool] = (),
    on_change: Callable[[Conversation], object] | None = None,
    replay: Sequence[str] = (),
) -> Conversation:
    """A conversation ready for the judge, or an error. `replay` holds the user's first messages."""
    start = Conversation(
        scenario_id=scenario.id,
        replicate=replicate,
        status="running",
        calls_known=target.settings.tool_calls == "recorded",
    )
    dialogue = Dialogue(start, user.actor(scenario, replicate, replay), Sandbox(scenario, tools), on_change)
    case = Case(scenario.id, replicate, scenario.input.context, dialogue)
    seconds = target.settings.timeout
    try:
        if target.setup:
            await _attempt(dialogue, "tool", "The set-up", seconds, target.setup(case))
        if not dialogue.fault:
            talk = target.agent.talk(case, dialogue, tools)
            await _attempt(dialogue, "agent", "The agent", seconds if target.agent.timed else None, talk)
    finally:
        try:
            if target.teardown:
                await _attempt(dialogue, "tool", "The tear-down", seconds, target.teardown(case))
        finally:
            dialogue.close()
    return dialogue.result()


def said_until(conversation: Conversation, turn: int) -> tuple[str, ...]:
    """The user's messages up to and including `turn`, for `replay`."""
    said = tuple(message.content or "" for message in conversation.messages if message.role == "user")
    if not 0 <= turn <= len(said):
        raise InputError(f"{conversation.scenario_id} has no turn {turn}. Choose one from 1 to {len(said)}.")
    return said[:turn]


async def _attempt(
    dialogue: Dialogue, source: Source, who: str, seconds: float | None, work: Awaitable[object]
) -> None:
    """Run someone else's code, on a clock that stops while it waits for the simulated user."""
    clock = asyncio.timeout(seconds)

    def on_turn(agents_turn: bool) -> None:
        if seconds and not clock.expired():
            clock.reschedule(asyncio.get_running_loop().time() + seconds if agents_turn else None)

    dialogue.on_turn = on_turn
    try:
        async with clock:
            await work
    except Exception as error:
        if clock.expired():
            dialogue.fail(source, f'{who} gave no answer within {seconds:g} s (the version\'s "timeout").')
        else:
            dialogue.fail(source, _describe(who, error))
    finally:
        dialogue.on_turn = lambda agents_turn: None


def _describe(who: str, error: Exception) -> str:
    if isinstance(error, AgentError | ModelError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if "site-packages" not in frame.filename] or frames
    place = f"{Path(theirs[-1].filename).name}, line {theirs[-1].lineno}"
    return f"{who} raised {type(error).__name__}: {excerpt(str(error), environment_secrets())} ({place})"
