"""Many questions to a model at once."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")
Progress = Callable[[str, int, int], object]
"""Told the name of a stage, how much of it is done, and how much there is."""


async def each(
    stage: str,
    work: Callable[[T], Awaitable[U]],
    inputs: Sequence[T],
    *,
    progress: Progress,
    concurrency: int,
) -> list[U]:
    """Results in the order of `inputs`. The first failure cancels the rest, and is raised as it is."""
    results: dict[int, U] = {}
    waiting = enumerate(inputs)

    async def worker() -> None:
        for index, value in waiting:
            results[index] = await work(value)
            progress(stage, len(results), len(inputs))

    if inputs:
        progress(stage, 0, len(inputs))
    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(concurrency):
                group.create_task(worker())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [results[index] for index in range(len(inputs))]
