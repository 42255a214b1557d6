"""Storing conversations as they move, without making any of them wait for the database."""

import asyncio
from contextlib import suppress
from typing import NoReturn

from policy_studio.results.conversation import Conversation
from policy_studio.store.store import Store
from policy_studio.workflows.jobs.supervision import POLL_SECONDS


class Recorder:
    """Keeps each conversation's latest state, and writes all that are due in one transaction."""

    def __init__(self, store: Store, run_id: str) -> None:
        self._store = store
        self._run_id = run_id
        self._due: dict[tuple[str, int], tuple[int, Conversation]] = {}
        self._urgent = asyncio.Event()

    def record(self, attempt: int, conversation: Conversation) -> None:
        """Finished work is written at once. Messages of a running conversation can wait a moment."""
        self._due[conversation.scenario_id, conversation.replicate] = (attempt, conversation)
        if conversation.status != "running":
            self._urgent.set()

    async def keep_writing(self) -> NoReturn:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._urgent.wait()
            self._urgent.clear()
            await self.flush()

    async def flush(self) -> None:
        """A step stays due until it is committed, so a flush that is cancelled loses nothing."""
        if batch := dict(self._due):
            await self._store.patiently(self._store.conversations.advance, self._run_id, list(batch.values()))
            for key, step in batch.items():
                if self._due.get(key) is step:
                    del self._due[key]
