"""Everything that a studio keeps."""

from pathlib import Path

from sqlalchemy import URL

from policy_studio.store.answers import Answers
from policy_studio.store.conversations import Conversations
from policy_studio.store.database import Database, StoreError
from policy_studio.store.draws import Draws
from policy_studio.store.ownership import Locks
from policy_studio.store.registry import Registry
from policy_studio.store.runs import Runs
from policy_studio.store.schema import copy_rows, prepare
from policy_studio.store.sets import Sets
from policy_studio.store.tables import Row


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
        self.locks = Locks(database)
        self.patiently = database.patiently

    def copy_to(self, target: "Store") -> int:
        """Copy one consistent view into a store that holds no work, all or nothing. Returns the row count."""
        if target.sets.entries() or target.runs.entries():
            raise StoreError(f"{target.database} already holds sets or runs. Copy into an empty database.")
        with self.database.reading() as source, target.database.writing() as destination:
            return copy_rows(Row.metadata, source, destination)

    def close(self) -> None:
        self.database.engine.dispose()
