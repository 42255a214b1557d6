"""A set's playbook, strength and origin, and a run's tags."""

from alembic import op
from sqlalchemy import Column, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for name in ("playbook", "strength", "origin"):
        op.add_column("studio_set", Column(name, Text))
    op.add_column("studio_run", Column("provenance", Text))
