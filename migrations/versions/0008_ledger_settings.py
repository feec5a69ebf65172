"""Grade settings belong to the ledger, servers know of each other, and a webhook's receiver can ask for a pause."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import INSTANT, KEY, create_table, optional, protect_facts, required, stamp

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    create_table(
        "ledger_settings",
        sa.Column("version", sa.Integer, nullable=False, autoincrement=False),
        required("given", sa.Text),
        *stamp(),
        key=["version"],
    )
    protect_facts("ledger_settings")
    create_table(
        "ledger_regraders",
        required("id", KEY),
        required("policy_digest", sa.Text),
        required("live_until", INSTANT),
        key=["id"],
    )
    op.add_column("ledger_webhooks", optional("paused_until", INSTANT))
    op.add_column("ledger_webhooks", optional("disabled_at", INSTANT))
