"""Where the user's code runs: away from our event loop, on threads that cannot block exit."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import Context
from typing import Any

_STALLED_SECONDS = 1
_abandoned: set[Future[Any]] = set()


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
    loop.run_forever()
    loop.close()


async def _awaited(result: Awaitable[object]) -> object:
    try:
        return await result
    except BaseException as error:
        raise _contained(error) from error.__cause__


async def _wait(future: Future[Any]) -> object:
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        _abandoned.add(future)
        future.add_done_callback(_abandoned.discard)
        raise
