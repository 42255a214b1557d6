"""Runs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain
from types import MappingProxyType

from sqlalchemy import ColumnElement, func
from sqlmodel import Session, col, select

from policy_generator.llm.model import Usage
from policy_studio.results.conversation import Conversation
from policy_studio.results.runs import Provenance, Run, Stamp
from policy_studio.store.columns import now
from policy_studio.store.conversations import UNFINISHED, insert_all, read
from policy_studio.store.records import RunEntry
from policy_studio.store.tables import AttemptRow, ConversationRow, RunRow, Settings
from policy_studio.store.work import CANCELLED, Work

_COPIED = (
    "application",
    "set_id",
    "set_digest",
    "created_at",
    "agent",
    "simulated_user",
    "judge",
    "replicates",
    "replays",
    "provenance",
    "audit",
)


class Runs(Work):
    table = RunRow
    kind = "run"
    active = "running"
    halted = "stopped"
    afresh = MappingProxyType({"status": active, "cause": None, "queued": False})

    def create(
        self,
        draft: Run,
        request: Settings | None = None,
        *,
        fingerprint: str | None = None,
        conversations: Iterable[Conversation] = (),
    ) -> str:
        """Store a run and its conversations, all or nothing. The id is chosen here, and returned.

        `conversations` follow the draft's own, and are stored as they come, so they need not fit in memory.
        If a run already has `fingerprint`, nothing is stored and that run's id is returned.
        """
        with self._database.writing() as session:
            id = self._new_id(session, draft.application)
            if fingerprint and (known := _find(session, fingerprint)):
                session.rollback()
                return known
            row = RunRow(
                id=id,
                status=draft.status,
                cause=draft.stopped_because,
                request=request or {},
                fingerprint=fingerprint,
                inherited_agent_errors=0,
                launched_at=now() if draft.status == self.active else None,
                **{name: getattr(draft, name) for name in _COPIED},
            )
            session.add(row)
            session.flush()
            insert_all(session, id, chain(draft.conversations, conversations))
            row.inherited_agent_errors = max(0, draft.agent_errors - _agent_errors(session, id))
            return id

    def find(self, fingerprint: str) -> str | None:
        with self._database.reading() as session:
            return _find(session, fingerprint)

    def finish(self, id: str) -> None:
        self._change(id, status="finished", cause=None, launched_at=None)

    def stamp(self, id: str, stamps: dict[str, Stamp]) -> None:
        """Fill in `agent`, `simulated_user` and `judge`, which only the process that loads them knows."""
        self._change(id, **stamps)

    def tag(self, id: str, tags: Mapping[str, str]) -> None:
        with self._database.writing() as session:
            if not (row := session.get(RunRow, id, with_for_update=True)):
                raise self._missing(id)
            before = row.provenance or Provenance()
            row.provenance = before.model_copy(update={"tags": {**before.tags, **tags}})

    def spent(self, id: str) -> Usage | None:
        found: Usage | None = self._field(id, RunRow.spent)
        return found

    def report_spending(self, id: str, spent: Usage) -> None:
        self._change(id, spent=spent)

    def hand_to_workers(self, id: str) -> None:
        self._change(id, queued=True)

    def for_workers(self, **wanted: str) -> list[str]:
        """The runs that workers are to play, oldest first, narrowed by `application` or `id`."""
        query = select(RunRow.id).filter_by(queued=True, status=self.active, **wanted)
        with self._database.reading() as session:
            return list(session.exec(query.order_by(col(RunRow.created_at))))

    def with_workers(self, id: str) -> bool:
        return bool(self.for_workers(id=id))

    def finish_if_done(self, id: str) -> None:
        """For a run on workers, none of which knows that its conversation was the last."""
        self._change(id, col(RunRow.queued), col(RunRow.status) == self.active, _done(id), status="finished")

    def refuse(self, id: str, cause: str) -> None:
        """A run that had only errors left to rerun is as finished as it was."""
        super().refuse(id, cause)
        self._change(id, col(RunRow.status) == self.halted, _done(id), status="finished")

    def cancel(self, id: str) -> None:
        super().cancel(id)
        # A run on workers has no owner to record the stop.
        self._change(
            id, col(RunRow.queued), col(RunRow.status) == self.active, status=self.halted, cause=CANCELLED
        )

    def get(self, id: str, *, messages: bool = True) -> Run:
        """Without `messages` every conversation has an empty transcript, which is much quicker."""
        with self._database.reading() as session:
            if not (row := session.get(RunRow, id)):
                raise self._missing(id)
            found = read(session, id, messages=messages)
            agent_errors = _agent_errors(session, id)
        status, cause = self._state(row)
        return Run(
            id=id,
            status=status,
            stopped_because=cause,
            conversations=tuple(found),
            agent_errors=row.inherited_agent_errors + agent_errors,
            **{name: getattr(row, name) for name in _COPIED},
        )

    def entry(self, id: str) -> RunEntry:
        """Cheap enough to poll."""
        if not (found := self._entries({"id": id})):
            raise self._missing(id)
        return found[0]

    def entries(self, application: str | None = None, set_id: str | None = None) -> list[RunEntry]:
        """Newest first."""
        wanted = {"application": application, "set_id": set_id}
        return self._entries({name: value for name, value in wanted.items() if value is not None})

    def _entries(self, wanted: dict[str, str]) -> list[RunEntry]:
        # A run that is imported again keeps its time, so the later id breaks the tie.
        newest = (col(RunRow.created_at).desc(), func.length(RunRow.id).desc(), col(RunRow.id).desc())
        runs = select(RunRow).filter_by(**wanted).order_by(*newest)
        counting = (
            select(ConversationRow.run_id, ConversationRow.status, func.count())
            .where(col(ConversationRow.run_id).in_(select(RunRow.id).filter_by(**wanted)))
            .group_by(ConversationRow.run_id, ConversationRow.status)
        )
        counts: dict[str, dict[str, int]] = defaultdict(dict)
        with self._database.reading() as session:
            rows = session.exec(runs).all()
            for run_id, status, count in session.exec(counting):
                counts[run_id][status] = count
        return [
            RunEntry(
                r.id,
                r.application,
                r.set_id,
                *self._state(r),
                r.created_at,
                r.agent,
                r.simulated_user,
                r.judge,
                r.replays,
                counts[r.id],
                r.audit,
                r.provenance or Provenance(),
            )
            for r in rows
        ]


def _done(id: str) -> ColumnElement[bool]:
    left = select(ConversationRow.status).filter_by(run_id=id)
    return ~left.where(col(ConversationRow.status).in_(UNFINISHED)).exists()


def _find(session: Session, fingerprint: str) -> str | None:
    return session.exec(select(RunRow.id).filter_by(fingerprint=fingerprint)).first()


def _agent_errors(session: Session, id: str) -> int:
    count = select(func.count())
    return sum(
        session.exec(count.select_from(table).filter_by(run_id=id, error_source="agent")).one()
        for table in (ConversationRow, AttemptRow)
    )
