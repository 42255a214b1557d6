"""A run's conversations, and their earlier attempts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from sqlalchemy import bindparam, insert, update
from sqlmodel import Session, col, select

from policy_generator.llm.model import Message
from policy_studio.results.audit import Review
from policy_studio.results.conversation import Conversation, Verdict
from policy_studio.store.database import Database
from policy_studio.store.records import Key
from policy_studio.store.tables import AttemptRow, ConversationRow
from policy_studio.store.work import NotFoundError

UNFINISHED = ("waiting", "running", "judging")
_BATCH = 500
_THIS_ONE = update(ConversationRow).filter_by(
    run_id=bindparam("run"), scenario_id=bindparam("scenario"), replicate=bindparam("number")
)


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, run_id: str, key: tuple[str, int]) -> Conversation:
        return self.current(run_id, key)[1]

    def current(self, run_id: str, key: tuple[str, int]) -> tuple[int, Conversation]:
        """The number of the latest attempt, and where it stands."""
        with self._database.reading() as session:
            row = _row(session, run_id, key)
            return row.attempt, _whole(row)

    def having(self, run_id: str, *statuses: str) -> list[Conversation]:
        """With their messages. Those that are `running` show what has been said so far."""
        with self._database.reading() as session:
            return read(session, run_id, col(ConversationRow.status).in_(statuses), messages=True)

    def of_scenario(self, run_id: str, scenario_id: str) -> list[Conversation]:
        with self._database.reading() as session:
            return read(session, run_id, ConversationRow.scenario_id == scenario_id, messages=True)

    def transcripts(self, run_id: str) -> Iterator[tuple[Message, ...]]:
        """Each conversation's messages in the run's order, a page at a time."""
        query = (
            select(col(ConversationRow.messages))
            .filter_by(run_id=run_id)
            .order_by(col(ConversationRow.position))
        )
        with self._database.reading() as session:
            yield from session.connection().scalars(query.execution_options(yield_per=100))

    def unfinished(self, run_id: str) -> list[tuple[Key, int, str]]:
        """The key, attempt and status of each conversation that is yet to be played or judged."""
        row = ConversationRow
        query = select(row.scenario_id, row.replicate, row.attempt, row.status).filter_by(run_id=run_id)
        query = query.where(col(row.status).in_(UNFINISHED)).order_by(col(row.position))
        with self._database.reading() as session:
            return [
                (Key(id, replicate), attempt, status)
                for id, replicate, attempt, status in session.exec(query)
            ]

    def reviews(self, run_id: str) -> dict[Key, Review | None]:
        """Of each failed conversation, read a page at a time."""
        query = select(col(ConversationRow.outcome)).filter_by(run_id=run_id, status="failed")
        query = query.order_by(col(ConversationRow.position)).execution_options(yield_per=100)
        with self._database.reading() as session:
            return {Key(c.scenario_id, c.replicate): c.review for c in session.connection().scalars(query)}

    def partly_judged(self, run_id: str) -> list[Key]:
        """Failed conversations in which the judge's model left an item without an answer."""
        query = select(ConversationRow.scenario_id, ConversationRow.replicate)
        with self._database.reading() as session:
            found = session.exec(query.filter_by(run_id=run_id, status="failed", error_source="judge"))
            return [Key(id, replicate) for id, replicate in found]

    def earlier_attempts(self, run_id: str, key: tuple[str, int]) -> list[Conversation]:
        """Oldest first."""
        query = select(col(AttemptRow.body)).filter_by(run_id=run_id, scenario_id=key[0], replicate=key[1])
        with self._database.reading() as session:
            return list(session.exec(query.order_by(col(AttemptRow.attempt))))

    def advance(self, run_id: str, steps: Sequence[tuple[int, Conversation]]) -> None:
        """Move each (attempt, conversation) forward. A late or repeated write changes nothing."""
        status = col(ConversationRow.status)
        unplayed = (status == "waiting") | (status == "running")
        this_attempt = _THIS_ONE.filter_by(attempt=bindparam("nth"))
        rows = [_address(run_id, c) | _content(c) | {"nth": attempt} for attempt, c in steps]
        with self._database.writing() as session:
            if playing := [row for row in rows if row["status"] in ("waiting", "running")]:
                session.connection().execute(this_attempt.where(unplayed), playing)
            if played := [row for row in rows if row["status"] not in ("waiting", "running")]:
                session.connection().execute(this_attempt.where(unplayed | (status == "judging")), played)

    def change(
        self, run_id: str, keys: Iterable[tuple[str, int]], edit: Callable[[Conversation], Conversation]
    ) -> list[Conversation]:
        """Read, edit and write in one transaction, so that two people's edits both survive.

        If `edit` raises, nothing is stored.
        """
        with self._database.writing() as session:
            edited = [edit(_whole(_row(session, run_id, key, lock=True))) for key in sorted(set(keys))]
            if edited:
                session.connection().execute(_THIS_ONE, [_address(run_id, c) | _content(c) for c in edited])
            return edited

    def retry_errors(self, run_id: str, restart: Callable[[Conversation], Conversation | None]) -> None:
        """Put each error on record, and begin its next attempt as `restart` says. None leaves it be."""
        errors = select(ConversationRow).filter_by(run_id=run_id, status="error").with_for_update()
        with self._database.writing() as session:
            for row in session.exec(errors).all():
                broken = _whole(row)
                if fresh := restart(broken):
                    kept = ("run_id", "scenario_id", "replicate", "attempt", "error_source")
                    session.add(AttemptRow(body=broken, **{name: getattr(row, name) for name in kept}))
                    row.sqlmodel_update(_content(fresh) | {"attempt": row.attempt + 1})

    def abandon_running(self, run_id: str) -> None:
        """Conversations that were cut short wait to be played from the start."""
        with self._database.writing() as session:
            for row in session.exec(
                select(ConversationRow).filter_by(run_id=run_id, status="running").with_for_update()
            ):
                row.sqlmodel_update(
                    _content(Conversation(scenario_id=row.scenario_id, replicate=row.replicate))
                )


def insert_all(session: Session, run_id: str, conversations: Iterable[Conversation]) -> None:
    rows = (
        {
            "run_id": run_id,
            "scenario_id": c.scenario_id,
            "replicate": c.replicate,
            "position": n,
            "attempt": 1,
        }
        | _content(c)
        for n, c in enumerate(conversations)
    )
    while batch := list(islice(rows, _BATCH)):
        session.connection().execute(insert(ConversationRow), batch)


def read(session: Session, run_id: str, *conditions: Any, messages: bool) -> list[Conversation]:
    row = ConversationRow
    query = select(col(row.outcome)).filter_by(run_id=run_id).where(*conditions).order_by(col(row.position))
    if not messages:
        return _sharing_verdicts(session.connection().scalars(query))
    return [_whole(found) for found in session.connection().execute(query.add_columns(col(row.messages)))]


def _sharing_verdicts(conversations: Iterable[Conversation]) -> list[Conversation]:
    """An audit says the same of most rules in most chats, and one copy of each verdict is enough."""
    known: dict[Verdict, Verdict] = {}
    return [
        c.model_copy(update={"verdicts": tuple(known.setdefault(v, v) for v in c.verdicts)})
        for c in conversations
    ]


def _row(session: Session, run_id: str, key: tuple[str, int], *, lock: bool = False) -> ConversationRow:
    if row := session.get(ConversationRow, (run_id, *key), with_for_update=lock or None):
        return row
    raise NotFoundError(
        f'{run_id} has no conversation for scenario "{key[0]}", replicate {key[1]}. '
        f"`policy-studio runs show {run_id}` lists them."
    )


def _whole(row: Any) -> Conversation:
    outcome: Conversation = row.outcome
    return outcome.model_copy(update={"messages": row.messages})


def _address(run_id: str, conversation: Conversation) -> dict[str, Any]:
    return {"run": run_id, "scenario": conversation.scenario_id, "number": conversation.replicate}


def _content(conversation: Conversation) -> dict[str, Any]:
    unjudged = "judge" if conversation.unjudged else None
    return {
        "status": conversation.status,
        "error_source": conversation.error.source if conversation.error else unjudged,
        "outcome": conversation.model_copy(update={"messages": ()}),
        "messages": conversation.messages,
    }
