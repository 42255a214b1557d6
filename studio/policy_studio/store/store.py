"""Everything that a studio keeps."""

from pathlib import Path

from sqlalchemy import URL, exists, update

from policy_studio.store.answers import Answers
from policy_studio.store.conversations import Conversations
from policy_studio.store.database import Database, StoreError
from policy_studio.store.drafts import Drafts
from policy_studio.store.draws import Draws
from policy_studio.store.ownership import Locks
from policy_studio.store.queue import Queue
from policy_studio.store.registry import Registry
from policy_studio.store.runs import Runs
from policy_studio.store.schema import copy_rows, prepare
from policy_studio.store.sets import Sets
from policy_studio.store.tables import Row, RunRow


class Store:
    """Safe to share between threads: every method is one short transaction."""

    def __init__(self, url: URL, backups: Path) -> None:
        self.database = database = Database(url)
        prepare(database, backups)
        self.registry = Registry(database)
        self.sets = Sets(database)
        self.runs = Runs(database)
        self.conversations = Conversations(database)
        self.answers = Answers(database)
        self.draws = Draws(database)
        self.drafts = Drafts(database)
        self.queue = Queue(database)
        self.locks = Locks(database)
        self.patiently = database.patiently

    def copy_to(self, target: "Store") -> None:
        """Copy one consistent view into an empty store, all or nothing."""
        with self.database.reading() as source, target.database.writing() as destination:
            if any(
                destination.connection().scalar(exists(table).select())
                for table in Row.metadata.sorted_tables
            ):
                raise StoreError(f"{target.database} is already in use. Copy into an empty database.")
            copy_rows(Row.metadata, source, destination)
            destination.exec(update(RunRow).values(queued=False))  # Their jobs stay behind.

    def close(self) -> None:
        self.database.engine.dispose()
