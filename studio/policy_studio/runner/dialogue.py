"""One conversation while it runs: whose turn it is, what was said and called, and how it ended."""

import asyncio
import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic_core import to_jsonable_python

from policy_generator.llm.model import Function, FunctionCall, Message, Usage
from policy_studio.results.conversation import Conversation, Ending, Fault, Source
from policy_studio.results.transcript import parse_arguments, spoken
from policy_studio.runner.sandbox import BackendError, Sandbox
from policy_studio.runner.user.simulated_user import Actor
from policy_studio.web import excerpt, storable

MAX_CALLS = 1000
MAX_ANSWER_CHARACTERS = 200_000
Arguments = Mapping[str, Any] | str | None


class HandleError(RuntimeError):
    """The conversation cannot go on: the handle was misused, or the simulated user failed."""


class Dialogue:
    """Steps run on the runner's event loop; tool calls and misuse may come from any thread.

    The first fault is kept whatever the agent does next, so swallowing an exception cannot lead to a pass.
    """

    def __init__(
        self,
        start: Conversation,
        actor: Actor,
        sandbox: Sandbox,
        on_change: Callable[[Conversation], object] | None,
    ) -> None:
        self._start = start
        self._actor = actor
        self._sandbox = sandbox
        self._on_change = on_change
        self._lock = threading.RLock()
        self._messages: list[Message] = []
        self._warnings: list[str] = []
        self._calls = 0
        self._opened = False
        self._closed = False
        self._step: asyncio.Task[Any] | None = None
        self._ended: Ending | None = None
        self.fault: Fault | None = None
        self.agent_usage: Usage | None = None
        self.session_id: str | None = None
        self.on_turn: Callable[[bool], None] = lambda agents_turn: None

    async def opening(self) -> str | None:
        with self._users_turn():
            if self._opened:
                raise self.misuse("opening() was called twice. Call it once, then reply().")
            self._opened = True
            return await self._listen()

    async def reply(self, answer: object) -> str | None:
        with self._users_turn():
            self._answer("reply", answer)
            return await self._listen()

    async def give_turn(self) -> str | None:
        """In place of `reply`, for an agent whose whole answer was an `aside`."""
        with self._users_turn():
            return await self._listen()

    async def end(self, answer: object) -> None:
        with self._users_turn():
            if answer is None:
                self._ended = self._ended or "unanswered"
                return
            self._answer("end", answer)
            self._ended = "system_ended"

    def call_tool(self, name: str, arguments: Arguments, *, together: bool = False) -> Any:
        """`together` says that the agent sent it with the call before, without seeing that one's result."""
        with self._lock:
            raw = self._encode(name, arguments)
            try:
                result, warning = self._sandbox.answer(name, parse_arguments(raw))
            except BackendError as error:
                self.fail("tool", excerpt(str(error)))
                result, warning = {"error": "the tool is not available"}, None
            if warning:
                self.warn(warning)
            self._record(name, raw, result, together=together)
            return result

    def record_tool_call(self, name: str, arguments: Arguments, result: object, error: object = None) -> None:
        error = result if isinstance(result, Exception) else error
        with self._lock:
            raw = self._encode(name, arguments)
            if error is not None:
                cause = excerpt(str(error) or type(error).__name__)
                self.fail("tool", f"{name} failed: {cause}")
                result = {"error": cause}
            self._record(name, raw, result)

    def aside(self, text: str) -> None:
        """Words that the agent sends together with a tool call, before its answer."""
        self._messages.append(Message(role="assistant", content=storable(text)))

    def warn(self, warning: str) -> None:
        if (text := storable(warning)) not in self._warnings:
            self._warnings.append(text)

    def fail(self, source: Source, message: str) -> None:
        with self._lock:
            if not self._closed:
                self.fault = self.fault or Fault(source=source, message=message)

    def misuse(self, message: str) -> HandleError:
        self.fail("agent", message)
        return HandleError(message)

    def check_open(self) -> None:
        if self._closed:
            raise HandleError("This conversation is over: its agent returned, timed out or was stopped.")

    def close(self) -> None:
        """From here on, a thread that the agent left behind can change nothing."""
        with self._lock:
            self._closed = True
        if self._step:
            self._step.cancel()

    def result(self) -> Conversation:
        so_far = self._so_far()
        if self.fault:
            return so_far.with_(ended=self._ended, status="error", error=self.fault)
        return so_far.with_(ended=self._ended or "unanswered", status="judging")

    def _so_far(self) -> Conversation:
        usage = {"simulated_user": self._actor.usage} | (
            {"agent": self.agent_usage} if self.agent_usage else {}
        )
        return self._start.with_(
            messages=tuple(self._messages),
            usage=usage,
            session_id=self.session_id,
            interventions=tuple(self._actor.interventions),
            warnings=(*self._warnings, *self._actor.warnings),
        )

    @contextmanager
    def _users_turn(self) -> Iterator[None]:
        self.check_open()
        if self.fault:
            raise HandleError(f"This conversation has already failed ({self.fault}).")
        if self._step:
            raise self.misuse("The user was called again before it had answered. Make one call at a time.")
        self._step = asyncio.current_task()
        self.on_turn(False)
        try:
            yield
        except asyncio.CancelledError:
            self.fail("agent", "The agent stopped waiting for the user's message.")
            raise
        finally:
            self._step = None
            if not self._closed:
                self.on_turn(True)

    @contextmanager
    def _blaming_the_user(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = str(error) or type(error).__name__
            self.fail("simulated_user", cause)
            raise HandleError(f"The simulated user failed: {cause}") from error

    def _answer(self, method: str, answer: object) -> None:
        if not self._opened:
            raise self.misuse(f"{method}() was called before opening(). The user speaks first.")
        if self._ended:
            raise self.misuse(f"{method}() was called after the end. Stop once the user's message is None.")
        if not isinstance(answer, str):
            raise self.misuse(f"The agent's answer must be text, but it is {type(answer).__name__}.")
        if not storable(answer).strip():
            raise self.misuse("The agent's answer is empty.")
        if len(answer) > MAX_ANSWER_CHARACTERS:
            raise self.misuse(
                f"The agent's answer is past the limit of {MAX_ANSWER_CHARACTERS:,} characters."
            )
        self.aside(answer)

    async def _listen(self) -> str | None:
        with self._blaming_the_user():
            message, self._ended = await self._actor.respond(self._spoken())
        if message is not None:
            self._messages.append(Message(role="user", content=message))
            if self._on_change:
                self._on_change(self._so_far())
        return message

    def _spoken(self) -> Sequence[Message]:
        """The chat as the customer sees it: no tool traffic, and none of the agent's tagged reasoning."""
        return [
            message if message.role == "user" else Message(role="assistant", content=spoken(message.content))
            for message in self._messages
            if message.role != "tool" and message.content
        ]

    def _encode(self, name: object, arguments: Arguments) -> str:
        self.check_open()
        if not isinstance(name, str) or not name:
            raise self.misuse("A tool call needs the tool's name as text.")
        if self._calls >= MAX_CALLS:
            raise self.misuse(f"The agent made more than {MAX_CALLS:,} tool calls in one conversation.")
        return _as_json({} if arguments is None else arguments)

    def _record(self, name: str, arguments: str, result: object, *, together: bool = False) -> None:
        self._calls += 1
        function = Function(name=storable(name), arguments=arguments)
        call = FunctionCall(id=f"call_{self._calls}", function=function)
        if together:
            last = next(n for n in reversed(range(len(self._messages))) if self._messages[n].tool_calls)
            self._messages[last] = Message(
                role="assistant", tool_calls=(*self._messages[last].tool_calls, call)
            )
        else:
            self._messages.append(Message(role="assistant", tool_calls=(call,)))
        self._messages.append(Message(role="tool", tool_call_id=call.id, content=_as_json(result)))


def _as_json(value: object) -> str:
    """Text stays as it is. Dates, decimals, dataclasses and the like are written as pydantic writes them."""
    if not isinstance(value, str):
        value = json.dumps(value, ensure_ascii=False, default=_plain)
    return storable(value)


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else to_jsonable_python(value, fallback=str)
