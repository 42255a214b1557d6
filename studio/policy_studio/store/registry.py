"""Applications, their versions, and models. A key is only ever named by its environment variable."""

from collections.abc import Mapping

from sqlalchemy import delete
from sqlmodel import select

from policy_studio.store.database import Database, put
from policy_studio.store.tables import ApplicationRow, ModelRow, Settings, VersionRow


class Registry:
    def __init__(self, database: Database) -> None:
        self._database = database

    def applications(self) -> list[str]:
        with self._database.reading() as session:
            return sorted(session.exec(select(ApplicationRow.name)))

    def versions(self, application: str) -> dict[str, Settings]:
        with self._database.reading() as session:
            rows = session.exec(
                select(VersionRow).filter_by(application=application).order_by(VersionRow.name)
            )
            return {row.name: row.settings for row in rows}

    def models(self) -> dict[str, Settings]:
        with self._database.reading() as session:
            return {row.name: row.settings for row in session.exec(select(ModelRow).order_by(ModelRow.name))}

    def put_application(self, name: str, versions: Mapping[str, Settings]) -> None:
        """Versions that are not named stay as they are."""
        rows = [{"application": name, "name": key, "settings": value} for key, value in versions.items()]
        with self._database.writing() as session:
            put(session, ApplicationRow, [{"name": name}], replace=False)
            put(session, VersionRow, rows, replace=True)

    def put_models(self, models: Mapping[str, Settings]) -> None:
        with self._database.writing() as session:
            put(
                session,
                ModelRow,
                [{"name": key, "settings": value} for key, value in models.items()],
                replace=True,
            )

    def delete_version(self, application: str, name: str) -> None:
        with self._database.writing() as session:
            session.exec(delete(VersionRow).filter_by(application=application, name=name))

    def delete_model(self, name: str) -> None:
        with self._database.writing() as session:
            session.exec(delete(ModelRow).filter_by(name=name))
