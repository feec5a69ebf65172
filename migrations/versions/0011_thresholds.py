"""Threshold policies, and certificates that name what they were earned on."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import (
    INSTANT,
    KEY,
    create_partial_index,
    create_table,
    on_postgresql,
    optional,
    protect_facts,
    required,
    stamp,
)

revision = "0011"
down_revision = "0010"

_WATCH = """INSERT INTO ledger_gate_watched (id, policy, certificate, ruled_at, changes)
    SELECT id, policy, certificate, recorded_at, 1 FROM ledger_gate_rulings
    WHERE audited AND outcome = 'act' AND certificate IS NOT NULL"""
_NOTICE = f"{_WATCH} AND id = NEW.id ON CONFLICT (id) DO UPDATE SET changes = ledger_gate_watched.changes + 1"
_OF_A_RULING = "substr(NEW.id, 1, 7) = 'ruling-'"  # spares an import of other pairs the look-up


def upgrade() -> None:
    op.add_column("ledger_gate_rulings", optional("review_chance", sa.Double))
    op.add_column("ledger_gate_rulings", optional("metadata", sa.Text))
    op.add_column("ledger_gate_policies", optional("terms", sa.Text))
    op.add_column("ledger_gate_settings", optional("certificates", sa.Text))
    create_table(
        "ledger_gate_attempts",
        required("digest", KEY),
        required("policy", KEY),
        required("attempt", sa.Integer),
        *stamp(),
        key=["digest"],
    )
    protect_facts("ledger_gate_attempts")
    create_table(
        "ledger_gate_tried_cases", required("hash", KEY), required("attempts", sa.Integer), key=["hash"]
    )
    _create_watch()


def _create_watch() -> None:
    create_table(
        "ledger_gate_watched",
        required("id", KEY),
        required("policy", KEY),
        required("certificate", sa.Integer),
        required("ruled_at", INSTANT),
        required("changes", sa.Integer),
        optional("counted", sa.Boolean),
        key=["id"],
    )
    create_partial_index(
        "ledger_gate_watched_unread", "ledger_gate_watched", ["policy", "ruled_at"], where="changes > 0"
    )
    create_table(
        "ledger_gate_tallies",
        required("policy", KEY),
        required("certificate", sa.Integer),
        required("right_acts", sa.BigInteger),
        required("wrong_acts", sa.BigInteger),
        key=["policy", "certificate"],
    )
    op.execute(_WATCH)
    action = f"BEGIN {_NOTICE}; END"
    if on_postgresql():
        # A session keeps its plan, and one made while a table was small would scan it once it is large.
        op.execute(
            "CREATE FUNCTION ledger_gate_notice() RETURNS trigger LANGUAGE plpgsql "
            f"SET search_path FROM CURRENT SET enable_seqscan = off AS $$ BEGIN {_NOTICE}; RETURN NULL; END $$"
        )
        action = "EXECUTE FUNCTION ledger_gate_notice()"
    for table in ("ledger_pairs", "ledger_retractions"):
        op.execute(
            f"CREATE TRIGGER {table}_notice AFTER INSERT ON {table} FOR EACH ROW WHEN ({_OF_A_RULING}) {action}"
        )
