"""A trial's planned size, and what was known of each subject when it was assigned."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import optional

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("ledger_trials", optional("planned_subjects", sa.Integer))
    op.add_column("ledger_trial_assignments", optional("metadata", sa.Text))
