"""Review by a team: settings, leases, known words, the order of a case's keys, and two views."""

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
        ("later_outcome", "engine_judgment <> later_outcome AND length(later_outcome) <= 100"),
    ):
        create_partial_index(f"ledger_pairs_by_{column}", "ledger_pairs", ["group", column], where=where)
    op.add_column("ledger_reviews", optional("blind", sa.Boolean))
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
    _create_views()


def _create_views() -> None:
    op.execute("""
        CREATE VIEW ledger_ruling_history AS
        SELECT ruling.id, policy, policy_version, settings_version, certificate, entity_id, step, event, outcome,
            cause, proposed_action, state_before, state_after, audited, review_chance, ruling.source,
            ruling.confidence, pair.human_judgment, pair.later_outcome, ruling.recorded_at, ruling.recorded_by
        FROM ledger_gate_rulings AS ruling
        LEFT JOIN ledger_current_pairs AS pair ON pair.id = ruling.id
    """)
    op.execute("""
        CREATE VIEW ledger_review_history AS
        SELECT id, kind, item_id, action, value, note, coalesce(blind, false) AS blind, undoes,
            EXISTS (
                SELECT 1 FROM ledger_reviews AS undo
                WHERE undo.kind = review.kind AND undo.item_id = review.item_id AND undo.undoes = review.id
            ) AS undone,
            recorded_at, recorded_by
        FROM ledger_reviews AS review
    """)
