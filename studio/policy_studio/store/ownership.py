"""Named locks that die with their process, so that work can be resumed the moment it is killed.

Beside a SQLite file they are file locks. On PostgreSQL they are advisory locks, which every machine sees.
"""

import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from policy_studio.store.database import Database, StoreError

_OURS = 0x50535455
"""The first half of every advisory key, which keeps ours apart from other programs'."""
_HOLDERS = text(
    "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 2"
    " AND classid::bigint = :ours AND objid::bigint = :key"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


class OwnedError(StoreError):
    def __init__(self, name: str) -> None:
        super().__init__(f"Another process is working on {name}. Wait for it to end, or cancel it.")


class Locks:
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def holding(self, name: str, patience: float = 1) -> Iterator[Callable[[], None]]:
        """Gives a function to call now and then: it takes the lock back after a server restart, or raises."""
        lock = self._lock(name)
        deadline = time.monotonic() + patience
        try:
            while not lock.take():
                if time.monotonic() > deadline:
                    raise OwnedError(name)
                time.sleep(0.05)

            def keep() -> None:
                if not lock.take():
                    raise OwnedError(name)

            yield keep
        finally:
            lock.release()

    def held(self, name: str) -> bool:
        return self._lock(name).held()

    def _lock(self, name: str) -> "_FileLock | _AdvisoryLock":
        if file := self._database.file:
            return _FileLock(file.with_name(f"{file.name}-locks") / name)
        return _AdvisoryLock(self._database, name)


class _FileLock:
    def __init__(self, path: Path) -> None:
        self._lock = FileLock(path, thread_local=False)

    def take(self, patience: float = 0) -> bool:
        with suppress(Timeout):
            if not self._lock.is_locked:
                self._lock.acquire(timeout=patience, poll_interval=0.005)
        return self._lock.is_locked

    def release(self) -> None:
        self._lock.release(force=True)

    def held(self) -> bool:
        # Looking means taking it for an instant, so wait out anyone else who is only looking.
        free = self.take(patience=0.02)
        self.release()
        return not free


class _AdvisoryLock:
    def __init__(self, database: Database, name: str) -> None:
        self._database = database
        self._key = {"ours": _OURS, "key": zlib.crc32(name.encode()) >> 1}
        self._connection: Connection | None = None

    def take(self) -> bool:
        """Taking it again on the same connection succeeds, and proves that the connection is alive."""
        with self._database.explained():
            if self._connection is None or self._connection.invalidated:
                self._connection = self._database.engine.connect()
                self._connection.execution_options(isolation_level="AUTOCOMMIT")
            return bool(self._connection.scalar(text("SELECT pg_try_advisory_lock(:ours, :key)"), self._key))

    def release(self) -> None:
        if self._connection and not self._connection.invalidated:
            with suppress(DBAPIError), self._connection:
                self._connection.execute(text("SELECT pg_advisory_unlock_all()"))

    def held(self) -> bool:
        with self._database.reading() as session:
            return bool(session.connection().scalar(_HOLDERS, self._key))
