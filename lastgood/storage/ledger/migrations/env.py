"""Alembic's entry point. The caller holds the transaction, so a crash leaves the old schema whole."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
