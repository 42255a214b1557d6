"""Model answers that were paid for once, and are replayed when the same question comes again."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from sqlalchemy import delete, literal
from sqlmodel import col, select

from policy_generator.base.frozen import digest
from policy_generator.llm.model import Capability, Completion, Message, Model, Request, Usage
from policy_studio.store.database import Database, put, upsert
from policy_studio.store.tables import AnswerRow


class Answers:
    """A `scope` names the piece of work that the answers belong to."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def remembering(self, model: Model, scope: str) -> "RememberingModel":
        return RememberingModel(model, self._database, scope)

    def get(self, scope: str, request: str) -> Completion | None:
        with self._database.reading() as session:
            return session.exec(
                select(col(AnswerRow.completion)).filter_by(scope=scope, request=request)
            ).first()

    def put(self, scope: str, request: str, completion: Completion) -> None:
        with self._database.writing() as session:
            put(
                session,
                AnswerRow,
                [{"scope": scope, "request": request, "completion": completion}],
                replace=False,
            )

    def spent(self, scope: str) -> Usage:
        with self._database.reading() as session:
            completions = session.exec(select(col(AnswerRow.completion)).filter_by(scope=scope))
            return sum((completion.usage for completion in completions), Usage())

    def copy(self, source: str, target: str) -> None:
        """Let new work start from what earlier work was told."""
        known = select(literal(target), AnswerRow.request, col(AnswerRow.completion)).where(
            AnswerRow.scope == source
        )
        with self._database.writing() as session:
            statement = upsert(session, AnswerRow).from_select(["scope", "request", "completion"], known)
            session.connection().execute(statement.on_conflict_do_nothing())

    def forget(self, scope: str, requests: Collection[str] | None = None) -> None:
        """Those answers, or all of the scope's."""
        statement = delete(AnswerRow).filter_by(scope=scope)
        if requests is not None:
            statement = statement.where(col(AnswerRow.request).in_(requests))
        with self._database.writing() as session:
            session.exec(statement)


class RememberingModel:
    """A replayed answer costs no tokens."""

    def __init__(self, model: Model, database: Database, scope: str) -> None:
        self._model = model
        self._answers = Answers(database)
        self._patiently = database.patiently
        self._scope = scope
        self._asked: list[tuple[str, tuple[Message, ...]]] = []

    @property
    def identity(self) -> str:
        return self._model.identity

    @property
    def capability(self) -> Capability:
        return self._model.capability

    async def complete(self, request: Request) -> Completion:
        key = digest(self.identity, request)
        self._asked.append((key, request.messages))
        if known := await self._patiently(self._answers.get, self._scope, key):
            return replace(known, usage=Usage())
        completion = await self._model.complete(request)
        await self._patiently(self._answers.put, self._scope, key, completion)
        return completion

    async def forget(self) -> None:
        """Drop every answer given through this wrapper, so that an error is not replayed for ever."""
        if self._asked:
            await self._patiently(self._answers.forget, self._scope, {key for key, _ in self._asked})

    async def forget_unusable(self) -> None:
        """Drop the answers to questions that were asked again. If none was, any may be at fault.

        That includes one that was cut short: its next try may repeat its last, and so be replayed too.
        """
        tries: dict[tuple[Message, ...], list[str]] = defaultdict(list)
        for key, messages in self._asked:
            # A retry is the question, followed by the last answer and what was wrong with it.
            tries[messages[:-2] if messages[:-2] in tries else messages].append(key)
        unusable = [key for keys in tries.values() if len(keys) > 1 for key in keys]
        await self._patiently(self._answers.forget, self._scope, unusable or None)
