"""Narrow tokens, for an engine and for a reviewer."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import INSTANT, KEY, optional, required, stamp

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    check = op.f("ledger_tokens_scope_check")
    # SQLite rebuilds the table, and printed SQL has no database to ask what is in it.
    before = sa.Table(
        "ledger_tokens",
        sa.MetaData(),
        required("digest", KEY),
        required("name", KEY),
        required("scope", sa.Text),
        optional("revoked_at", INSTANT),
        *stamp(),
        sa.PrimaryKeyConstraint("digest", name="ledger_tokens_pkey"),
        sa.CheckConstraint("scope IN ('read', 'write')", name=check),
    )
    with op.batch_alter_table("ledger_tokens", copy_from=before) as tokens:
        tokens.drop_constraint(check, type_="check")
        tokens.create_check_constraint(check, "scope IN ('read', 'write', 'engine', 'review')")
