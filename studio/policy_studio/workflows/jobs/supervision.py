"""Watching over long work, so that it ends when it is cancelled or can no longer be stored."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NoReturn, TypeVar

from policy_studio.store.store import Store
from policy_studio.store.work import CANCELLED, Work

T = TypeVar("T")
POLL_SECONDS = 0.5


class StoppedError(Exception):
    """The work ended early for a known cause, and can be resumed."""


async def supervised(work: Awaitable[T], *chores: Awaitable[NoReturn]) -> T:
    """The result of `work`, unless a chore raises first. Either way, nothing is left running."""
    main = asyncio.ensure_future(work)
    tasks = [main, *map(asyncio.ensure_future, chores)]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return (main if main in done else done.pop()).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def watch(store: Store, kind: Work, id: str, keep: Callable[[], None] | None = None) -> NoReturn:
    """Raise once the work is cancelled, or once another process has become its owner."""
    while not await store.patiently(kind.cancelled, id):
        if keep:
            await store.patiently(keep)
        await asyncio.sleep(POLL_SECONDS)
    raise StoppedError(CANCELLED)
