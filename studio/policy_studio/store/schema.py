"""Bringing a database up to this release's schema, without ever harming it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import MetaData, inspect, text
from sqlmodel import Session

from policy_studio.store.columns import now
from policy_studio.store.database import BUSY_SECONDS, Database, StoreError, sqlite_url
from policy_studio.store.ownership import Locks

HEAD = "0002"
"""The newest migration. Knowing it here spares every command the import of Alembic."""
MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "studio_schema"


def prepare(database: Database, backups: Path) -> None:
    """Create or migrate the tables. A backup comes first, and a newer release's database is refused."""
    if revision(database) == HEAD:
        return
    with Locks(database).holding("schema", patience=BUSY_SECONDS):
        if (found := revision(database)) == HEAD:
            return
        if found and not any(MIGRATIONS.glob(f"versions/{found}_*.py")):
            raise StoreError(
                f"{database} was written by a newer release of Policy Studio (schema {found}; this one has "
                f"{HEAD}), and was left as it is. Upgrade policy-studio."
            )
        if found:
            _back_up(database, backups / f"schema-{found}-{now():%Y%m%dT%H%M%S}.db")
        if database.file:
            with database.explained(), closing(sqlite3.connect(database.file, BUSY_SECONDS)) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
        _migrate(database)


def revision(database: Database) -> str | None:
    with database.reading() as session:
        connection = session.connection()
        if not inspect(connection).has_table(VERSION_TABLE):
            return None
        found: str | None = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
        return found


def copy_rows(tables: MetaData, source: Session, target: Session) -> None:
    for table in tables.sorted_tables:
        for rows in source.connection().execute(table.select().execution_options(yield_per=500)).partitions():
            target.connection().execute(table.insert(), [row._asdict() for row in rows])


def _back_up(database: Database, file: Path) -> None:
    """Into a SQLite file that the older release can open, whichever kind the database is."""
    file.parent.mkdir(parents=True, exist_ok=True)
    backup = Database(sqlite_url(file))
    try:
        with database.reading() as source, backup.writing() as target:
            tables = MetaData()
            tables.reflect(source.connection(), only=lambda name, _: name.startswith("studio_"))
            tables.create_all(target.connection())
            copy_rows(tables, source, target)
    except BaseException:
        file.unlink(missing_ok=True)
        raise
    finally:
        backup.engine.dispose()


def _migrate(database: Database) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with database.writing() as session:
        config.attributes["connection"] = session.connection()
        command.upgrade(config, HEAD)
