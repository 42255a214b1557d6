"""The life of long work, which sets and runs share: launched, owned, cancelled, stopped."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, ClassVar

from sqlalchemy import update
from sqlmodel import Session, col, select

from policy_generator.base.errors import InputError
from policy_studio.store.columns import now
from policy_studio.store.database import Database, StoreError, put, upsert
from policy_studio.store.ownership import Locks
from policy_studio.store.tables import ApplicationRow, CounterRow, Settings, WorkRow

LAUNCH_TIME = timedelta(seconds=60)
"""How long a new process may take to own its work."""
CANCELLED = "Cancelled."
ABANDONED = "Its process ended before the work was done. Resume it to carry on."


class NotFoundError(InputError):
    pass


class Work:
    table: ClassVar[type[WorkRow]]
    kind: ClassVar[str]
    active: ClassVar[str]
    halted: ClassVar[str]
    afresh: ClassVar[Mapping[str, object]]
    """What a row says when its work is taken up again."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._locks = Locks(database)

    def request(self, id: str) -> Settings:
        request: Settings = self._field(id, self.table.request)
        return request

    def set_cap(self, id: str, max_cost: float | None) -> None:
        self._change(id, request=self.request(id) | {"max_cost": max_cost})

    def cancelled(self, id: str) -> bool:
        return bool(self._field(id, self.table.cancelled))

    def cancel(self, id: str) -> None:
        """Ask whoever is doing the work to stop."""
        self._change(id, col(self.table.status) == self.active, cancelled=True)

    def stop(self, id: str, cause: str) -> None:
        """Record why active work ended early."""
        self._change(
            id, col(self.table.status) == self.active, status=self.halted, cause=cause, launched_at=None
        )

    def give_up(self, id: str, cause: str) -> None:
        """Like `stop`, for a process that does not own the work: another that does is left to it."""
        if not self.owned(id):
            self.stop(id, cause)

    def refuse(self, id: str, cause: str) -> None:
        """Record why a process that was launched for the work would not begin it."""
        self.give_up(id, cause)

    def launch(self, id: str) -> None:
        """Show the work as active while a new process starts."""
        self._change(id, col(self.table.status) != "ready", **self.afresh, cancelled=False, launched_at=now())

    def owned(self, id: str) -> bool:
        return self._locks.held(id)

    @contextmanager
    def owning(self, id: str) -> Iterator[Callable[[], None]]:
        """Be the only process at this work. Gives `keep`, to call now and then (see `Locks.holding`)."""
        with self._locks.holding(id) as keep:
            # A cancel that came while this process was starting still stands.
            self._change(id, col(self.table.launched_at).is_(None), cancelled=False)
            self._change(id, col(self.table.status) != "ready", **self.afresh, launched_at=None)
            try:
                yield keep
            except BaseException as error:
                cause = (str(error) or repr(error)) if isinstance(error, Exception) else "Interrupted."
                with suppress(StoreError):  # On a full disk even this fails, and it shows as abandoned.
                    self.stop(id, cause)
                raise

    def _state(self, row: Any) -> tuple[Any, str | None]:
        """The status and its cause. Work that is stored as active but has no owner was killed."""
        if row.status != self.active or getattr(row, "queued", False):
            return row.status, row.cause
        if (row.launched_at and now() - row.launched_at < LAUNCH_TIME) or self.owned(row.id):
            return self.active, None
        # Its owner may have finished since the row was read. Whoever polls must not see it end too early.
        if self._field(row.id, self.table.status) != self.active:
            return self.active, None
        return self.halted, ABANDONED

    def _new_id(self, session: Session, application: str) -> str:
        """Also holds off every other creator until the transaction ends."""
        counted = upsert(session, CounterRow).values(kind=self.kind, last=1)
        counted = counted.on_conflict_do_update(index_elements=["kind"], set_={"last": CounterRow.last + 1})
        number = session.connection().scalar(counted.returning(CounterRow.last))
        put(session, ApplicationRow, [{"name": application}], replace=False)
        return f"{self.kind}-{number}"

    def _change(self, id: str, *conditions: Any, **values: Any) -> None:
        with self._database.writing() as session:
            session.exec(update(self.table).where(col(self.table.id) == id, *conditions).values(**values))

    def _field(self, id: str, column: Any) -> Any:
        with self._database.reading() as session:
            found = session.exec(select(self.table.id, column).where(self.table.id == id)).first()
        if found is None:
            raise self._missing(id)
        return found[1]

    def _missing(self, id: str) -> NotFoundError:
        return NotFoundError(
            f'There is no {self.kind} "{id}" in {self._database}. '
            f"`policy-studio {self.kind}s list` shows the ids."
        )
