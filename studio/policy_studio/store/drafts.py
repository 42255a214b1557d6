"""What people have typed into forms and not yet sent."""

from collections.abc import Mapping
from datetime import timedelta

from pydantic import JsonValue
from sqlalchemy import delete, func, tuple_
from sqlmodel import col, select

from policy_studio.store.columns import now
from policy_studio.store.database import Database, put
from policy_studio.store.tables import DraftRow

KEPT_FOR = timedelta(days=90)
"""After the form's last change."""


class Drafts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, owner: str, form: str) -> dict[str, JsonValue]:
        with self._database.reading() as session:
            rows = session.exec(select(DraftRow).filter_by(owner=owner, form=form))
            return {row.field: row.value for row in rows}

    def put(self, owner: str, form: str, values: Mapping[str, JsonValue]) -> None:
        """Fields that are not named stay as they are."""
        shared = {"owner": owner, "form": form, "saved_at": now()}
        rows = [shared | {"field": field, "value": value} for field, value in values.items()]
        draft = (col(DraftRow.owner), col(DraftRow.form))
        stale = select(*draft).group_by(*draft).having(func.max(DraftRow.saved_at) < now() - KEPT_FOR)
        with self._database.writing() as session:
            put(session, DraftRow, rows, replace=True)
            session.exec(delete(DraftRow).where(tuple_(*draft).in_(stale)))

    def discard(self, owner: str, form: str) -> None:
        with self._database.writing() as session:
            session.exec(delete(DraftRow).filter_by(owner=owner, form=form))
