"""A set's playbook, strength and origin, a run's tags and spending, earlier labels, held cards and drafts."""

from alembic import op
from sqlalchemy import Boolean, Column, DateTime, ForeignKey, Integer, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for name in ("playbook", "strength", "origin"):
        op.add_column("studio_set", Column(name, Text))
    for name in ("provenance", "audit", "spent"):
        op.add_column("studio_run", Column(name, Text))
    op.create_table(
        "studio_earlier_label",
        Column("draw_id", Text, ForeignKey("studio_draw.id"), primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("conversation", Text, nullable=False),
        Column("labeller", Text, nullable=False),
        Column("answer", Boolean, nullable=False),
        Column("note", Text, nullable=False),
    )
    op.create_table(
        "studio_hold",
        Column("draw_id", Text, ForeignKey("studio_draw.id"), primary_key=True),
        Column("labeller", Text, primary_key=True),
        Column("conversation", Text, nullable=False),
        Column("until", DateTime, nullable=False),
    )
    op.create_table(
        "studio_draft",
        *(Column(name, Text, primary_key=True) for name in ("owner", "form", "field")),
        Column("value", Text),
        Column("saved_at", DateTime, nullable=False),
    )
