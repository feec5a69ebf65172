"""Threshold policies, and certificates that name what they were earned on."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import optional

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("ledger_gate_rulings", optional("review_chance", sa.Double))
    op.add_column("ledger_gate_rulings", optional("metadata", sa.Text))
