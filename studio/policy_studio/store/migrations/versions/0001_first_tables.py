"""The first tables."""

from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, DateTime, ForeignKey, Integer, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table("studio_counter", _key("kind"), *_required(Integer, "last"))
    op.create_table("studio_application", _key("name"))
    op.create_table(
        "studio_version",
        _key("application", "studio_application.name"),
        _key("name"),
        *_required(Text, "settings"),
    )
    op.create_table("studio_model", _key("name"), *_required(Text, "settings"))
    op.create_table(
        "studio_set",
        *_work(),
        *_required(Text, "name", "policy", "tools", "rules", "remarks", "digest", "usage"),
        *_optional(Text, "generator", "revises", "progress"),
    )
    op.create_table(
        "studio_scenario",
        _key("set_id", "studio_set.id"),
        _key("id"),
        *_required(Integer, "position"),
        *_required(Text, "body"),
    )
    op.create_table(
        "studio_flag",
        _key("set_id", "studio_set.id"),
        _key("scenario_id"),
        *_required(Text, "flagged_by", "note"),
    )
    op.create_table(
        "studio_run",
        *_work(),
        Column("set_id", Text, ForeignKey("studio_set.id")),
        Column("fingerprint", Text, unique=True),
        *_required(Text, "set_digest", "agent"),
        *_optional(Text, "simulated_user", "judge", "replays"),
        *_required(Integer, "replicates", "inherited_agent_errors"),
        *_required(Boolean, "queued"),
    )
    op.create_table(
        "studio_conversation",
        *_conversation_key(),
        *_required(Integer, "position", "attempt"),
        *_optional(Text, "error_source"),
        *_required(Text, "status", "outcome", "messages"),
    )
    op.create_index("studio_conversation_status", "studio_conversation", ["run_id", "status", "error_source"])
    op.create_table(
        "studio_attempt",
        *_conversation_key(),
        Column("attempt", Integer, primary_key=True),
        *_optional(Text, "error_source"),
        *_required(Text, "body"),
    )
    op.create_table("studio_answer", _key("scope"), _key("request"), *_required(Text, "completion"))
    op.create_table(
        "studio_draw",
        _key("id"),
        Column("set_id", Text, ForeignKey("studio_set.id"), nullable=False),
        *_required(Text, "conversations"),
        *_required(Integer, "looks"),
    )
    op.create_table(
        "studio_label",
        _key("draw_id", "studio_draw.id"),
        *_conversation_key(),
        _key("labeller"),
        *_required(Boolean, "answer"),
        *_required(Text, "note"),
    )


def _key(name: str, *references: str) -> Column[str]:
    return Column(name, Text, *map(ForeignKey, references), primary_key=True)


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


def _work() -> list[Column[Any]]:
    return [
        _key("id"),
        Column("application", Text, ForeignKey("studio_application.name"), nullable=False),
        *_required(DateTime, "created_at"),
        *_required(Text, "status", "request"),
        *_optional(Text, "cause"),
        *_optional(DateTime, "launched_at"),
        *_required(Boolean, "cancelled"),
    ]


def _conversation_key() -> list[Column[Any]]:
    return [
        _key("run_id", "studio_run.id"),
        _key("scenario_id"),
        Column("replicate", Integer, primary_key=True),
    ]
