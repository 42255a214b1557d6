"""Connections and transactions, and the database's failures told in plain words."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError
from sqlmodel import Session, SQLModel
from tenacity import AsyncRetrying, retry_if_exception, stop_after_delay, wait_fixed

from policy_generator.base.errors import InputError

BUSY_SECONDS = 60
CONNECT_SECONDS = 5
OUTAGE_SECONDS = 120
T = TypeVar("T")
Location = URL


class StoreError(InputError):
    """The database cannot do what was asked. When `transient`, it may be able to in a moment."""

    def __init__(self, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient


class Database:
    def __init__(self, url: URL) -> None:
        self.url = url
        self.file = sqlite_file(url)
        self.engine = _sqlite(url) if self.file else _postgresql(url)
        # Not the loop's own pool, which the local model fills. SQLite is quickest with one writer.
        self._threads = ThreadPoolExecutor(1 if self.file else 4, thread_name_prefix="store")

    def __str__(self) -> str:
        # A password can sit in the query too.
        return str(self.file or self.url.set(drivername="postgresql", query={}))

    async def patiently(self, function: Callable[..., T], *arguments: Any) -> T:
        """Call a store method from async code, and wait out a server restart. It must be safe to repeat."""
        retrying = AsyncRetrying(
            retry=retry_if_exception(lambda error: isinstance(error, StoreError) and error.transient),
            wait=wait_fixed(0.5),
            stop=stop_after_delay(OUTAGE_SECONDS),
            reraise=True,
        )

        async def attempt() -> T:
            return await asyncio.wrap_future(self._threads.submit(function, *arguments))

        return await retrying(attempt)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """One consistent view, whatever is written meanwhile."""
        engine = (
            self.engine if self.file else self.engine.execution_options(isolation_level="REPEATABLE READ")
        )
        with self.explained(), Session(engine) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """All or nothing."""
        engine = self.engine.execution_options(writing=True)
        with self.explained(), Session(engine, expire_on_commit=False) as session, session.begin():
            yield session

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except DBAPIError as error:
            raise self._explain(error.orig or error) from None
        except sqlite3.Error as error:
            raise self._explain(error) from None

    def _explain(self, error: BaseException) -> StoreError:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        if self.url.password:
            cause = cause.replace(self.url.password, "***")
        code = getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None) or ""
        transient = False
        if code.startswith(("SQLITE_FULL", "SQLITE_IOERR", "53100")):
            advice = "The disk is full or failing. Free some space, then resume: stored work is kept."
        elif code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            advice = "The file is damaged, and was left as it is. Restore a backup, or move it away."
        elif code.startswith("SQLITE_BUSY"):
            advice, transient = "Another program is writing to it. Close that program and try again.", True
        elif self.file:
            advice = "Check that the file is a studio's, and that it and its folder can be written."
        else:
            advice = "Check that the server is up, and the address, user and password in database_url."
            transient = code[:2] in ("", "08", "40", "57")  # No connection, a deadlock, or a shutdown.
        return StoreError(f"{self}: {cause}. {advice}", transient=transient)


def parse_url(text: str, folder: Path) -> URL:
    """A PostgreSQL or SQLite URL. A relative SQLite path starts at `folder`."""
    forms = "Write postgresql://user@host/database or sqlite:///file."
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise InputError(f"database_url is not a URL. {forms}") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        if "@" in (url.host or ""):  # The rest of the password would be shown as the host.
            raise InputError('database_url has an "@" in its password. Write it as %40.')
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return sqlite_url(folder / str(url.database))
    raise InputError(f"database_url names neither PostgreSQL nor a SQLite file. {forms}")


def sqlite_url(file: Path) -> URL:
    return URL.create("sqlite", database=str(file.resolve()))


def sqlite_file(url: URL) -> Path | None:
    return Path(url.database or "") if url.get_backend_name() == "sqlite" else None


def put(session: Session, table: type[SQLModel], rows: Sequence[Mapping[str, Any]], *, replace: bool) -> None:
    """Insert rows. One whose key is taken replaces the stored row, or else is dropped."""
    if not rows:
        return
    statement = upsert(session, table)
    keys = [column.name for column in statement.table.primary_key]
    if replace:
        changes = {name: statement.excluded[name] for name in rows[0] if name not in keys}
        statement = statement.on_conflict_do_update(index_elements=keys, set_=changes)
    else:
        statement = statement.on_conflict_do_nothing()
    session.connection().execute(statement, rows)


def upsert(session: Session, table: type[SQLModel]) -> Any:
    """An INSERT that takes ON CONFLICT, which both databases have and SQLAlchemy keeps apart."""
    return import_module(f"sqlalchemy.dialects.{session.get_bind().dialect.name}").insert(table)


def _sqlite(url: URL) -> Engine:
    engine = create_engine(url, connect_args={"timeout": BUSY_SECONDS}, max_overflow=-1, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # The driver's own transactions leave out reads and DDL.
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = NORMAL")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A read that later becomes a write fails at once if another write intervened; IMMEDIATE waits.
        writing = connection.get_execution_options().get("writing")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")

    return engine


def _postgresql(url: URL) -> Engine:
    try:
        options = {"connect_timeout": CONNECT_SECONDS}
        return create_engine(url, pool_pre_ping=True, connect_args=options, hide_parameters=True)
    except ImportError:
        raise InputError("PostgreSQL support is not installed. Install policy-studio[postgres].") from None
