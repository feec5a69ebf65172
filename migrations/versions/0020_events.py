"""Webhooks choose their events, the outbox holds any message, and a trouble is remembered while it lasts."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import INSTANT, KEY, create_table, optional, required

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.add_column(
        "ledger_webhooks", sa.Column("events", sa.Text, nullable=False, server_default="verdict.changed")
    )
    op.alter_column("ledger_outbox", "decision_id", new_column_name="item_id")
    op.add_column("ledger_outbox", optional("message", sa.Text))
    op.add_column("ledger_outbox", optional("report", sa.Text))
    create_table(
        "ledger_troubles",
        required("type", KEY),
        required("name", KEY),
        required("summary", sa.Text),
        required("since", INSTANT),
        key=["type", "name"],
    )
