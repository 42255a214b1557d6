"""The workers' queue: Procrastinate, on the studio's PostgreSQL. Each run has a queue of its own name."""

from typing import TYPE_CHECKING

from sqlalchemy import inspect, text

from policy_generator.base.errors import InputError
from policy_studio.store.database import BUSY_SECONDS, CONNECT_SECONDS, Database
from policy_studio.store.ownership import Locks

if TYPE_CHECKING:
    from procrastinate import App

HEARTBEAT_SECONDS = 2
DEAD_AFTER_SECONDS = 15
_LIVE_WORKERS = text(
    "SELECT count(DISTINCT worker.id) FROM procrastinate_jobs job"
    " JOIN procrastinate_workers worker ON worker.id = job.worker_id"
    " WHERE job.queue_name = :run AND job.status = 'doing'"
    " AND worker.last_heartbeat > now() - make_interval(secs => :seconds)"
)


class Queue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def prepare(self) -> None:
        """Create Procrastinate's tables, the first time that workers are used."""
        if self._database.file:
            raise InputError("Workers share a PostgreSQL database. Set database_url in studio.yaml.")
        try:
            from procrastinate.schema import SchemaManager
        except ImportError:
            raise InputError("Workers need Procrastinate. Install policy-studio[postgres].") from None
        with Locks(self._database).holding("schema", BUSY_SECONDS), self._database.writing() as session:
            if not inspect(session.connection()).has_table("procrastinate_jobs"):
                session.connection().exec_driver_sql(SchemaManager.get_schema().replace("%", "%%"))

    def app(self) -> "App":
        from procrastinate import App, PsycopgConnector

        address = self._database.url.set(drivername="postgresql").render_as_string(hide_password=False)
        options = {"connect_timeout": CONNECT_SECONDS}
        return App(connector=PsycopgConnector(conninfo=address, kwargs=options, min_size=1, max_size=4))

    def clear(self, run_id: str) -> None:
        with self._database.writing() as session:
            session.connection().execute(
                text("DELETE FROM procrastinate_jobs WHERE queue_name = :run"), {"run": run_id}
            )

    def live_workers(self, run_id: str) -> int:
        """Those that have one of the run's conversations in hand."""
        with self._database.reading() as session:
            asked = {"run": run_id, "seconds": DEAD_AFTER_SECONDS}
            return int(session.connection().scalar(_LIVE_WORKERS, asked))
