"""Many conversations at once, except those that would touch the same record."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable

from policy_generator.scenario import Scenario

Job = tuple[Scenario, int]


async def schedule(
    jobs: Iterable[Job],
    work: Callable[[Scenario, int], Awaitable[object]],
    *,
    concurrency: int,
    records: Callable[[Scenario], frozenset[str]] = lambda _: frozenset(),
    stop: Callable[[], str | None] = lambda: None,
) -> str | None:
    """Do `work` for each job, and return the cause if `stop` gave one. Jobs not yet begun are left alone.

    Cancelling, or an exception in `work`, cancels the jobs in flight and waits for them to tidy up.
    """
    waiting = deque((job, records(job[0])) for job in jobs)
    running: dict[asyncio.Future[object], frozenset[str]] = {}
    finished: asyncio.Queue[asyncio.Future[object]] = asyncio.Queue()
    try:
        while True:
            while len(running) < concurrency and not stop() and (free := _take(waiting, running.values())):
                job, held = free
                task = asyncio.ensure_future(work(*job))
                task.add_done_callback(finished.put_nowait)
                running[task] = held
            if not running:
                return stop()
            done = await finished.get()
            del running[done]
            done.result()
    finally:
        for unfinished in running:
            unfinished.cancel()
        await asyncio.gather(*running, return_exceptions=True)


def _take(
    waiting: deque[tuple[Job, frozenset[str]]], held: Iterable[frozenset[str]]
) -> tuple[Job, frozenset[str]] | None:
    """Remove the first job whose records are free. One that must wait does not take up a place."""
    busy = frozenset[str]().union(*held)
    for index, entry in enumerate(waiting):
        if busy.isdisjoint(entry[1]):
            del waiting[index]
            return entry
    return None
