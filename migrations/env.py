"""Alembic's entry point. `advice-ledger db upgrade` runs it, inside a transaction and under a lock."""

from alembic import context

context.configure(**context.config.attributes["options"])
context.run_migrations()
