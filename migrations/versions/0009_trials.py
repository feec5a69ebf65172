"""Randomised trials."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import INSTANT, KEY, create_table, protect_facts, required, stamp

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    create_table(
        "ledger_trials",
        required("name", KEY),
        required("check_key", KEY),
        required("withhold", sa.Double),
        required("follow_up_days", sa.Integer),
        required("salt", sa.Text),
        *stamp(),
        key=["name"],
        checks={"terms": "withhold > 0 AND withhold < 1 AND follow_up_days >= 1"},
    )
    create_table(
        "ledger_trial_stops",
        required("trial", KEY),
        *stamp(),
        _its_trial("ledger_trial_stops"),
        key=["trial"],
    )
    create_table(
        "ledger_trial_assignments",
        required("trial", KEY),
        required("subject_id", KEY),
        required("withheld", sa.Boolean),
        required("assigned_at", INSTANT),
        *stamp(),
        _its_trial("ledger_trial_assignments"),
        key=["trial", "subject_id"],
    )
    op.create_index("ledger_trial_assignments_by_subject", "ledger_trial_assignments", ["subject_id"])
    op.create_index("ledger_recommendations_by_subject", "ledger_recommendations", ["subject_id"])
    for table in ("ledger_trials", "ledger_trial_stops", "ledger_trial_assignments"):
        protect_facts(table)


def _its_trial(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["trial"], ["ledger_trials.name"], name=f"{table}_trial_fkey")
