"""The agent's side of a conversation. It holds nothing of the persona or the items."""

import asyncio
import copy
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from contextvars import Context, ContextVar
from typing import Any

from policy_studio.runner.dialogue import Dialogue, HandleError

_CASE: ContextVar["Case"] = ContextVar("policy_studio_case")


def current() -> "Case":
    try:
        return _CASE.get()
    except LookupError:
        raise HandleError(
            "current_case() works only inside an agent that policy-studio is running. "
            "In a thread of your own, use the `case` that your function was given."
        ) from None


def context_of(case: "Case") -> Context:
    """All that the agent inherits from us."""
    context = Context()
    context.run(_CASE.set, case)
    return context


class Case:
    """One conversation. Any thread may use it."""

    def __init__(self, id: str, replicate: int, context: Mapping[str, Any], dialogue: Dialogue) -> None:
        self.id = id
        self.replicate = replicate
        self.context: dict[str, Any] = copy.deepcopy(dict(context))
        self._dialogue = dialogue
        self._user = User(dialogue)

    def __repr__(self) -> str:
        return f"Case(id={self.id!r}, replicate={self.replicate})"

    def simulated_user(self) -> "User":
        return self._user

    def call_tool(self, name: str, arguments: Mapping[str, Any] | str | None = None) -> Any:
        """Record a call and answer it from the scenario. `arguments` may be a model's JSON text."""
        return self._dialogue.call_tool(name, arguments)

    def record_tool_call(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        result: object = None,
        *,
        error: object = None,
    ) -> None:
        """Record a call to a real back end. `error` says that the back end broke, which voids the verdict."""
        self._dialogue.record_tool_call(name, arguments, result, error)


class User:
    """The simulated user. Each call waits for the user's next message; None means that it has stopped."""

    def __init__(self, dialogue: Dialogue) -> None:
        self._dialogue = dialogue
        self._loop = asyncio.get_running_loop()

    def opening(self) -> str | None:
        return self._block("opening", self._dialogue.opening)

    def reply(self, answer: str) -> str | None:
        return self._block("reply", lambda: self._dialogue.reply(answer))

    def end(self, answer: str | None = None) -> None:
        self._block("end", lambda: self._dialogue.end(answer))

    async def aopening(self) -> str | None:
        return await asyncio.wrap_future(self._send(self._dialogue.opening))

    async def areply(self, answer: str) -> str | None:
        return await asyncio.wrap_future(self._send(lambda: self._dialogue.reply(answer)))

    async def aend(self, answer: str | None = None) -> None:
        await asyncio.wrap_future(self._send(lambda: self._dialogue.end(answer)))

    def _block(self, name: str, step: Callable[[], Awaitable[str | None]]) -> str | None:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            raise self._dialogue.misuse(f"{name}() would block async code. Use `await user.a{name}(...)`.")
        return self._send(step).result()

    def _send(self, step: Callable[[], Awaitable[str | None]]) -> Future[str | None]:
        async def run() -> str | None:
            return await step()

        self._dialogue.check_open()
        # An empty context: LangChain keeps callbacks and checkpoints in context variables, and would hand
        # the persona to those of an agent that is itself a graph.
        return Context().run(asyncio.run_coroutine_threadsafe, run(), self._loop)
