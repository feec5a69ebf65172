"""Random samples of pairs for review, and a change stream that hears of every pair."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import KEY, create_table, optional, protect_facts, required, stamp

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    create_table(
        "ledger_samples",
        sa.Column("number", sa.Integer, nullable=False, autoincrement=False),
        required("name", KEY),
        optional("source", KEY),
        optional("group", KEY),
        required("seed", sa.BigInteger),
        required("size", sa.Integer),
        required("drawn_from", sa.Integer),
        *stamp(),
        key=["number"],
        checks={"size": "size BETWEEN 1 AND drawn_from"},
    )
    op.create_index("ledger_samples_by_name", "ledger_samples", ["name"], unique=True)
    create_table(
        "ledger_sample_pool", required("pair_id", KEY), required("since", sa.Integer), key=["pair_id"]
    )
    create_table(
        "ledger_sample_draws",
        required("pair_id", KEY),
        required("sample", sa.Integer),
        optional("position", sa.Integer),
        key=["pair_id"],
    )
    op.create_index("ledger_sample_draws_in_order", "ledger_sample_draws", ["sample", "position"])
    for table in ("ledger_samples", "ledger_sample_pool", "ledger_sample_draws"):
        protect_facts(table)
    op.drop_index("ledger_pairs_unjudged_by_recorded_at", "ledger_pairs")
    op.create_index("ledger_pairs_by_recorded_at", "ledger_pairs", ["recorded_at"])
