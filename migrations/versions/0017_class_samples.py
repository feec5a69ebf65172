"""Samples that draw equally from each of the engine's words, or from the cases on which two sources differ."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import KEY, create_table, optional, protect_facts, required

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("ledger_samples", optional("drawn_by", sa.Text))
    op.add_column("ledger_samples", optional("words", sa.Text))
    for table, key in (
        ("ledger_sample_frames", ["pair_id", "sample"]),
        ("ledger_sample_redraws", ["pair_id"]),
    ):
        create_table(table, required("pair_id", KEY), required("sample", sa.Integer), key=key)
        protect_facts(table)
