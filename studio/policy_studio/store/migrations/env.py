"""Alembic runs this inside the transaction that `schema.prepare` opened."""

from alembic import context

from policy_studio.store.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
