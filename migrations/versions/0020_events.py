"""Webhooks choose their events, a trouble is remembered while it lasts, and answers are saved."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import INSTANT, KEY, create_table, optional, protect_facts, required

revision = "0020"
down_revision = "0019"

_FIGURES = ("effect", "effect_low", "effect_high", "net", "net_low", "net_high")


def upgrade() -> None:
    op.add_column(
        "ledger_webhooks", sa.Column("events", sa.Text, nullable=False, server_default="verdict.changed")
    )
    op.alter_column("ledger_outbox", "decision_id", new_column_name="item_id")
    op.add_column("ledger_outbox", optional("message", sa.Text))
    op.add_column("ledger_outbox", optional("report", sa.Text))
    create_table(
        "ledger_troubles",
        required("type", KEY),
        required("name", KEY),
        required("summary", sa.Text),
        required("since", INSTANT),
        key=["type", "name"],
    )
    _save_answers()


def _save_answers() -> None:
    for table, key in (("ledger_answers", ["check_key", "number"]), ("ledger_answer_heads", ["check_key"])):
        create_table(
            table,
            required("check_key", KEY),
            required("number", sa.Integer),
            required("counted_at", INSTANT),
            required("changed_at", INSTANT),
            required("finding", sa.Text),
            optional("previous_finding", sa.Text),
            required("action", sa.Text),
            required("known_from", sa.Text),
            required("measure", sa.Text),
            optional("unit", sa.Text),
            *(optional(name, sa.Double) for name in _FIGURES),
            optional("currency", sa.Text),
            required("effect_in_words", sa.Text),
            required("net_in_words", sa.Text),
            required("summary", sa.Text),
            key=key,
        )
    protect_facts("ledger_answers")
    create_table(
        "ledger_last_count",
        required("id", KEY),
        required("inputs", sa.Text),
        required("as_of", INSTANT),
        optional("ripens_at", INSTANT),
        required("contents", sa.Text),
        key=["id"],
    )
    for view, table in (("answer_history", "answers"), ("current_answers", "answer_heads")):
        op.execute(f"""
            CREATE VIEW ledger_{view} AS
            SELECT nullif(check_key, '') AS check_key, number, counted_at, changed_at, finding, previous_finding,
                action, known_from, measure, unit, {", ".join(_FIGURES)}, currency, summary
            FROM ledger_{table}
        """)
