"""Simulation sets, their scenarios, and people's flags on them."""

from collections.abc import Sequence
from types import MappingProxyType

from sqlalchemy import delete, func, insert
from sqlalchemy import select as select_columns
from sqlmodel import Session, col, select

from policy_generator.base.errors import InputError
from policy_generator.base.frozen import digest
from policy_generator.llm.model import Usage
from policy_generator.scenario import Scenario
from policy_studio.results.sets import SimulationSet
from policy_studio.store.columns import now
from policy_studio.store.database import put
from policy_studio.store.records import Flag, Progress, SetEntry
from policy_studio.store.tables import FlagRow, ScenarioRow, SetRow, Settings
from policy_studio.store.work import Work

_COPIED = (
    "application",
    "name",
    "created_at",
    "policy",
    "tools",
    "rules",
    "remarks",
    "digest",
    "generator",
    "revises",
    "usage",
    "playbook",
    "strength",
    "origin",
)


class Sets(Work):
    table = SetRow
    kind = "set"
    active = "generating"
    halted = "error"
    afresh = MappingProxyType({"status": active, "cause": None, "progress": None})

    def create(
        self, draft: SimulationSet, request: Settings | None = None, flags: Sequence[Flag] = ()
    ) -> str:
        """Store a set that is ready or about to be generated. The id is chosen here, and returned."""
        with self._database.writing() as session:
            row = SetRow(
                id=self._new_id(session, draft.application),
                status=draft.status,
                request=request or {},
                launched_at=now() if draft.status == self.active else None,
                **{name: getattr(draft, name) for name in _COPIED},
            )
            session.add(row)
            session.flush()
            if draft.status == "ready":
                _fill(session, row, draft.scenarios, flags)
            return row.id

    def finish(self, made: SimulationSet, flags: Sequence[Flag] = ()) -> None:
        """Store what was generated for the set that has this id."""
        with self._database.writing() as session:
            row = session.get_one(SetRow, made.id, with_for_update=True)
            if row.status == "ready":
                raise InputError(
                    f"{made.id} is ready, and a ready set never changes. Revise it into a new set."
                )
            row.status, row.cause, row.progress, row.launched_at = "ready", None, None, None
            row.sqlmodel_update({name: getattr(made, name) for name in _COPIED})
            _fill(session, row, made.scenarios, flags)

    def report_spending(self, id: str, spent: Usage) -> None:
        self._change(id, col(SetRow.status) != "ready", usage=spent)

    def report_progress(self, id: str, progress: Progress) -> None:
        self._change(id, col(SetRow.status) == self.active, progress=progress)

    def progress(self, id: str) -> Progress | None:
        found: Progress | None = self._field(id, SetRow.progress)
        return found

    def get(self, id: str, *, scenarios: bool = True) -> SimulationSet:
        with self._database.reading() as session:
            if not (row := session.get(SetRow, id)):
                raise self._missing(id)
            bodies = (
                select(col(ScenarioRow.body))
                .where(ScenarioRow.set_id == id)
                .order_by(col(ScenarioRow.position))
            )
            found = tuple(session.exec(bodies)) if scenarios else ()
        status, cause = self._state(row)
        copied = {name: getattr(row, name) for name in _COPIED}
        return SimulationSet(id=id, status=status, error=cause, scenarios=found, **copied)

    def with_digest(self, application: str, wanted: str) -> list[str]:
        """The ready sets that have these scenarios, oldest first."""
        query = select(SetRow.id).filter_by(application=application, digest=wanted, status="ready")
        with self._database.reading() as session:
            return list(session.exec(query.order_by(col(SetRow.created_at))))

    def scenario_ids(self, ids: Sequence[str]) -> set[str]:
        with self._database.reading() as session:
            return set(
                session.exec(select(ScenarioRow.id).where(col(ScenarioRow.set_id).in_(ids)).distinct())
            )

    def entries(self, application: str | None = None) -> list[SetEntry]:
        """Newest first. Reads no policy and no scenario."""
        size = select(func.count()).where(ScenarioRow.set_id == SetRow.id).scalar_subquery().label("size")
        names = (
            "id",
            "application",
            "name",
            "status",
            "cause",
            "created_at",
            "launched_at",
            "revises",
            "progress",
        )
        query = select_columns(*(getattr(SetRow, name) for name in names), size)
        if application is not None:
            query = query.where(col(SetRow.application) == application)
        with self._database.reading() as session:
            rows = session.connection().execute(query.order_by(col(SetRow.created_at).desc())).all()
        return [
            SetEntry(
                r.id, r.application, r.name, *self._state(r), r.created_at, r.revises, r.size, r.progress
            )
            for r in rows
        ]

    def flag(self, id: str, flag: Flag) -> None:
        with self._database.writing() as session:
            if not session.get(ScenarioRow, (id, flag.scenario_id)):
                raise InputError(f'{id} has no scenario "{flag.scenario_id}". Check its id.')
            _put_flags(session, id, [flag])

    def unflag(self, id: str, scenario_id: str) -> None:
        with self._database.writing() as session:
            session.exec(delete(FlagRow).filter_by(set_id=id, scenario_id=scenario_id))

    def flags(self, id: str) -> dict[str, Flag]:
        """By scenario id."""
        with self._database.reading() as session:
            rows = session.exec(select(FlagRow).filter_by(set_id=id))
            return {row.scenario_id: Flag(row.scenario_id, row.flagged_by, row.note) for row in rows}


def _fill(session: Session, row: SetRow, scenarios: Sequence[Scenario], flags: Sequence[Flag]) -> None:
    row.digest = digest(*scenarios)
    rows = [{"set_id": row.id, "id": s.id, "position": n, "body": s} for n, s in enumerate(scenarios)]
    if rows:
        session.connection().execute(insert(ScenarioRow), rows)
    _put_flags(session, row.id, flags)


def _put_flags(session: Session, id: str, flags: Sequence[Flag]) -> None:
    if rows := [
        {"set_id": id, "scenario_id": f.scenario_id, "flagged_by": f.by, "note": f.note} for f in flags
    ]:
        put(session, FlagRow, rows, replace=True)
