"""Review by a team: settings, leases, known words, and the order of a case's keys."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import (
    INSTANT,
    KEY,
    create_partial_index,
    create_table,
    optional,
    required,
    stamp,
)

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    for table in ("ledger_recommendations", "ledger_pairs"):
        op.add_column(table, optional("key_order", sa.Text))
    for column, where in (
        ("engine_judgment", "length(engine_judgment) <= 100"),
        ("human_judgment", "engine_judgment <> human_judgment AND length(human_judgment) <= 100"),
    ):
        create_partial_index(f"ledger_pairs_by_{column}", "ledger_pairs", ["group", column], where=where)
    create_table(
        "ledger_review_settings",
        required("scope", KEY),
        required("name", KEY),
        optional("words", sa.Text),
        optional("blind", sa.Boolean),
        optional("second_opinions", sa.Double),
        optional("skip_with_outcome", sa.Boolean),
        *stamp(),
        key=["scope", "name"],
        checks={"scope": "scope IN ('sample', 'group', 'ledger')"},
    )
    create_table(
        "ledger_review_leases",
        required("kind", KEY),
        required("item_id", KEY),
        required("reviewer", KEY),
        required("desk", KEY),
        required("expires_at", INSTANT),
        key=["kind", "item_id"],
    )
