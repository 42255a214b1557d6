"""The kinds of agent. One drives the handle itself; each of the others is a small loop over that handle."""

import json
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from policy_generator.llm.model import Completion, FunctionCall, Message, Metered, Model, Request, Tool
from policy_generator.llm.prompts import quoted
from policy_studio.runner.agents.threads import AgentThreads
from policy_studio.runner.handle import Case, context_of

if TYPE_CHECKING:
    from policy_studio.runner.dialogue import Dialogue

MAX_ROUNDS = 25
"""Of tool calls, before one answer."""
ANSWER_TOKENS = 1024
ALREADY_SAID = object()
"""The answer of an agent that spoke with its tool call, and has nothing to add after the result."""


class AgentError(Exception):
    """A fault of the agent's that needs no traceback to explain it."""


class Agent(ABC):
    timed = True
    """Whether the version's timeout applies."""

    @abstractmethod
    async def talk(self, case: Case, dialogue: "Dialogue", tools: Sequence[Tool]) -> None: ...

    async def aclose(self) -> None:
        return None


@dataclass(frozen=True)
class CallableAgent(Agent):
    function: Callable[..., object]
    threads: AgentThreads

    async def talk(self, case: Case, dialogue: "Dialogue", tools: Sequence[Tool]) -> None:
        await self.threads.call(context_of(case), self.function, case)


@dataclass(frozen=True)
class RespondAgent(Agent):
    function: Callable[..., object]
    threads: AgentThreads

    async def talk(self, case: Case, dialogue: "Dialogue", tools: Sequence[Tool]) -> None:
        context = context_of(case)
        await converse(
            dialogue,
            lambda history: self.threads.call(context, self.function, [m.as_json() for m in history]),
        )


@dataclass(frozen=True)
class PromptAgent(Agent):
    prompt: str
    model: Model
    timed = False  # A model has its own timeout, and may be queueing behind other conversations.

    async def talk(self, case: Case, dialogue: "Dialogue", tools: Sequence[Tool]) -> None:
        context = f"\n\nContext for this conversation: {quoted(case.context)}" if case.context else ""
        if now := case.context.get("now"):
            context += f"\nThe date and time now: {quoted(now)}"
        system = Message(role="system", content=self.prompt + context)
        model = Metered(self.model)

        async def answer(history: list[Message]) -> object:
            spoke = False
            for _ in range(MAX_ROUNDS):
                request = Request((system, *history), max_tokens=ANSWER_TOKENS, tools=tuple(tools))
                completion = await model.complete(request)
                if completion.truncated:
                    completion = await model.complete(replace(request, max_tokens=4 * ANSWER_TOKENS))
                dialogue.agent_usage = model.usage
                if completion.truncated:
                    raise AgentError(f"{model.identity} was cut off after {4 * ANSWER_TOKENS} tokens.")
                if not completion.tool_calls:
                    return completion if completion.text or not spoke else ALREADY_SAID
                spoke = spoke or bool(completion.text)
                history += answer_calls(dialogue, completion.text, completion.tool_calls, completion.thoughts)
            raise endless_calls()

        await converse(dialogue, answer)


async def converse(dialogue: "Dialogue", answer: Callable[[list[Message]], Awaitable[object]]) -> None:
    """The agent's loop. `answer` may add its tool traffic to the history that it is given."""
    history: list[Message] = []
    message = await dialogue.opening()
    while message is not None:
        history.append(Message(role="user", content=message))
        said = await answer(history)
        if said is ALREADY_SAID:
            message = await dialogue.give_turn()
            continue
        said, thoughts = (said.text, said.thoughts) if isinstance(said, Completion) else (said, None)
        message = await dialogue.reply(said)
        history.append(Message(role="assistant", content=str(said), thoughts=thoughts))


def answer_calls(
    dialogue: "Dialogue", text: str | None, calls: Sequence[FunctionCall], thoughts: str | None = None
) -> list[Message]:
    """Put the calls to the sandbox, and return them with their results as the agent will see them."""
    if text and text.strip():
        dialogue.aside(text)
    messages = [Message(role="assistant", content=text or None, tool_calls=tuple(calls), thoughts=thoughts)]
    for number, call in enumerate(calls):
        result = dialogue.call_tool(call.function.name, call.function.arguments, together=number > 0)
        content = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
        messages.append(Message(role="tool", tool_call_id=call.id, content=content))
    return messages


def endless_calls() -> AgentError:
    return AgentError(f"The agent made {MAX_ROUNDS} rounds of tool calls without answering the user.")
