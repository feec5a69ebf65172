"""Review events, and indexes on when facts were recorded."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import (
    KEY,
    create_partial_index,
    create_table,
    optional,
    protect_facts,
    required,
    stamp,
)

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _create_reviews()
    for table in ("recommendations", "decisions", "retractions", "snapshots"):
        op.create_index(f"ledger_{table}_by_recorded_at", f"ledger_{table}", ["recorded_at"])
    create_partial_index(
        "ledger_pairs_unjudged_by_recorded_at",
        "ledger_pairs",
        ["recorded_at"],
        where="coalesce(human_judgment, '') = '' AND resolution IS NULL AND NOT auto_accepted",
    )


def _create_reviews() -> None:
    create_table(
        "ledger_reviews",
        required("id", KEY),
        required("kind", KEY),
        required("item_id", KEY),
        required("revision", sa.Integer),
        required("action", sa.Text),
        optional("value", sa.Text),
        optional("note", sa.Text),
        optional("undoes", KEY),
        optional("pair_revision", sa.Integer),
        *stamp(),
        key=["id"],
        checks={
            "kind": "kind IN ('pair', 'recommendation')",
            "undo": "(action = 'undo') = (undoes IS NOT NULL)",
        },
    )
    op.create_index("ledger_reviews_by_item", "ledger_reviews", ["kind", "item_id", "revision"], unique=True)
    op.create_index("ledger_reviews_by_reviewer", "ledger_reviews", ["recorded_by", "id"])
    protect_facts("ledger_reviews")
