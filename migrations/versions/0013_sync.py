"""What each sync has brought."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import KEY, create_table, required

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    create_table(
        "ledger_syncs",
        required("name", KEY),
        required("source", sa.Text),
        required("cursors", sa.Text),
        required("version", sa.BigInteger),
        key=["name"],
    )
    key = ["sync", "kind", "subject_id", "check_key", "id"]
    op.create_table(
        "ledger_synced_rows",
        *(required(name, KEY) for name in key),
        required("revision", sa.Integer),
        sa.PrimaryKeyConstraint(*key, name="ledger_synced_rows_pkey"),
        sqlite_with_rowid=False,
    )
