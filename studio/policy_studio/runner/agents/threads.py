"""Where the user's code runs: away from our event loop, on threads that cannot block exit."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context, ContextVar
from functools import partial
from typing import Any

_STALLED_SECONDS = 1
_abandoned: set[Future[Any]] = set()
_on_exit: ContextVar[Callable[[BaseException], None]] = ContextVar("on_exit")
"""Ends the call that the current task descends from."""


class ExitedError(Exception):
    """The user's code raised something that would have ended our process, such as SystemExit."""


def any_abandoned() -> bool:
    """Whether code that was given up on is still running. A pool of its own would then block exit."""
    return bool(_abandoned)


class _ThreadPerCall(ThreadPoolExecutor):
    """A pool's size would silently cap concurrency, and Python waits for a pool's threads at exit."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()

        def run() -> None:
            try:
                future.set_result(function(*args, **kwargs))
            except BaseException as error:
                future.set_exception(_contained(error))

        threading.Thread(target=run, name="agent", daemon=True).start()
        return future


def _contained(error: BaseException) -> Exception:
    # asyncio cannot carry StopIteration, and would take a cancellation for our own.
    if isinstance(error, Exception) and not isinstance(error, StopIteration):
        return error
    wrapped = ExitedError(repr(error))
    wrapped.__cause__ = error
    return wrapped


class AgentThreads:
    """Sync code gets a thread for each call. Async code shares one loop, as its clients and locks expect."""

    def __init__(self) -> None:
        self._threads = _ThreadPerCall()
        self._loop: asyncio.AbstractEventLoop | None = None

    async def call(self, context: Context, function: Callable[..., object], *args: object) -> object:
        if inspect.iscoroutinefunction(function):
            result: object = function(*args)
        else:
            result = await _wait(self._threads.submit(context.copy().run, function, *args))
        if not inspect.isawaitable(result):
            return result
        loop = self._running_loop()
        try:
            return await _wait(context.copy().run(asyncio.run_coroutine_threadsafe, _awaited(result), loop))
        except asyncio.CancelledError:
            await self._replace_if_stalled(loop)
            raise

    def close(self) -> None:
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._loop = None

    def _running_loop(self) -> asyncio.AbstractEventLoop:
        if self._loop is None:
            self._loop = asyncio.new_event_loop()
            self._loop.set_default_executor(_ThreadPerCall())
            self._loop.set_task_factory(_watched_task)
            self._threads.submit(_serve, self._loop)
        return self._loop

    async def _replace_if_stalled(self, loop: asyncio.AbstractEventLoop) -> None:
        """A blocking call that hangs in async code would take every later conversation with it."""
        if loop is not self._loop:
            return
        alive: Future[None] = Future()
        alive.set_running_or_notify_cancel()
        loop.call_soon_threadsafe(alive.set_result, None)
        try:
            await asyncio.wait_for(_wait(alive), _STALLED_SECONDS)
        except TimeoutError:
            if loop is self._loop:
                self._loop = None


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    asyncio.set_event_loop(loop)
    while not loop.is_closed():
        # asyncio stops a loop when any task exits, but other conversations are running on this one.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()
            loop.close()


def _watched_task(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
    """An exit in a task that nobody awaits would otherwise show only as a timeout."""
    task = asyncio.Task(coroutine, loop=loop, **options)
    if end_call := _on_exit.get(None):
        task.add_done_callback(partial(_report, end_call))
    return task


def _report(end_call: Callable[[BaseException], None], task: asyncio.Task[Any]) -> None:
    if not task.cancelled() and isinstance(error := task.exception(), SystemExit | KeyboardInterrupt):
        end_call(error)


async def _awaited(result: Awaitable[object]) -> object:
    call = asyncio.current_task()
    exits: list[BaseException] = []

    def end_call(error: BaseException) -> None:
        assert call
        exits.append(error)
        call.cancel()

    _on_exit.set(end_call)
    try:
        return await result
    except BaseException as error:
        cause = exits[0] if exits else error
        raise _contained(cause) from cause.__cause__


async def _wait(future: Future[Any]) -> object:
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        _abandoned.add(future)
        future.add_done_callback(_abandoned.discard)
        raise
