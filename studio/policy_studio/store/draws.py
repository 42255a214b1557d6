"""Realism draws and their labels."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from sqlalchemy import func
from sqlmodel import Session, col, select

from policy_generator.base.frozen import digest
from policy_studio.results.runs import Stamp
from policy_studio.store.columns import now
from policy_studio.store.database import Database, put
from policy_studio.store.records import Draw, Drawn, Label
from policy_studio.store.tables import DrawRow, EarlierLabelRow, HoldRow, LabelRow

HELD_FOR = timedelta(minutes=10)


class Draws:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, set_id: str, simulated_user: Stamp) -> Draw | None:
        return self.get(_id(set_id, simulated_user))

    def get(self, id: str) -> Draw | None:
        with self._database.reading() as session:
            row = session.get(DrawRow, id)
            return _draw(session, row) if row else None

    def extend(
        self, set_id: str, simulated_user: Stamp, more: Callable[[tuple[Drawn, ...]], Sequence[Drawn]]
    ) -> Draw:
        """Add `more(drawn so far)` to the one draw, while nobody else can. Adding any is a look."""
        with self._database.writing() as session:
            row = _held(session, set_id, simulated_user)
            if added := [Drawn(*drawn) for drawn in more(row.conversations)]:
                row.conversations = (*row.conversations, *added)
                row.looks += 1
            return _draw(session, row)

    def restore(self, set_id: str, simulated_user: Stamp, drawn: tuple[Drawn, ...], looks: int) -> str | None:
        """Take over a draw that was made elsewhere, and give its id. None if a different one is stored."""
        with self._database.writing() as session:
            row = _held(session, set_id, simulated_user)
            shorter, longer = sorted((row.conversations, drawn), key=len)
            if longer[: len(shorter)] != shorter:
                return None
            row.conversations, row.looks = longer, max(row.looks, looks)
            return row.id

    def label(self, id: str, labels: Sequence[Label]) -> None:
        """All or nothing. A labeller's new answer counts in place of their old one, which stays on record."""
        latest = {(label.conversation, label.labeller): label for label in labels}
        rows = [
            Drawn(*label.conversation)._asdict()
            | {"draw_id": id, "labeller": label.labeller, "answer": label.answer, "note": label.note}
            for label in latest.values()
        ]
        with self._database.writing() as session:
            stored = _draw(session, session.get_one(DrawRow, id, with_for_update=True)).labels
            replaced = [old for old in stored if latest.get((old.conversation, old.labeller), old) != old]
            first = session.exec(
                select(func.count()).select_from(EarlierLabelRow).filter_by(draw_id=id)
            ).one()
            session.add_all(
                EarlierLabelRow(draw_id=id, position=position, **vars(old))
                for position, old in enumerate(replaced, first)
            )
            put(session, LabelRow, rows, replace=True)

    def earlier_labels(self, id: str) -> list[Label]:
        """Oldest first."""
        query = select(EarlierLabelRow).filter_by(draw_id=id).order_by(col(EarlierLabelRow.position))
        with self._database.reading() as session:
            return [Label(r.conversation, r.labeller, r.answer, r.note) for r in session.exec(query)]

    def deal(self, id: str, labeller: str) -> Drawn | None:
        """A conversation that nobody has labelled and nobody else holds. It is theirs for a while."""
        with self._database.writing() as session:
            draw = _draw(session, session.get_one(DrawRow, id, with_for_update=True))
            holds = session.exec(select(HoldRow).filter_by(draw_id=id)).all()
            taken = {label.conversation for label in draw.labels}
            taken |= {h.conversation for h in holds if h.labeller != labeller and h.until > now()}
            own = [hold.conversation for hold in holds if hold.labeller == labeller]
            if dealt := next((c for c in (*own, *draw.conversations) if c not in taken), None):
                hold = {"draw_id": id, "labeller": labeller, "conversation": dealt, "until": now() + HELD_FOR}
                put(session, HoldRow, [hold], replace=True)
            return dealt


def _id(set_id: str, simulated_user: Stamp) -> str:
    return f"draw-{digest(set_id, simulated_user)}"


def _held(session: Session, set_id: str, simulated_user: Stamp) -> DrawRow:
    """The draw's row, made if it is missing, and locked until the session ends."""
    id = _id(set_id, simulated_user)
    put(session, DrawRow, [{"id": id, "set_id": set_id, "conversations": (), "looks": 0}], replace=False)
    return session.get_one(DrawRow, id, with_for_update=True)


def _draw(session: Session, row: DrawRow) -> Draw:
    order = ("labeller", "run_id", "scenario_id", "replicate")
    found = session.exec(select(LabelRow).filter_by(draw_id=row.id).order_by(*order))
    labels = (Label(Drawn(r.run_id, r.scenario_id, r.replicate), r.labeller, r.answer, r.note) for r in found)
    return Draw(row.id, row.set_id, row.conversations, row.looks, tuple(labels))
