"""The tables. A change here needs a migration, and a test holds the two together."""

from datetime import datetime
from typing import Any

from pydantic import JsonValue
from sqlalchemy import Index, MetaData
from sqlmodel import Field, SQLModel

from policy_generator.llm.model import Completion, Message, Tool, Usage
from policy_generator.scenario import Remark, Rule, Scenario, Strength
from policy_studio.results.audit import AuditOf
from policy_studio.results.conversation import Conversation
from policy_studio.results.runs import Provenance, Stamp
from policy_studio.results.sets import Origin
from policy_studio.store.columns import Json, Moment, Words, now
from policy_studio.store.records import Drawn, Progress

Settings = dict[str, JsonValue]


def _json(kind: Any, **options: Any) -> Any:
    column_type: Any = Json(kind)
    return Field(sa_type=column_type, **options)


def _words(**options: Any) -> Any:
    return Field(sa_type=Words, **options)


class Row(SQLModel):
    # The agent under test shares this process, and may have SQLModel tables of its own.
    metadata = MetaData()


class CounterRow(Row, table=True):
    """The last number given to a set or a run. Unlike a sequence, it is copied like any other row."""

    __tablename__ = "studio_counter"
    kind: str = _words(primary_key=True)
    last: int


class ApplicationRow(Row, table=True):
    __tablename__ = "studio_application"
    name: str = _words(primary_key=True)


class VersionRow(Row, table=True):
    __tablename__ = "studio_version"
    application: str = _words(primary_key=True, foreign_key="studio_application.name")
    name: str = _words(primary_key=True)
    settings: Settings = _json(Settings)


class ModelRow(Row, table=True):
    __tablename__ = "studio_model"
    name: str = _words(primary_key=True)
    settings: Settings = _json(Settings)


class WorkRow(Row):
    """What sets and runs share: each is long work that one process owns at a time."""

    id: str = _words(primary_key=True)
    application: str = _words(foreign_key="studio_application.name")
    created_at: datetime = Field(sa_type=Moment, default_factory=now)
    status: str = _words()
    cause: str | None = _words(default=None)
    """Why the work stopped short."""
    request: Settings = _json(Settings)
    """What was asked for, so that any process can carry on with it."""
    launched_at: datetime | None = Field(sa_type=Moment, default=None)
    """Set while a process is on its way to own the work."""
    cancelled: bool = False


class SetRow(WorkRow, table=True):
    __tablename__ = "studio_set"
    name: str = _words()
    policy: str = _words()
    tools: tuple[Tool, ...] = _json(tuple[Tool, ...])
    rules: tuple[Rule, ...] = _json(tuple[Rule, ...])
    remarks: tuple[Remark, ...] = _json(tuple[Remark, ...])
    digest: str = _words()
    generator: str | None = _words()
    revises: str | None = _words()
    usage: Usage = _json(Usage)
    progress: Progress | None = _json(Progress, default=None)
    playbook: str | None = _words(default=None)
    strength: Strength | None = _json(Strength, default=None)
    origin: Origin | None = _json(Origin, default=None)


class ScenarioRow(Row, table=True):
    __tablename__ = "studio_scenario"
    set_id: str = _words(primary_key=True, foreign_key="studio_set.id")
    id: str = _words(primary_key=True)
    position: int
    body: Scenario = _json(Scenario)


class FlagRow(Row, table=True):
    __tablename__ = "studio_flag"
    set_id: str = _words(primary_key=True, foreign_key="studio_set.id")
    scenario_id: str = _words(primary_key=True)
    flagged_by: str = _words()
    note: str = _words()


class RunRow(WorkRow, table=True):
    __tablename__ = "studio_run"
    set_id: str | None = _words(foreign_key="studio_set.id")
    set_digest: str = _words()
    agent: Stamp = _json(Stamp)
    simulated_user: Stamp | None = _json(Stamp)
    judge: Stamp | None = _json(Stamp)
    replicates: int
    replays: str | None = _words()
    inherited_agent_errors: int
    """Those of the run that it was copied from, whose attempts stay there."""
    fingerprint: str | None = _words(unique=True)
    queued: bool = False
    """Whether workers play it, in which case it runs without an owner."""
    provenance: Provenance | None = _json(Provenance, default=None)
    audit: AuditOf | None = _json(AuditOf, default=None)
    spent: Usage | None = _json(Usage, default=None)
    """On models, over all attempts. Conversations that were cut short keep no record of their own."""


class ConversationRow(Row, table=True):
    """The latest attempt."""

    __tablename__ = "studio_conversation"
    __table_args__ = (Index("studio_conversation_status", "run_id", "status", "error_source"),)
    run_id: str = _words(primary_key=True, foreign_key="studio_run.id")
    scenario_id: str = _words(primary_key=True)
    replicate: int = Field(primary_key=True)
    position: int
    attempt: int
    status: str = _words()
    error_source: str | None = _words()
    outcome: Conversation = _json(Conversation)
    """All but the messages, which summaries never read."""
    messages: tuple[Message, ...] = _json(tuple[Message, ...])


class AttemptRow(Row, table=True):
    """An earlier attempt, which ended in an error and was run again."""

    __tablename__ = "studio_attempt"
    run_id: str = _words(primary_key=True, foreign_key="studio_run.id")
    scenario_id: str = _words(primary_key=True)
    replicate: int = Field(primary_key=True)
    attempt: int = Field(primary_key=True)
    error_source: str | None = _words()
    body: Conversation = _json(Conversation)


class AnswerRow(Row, table=True):
    __tablename__ = "studio_answer"
    scope: str = _words(primary_key=True)
    request: str = _words(primary_key=True)
    completion: Completion = _json(Completion)


class DrawRow(Row, table=True):
    __tablename__ = "studio_draw"
    id: str = _words(primary_key=True)
    set_id: str = _words(foreign_key="studio_set.id")
    conversations: tuple[Drawn, ...] = _json(tuple[Drawn, ...])
    looks: int


class LabelRow(Row, table=True):
    __tablename__ = "studio_label"
    draw_id: str = _words(primary_key=True, foreign_key="studio_draw.id")
    run_id: str = _words(primary_key=True, foreign_key="studio_run.id")
    scenario_id: str = _words(primary_key=True)
    replicate: int = Field(primary_key=True)
    labeller: str = _words(primary_key=True)
    answer: bool
    note: str = _words()


class EarlierLabelRow(Row, table=True):
    """An answer that its labeller has since replaced."""

    __tablename__ = "studio_earlier_label"
    draw_id: str = _words(primary_key=True, foreign_key="studio_draw.id")
    position: int = Field(primary_key=True)
    conversation: Drawn = _json(Drawn)
    labeller: str = _words()
    answer: bool
    note: str = _words()


class HoldRow(Row, table=True):
    """The conversation that a labeller has in hand, so that nobody else is dealt it."""

    __tablename__ = "studio_hold"
    draw_id: str = _words(primary_key=True, foreign_key="studio_draw.id")
    labeller: str = _words(primary_key=True)
    conversation: Drawn = _json(Drawn)
    until: datetime = Field(sa_type=Moment)


class DraftRow(Row, table=True):
    """One field of a form that someone has not sent yet."""

    __tablename__ = "studio_draft"
    owner: str = _words(primary_key=True)
    form: str = _words(primary_key=True)
    field: str = _words(primary_key=True)
    value: Any = _json(JsonValue, default=None, nullable=True)
    saved_at: datetime = Field(sa_type=Moment)
