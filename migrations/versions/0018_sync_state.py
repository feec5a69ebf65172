"""What a sync needs to check its cursors, to keep the spelling of its ids, and to speak of erasures."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import optional

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("ledger_syncs", optional("scales", sa.Text))
    op.add_column("ledger_syncs", optional("erased", sa.Integer))
    op.add_column("ledger_synced_rows", optional("checksum", sa.BigInteger))
