"""A saved answer says whether it is in doubt, in the views too."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import on_postgresql

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    for view, table in (("answer_history", "answers"), ("current_answers", "answer_heads")):
        column = sa.Column("in_doubt", sa.Boolean, nullable=False, server_default=sa.false())
        op.add_column(f"ledger_{table}", column)
        # Replacing a view keeps its grants, and the views that people built on it. SQLite cannot, and has no need.
        if not on_postgresql():
            op.execute(f"DROP VIEW ledger_{view}")
        op.execute(f"""
            CREATE {"OR REPLACE " * on_postgresql()}VIEW ledger_{view} AS
            SELECT nullif(check_key, '') AS check_key, number, counted_at, changed_at, finding, previous_finding,
                action, known_from, measure, unit, effect, effect_low, effect_high, net, net_low, net_high,
                currency, summary, in_doubt
            FROM ledger_{table}
        """)
    op.execute("DELETE FROM ledger_last_count")  # so that the next refresh finds the doubts
