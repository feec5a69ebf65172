"""A watch for each of a certificate's limits, which stays quick at any age."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import (
    INSTANT,
    KEY,
    create_partial_index,
    create_table,
    on_postgresql,
    optional,
    required,
)

revision = "0016"
down_revision = "0015"

_WATCH = """INSERT INTO ledger_gate_watched (id, policy, certificate, acted, ruled_at, noticed_at, changes)
    SELECT id, policy, certificate, outcome = 'act', recorded_at, {}, 1 FROM ledger_gate_rulings
    WHERE audited AND (outcome = 'act' OR audit = 'watched') AND certificate IS NOT NULL"""
_NOTICE = f"""{_WATCH.format("NEW.recorded_at")} AND id = NEW.id
    ON CONFLICT (id) DO UPDATE SET changes = ledger_gate_watched.changes + 1, noticed_at = excluded.noticed_at"""
_OF_A_RULING = "substr(NEW.id, 1, 7) = 'ruling-'"
# A hold that the watch counts now waits among the audits.
_ENQUEUE = """INSERT INTO ledger_waiting_pairs (id, revision, lane)
    SELECT NEW.id, NEW.revision, coalesce((
        SELECT CASE WHEN outcome = 'act' OR audit = 'watched' THEN 1 ELSE 0 END
        FROM ledger_gate_rulings WHERE id = NEW.id
    ), 2) WHERE NOT EXISTS (
        SELECT 1 FROM ledger_retractions WHERE kind = 'pairs' AND id = NEW.id AND revision = NEW.revision
    )"""
_UNJUDGED = "coalesce(NEW.human_judgment, '') = '' AND NEW.resolution IS NULL AND NOT NEW.auto_accepted"


def upgrade() -> None:
    op.add_column("ledger_gate_rulings", optional("segment", KEY))
    op.add_column("ledger_gate_rulings", optional("audit", sa.Text))
    create_table(
        "ledger_gate_tried",
        required("attempts", sa.Integer),
        required("part", sa.Integer),
        required("hashes", sa.Text),
        key=["attempts", "part"],
    )
    # Both are bookkeeping, which the next ruling works out again from the labels.
    op.drop_table("ledger_gate_watched")
    op.drop_table("ledger_gate_tallies")
    _create_watch()
    op.execute(_WATCH.format("recorded_at"))
    notices = {f"{table}_notice": table for table in ("ledger_pairs", "ledger_retractions")}
    _replace("ledger_gate_notice", notices, _NOTICE, when=_OF_A_RULING)
    _replace("ledger_pairs_enqueue", {"ledger_pairs_enqueue": "ledger_pairs"}, _ENQUEUE, when=_UNJUDGED)


def _create_watch() -> None:
    create_table(
        "ledger_gate_watched",
        required("id", KEY),
        required("policy", KEY),
        required("certificate", sa.Integer),
        required("acted", sa.Boolean),
        required("ruled_at", INSTANT),
        required("noticed_at", INSTANT),
        required("changes", sa.Integer),
        optional("waits", sa.Boolean),
        key=["id"],
    )
    for name, columns, where in (
        ("unread", ["policy", "noticed_at"], "changes > 0"),
        ("waiting", ["policy", "certificate", "acted", "ruled_at"], "waits"),
    ):
        create_partial_index(f"ledger_gate_watched_{name}", "ledger_gate_watched", columns, where=where)
    if on_postgresql():
        # Every ruling passes what has been read since the last vacuum, which must not wait for a share of the table.
        op.execute(
            "ALTER TABLE ledger_gate_watched SET (autovacuum_vacuum_scale_factor = 0, "
            "autovacuum_vacuum_threshold = 2000, vacuum_index_cleanup = on)"
        )
    for table, column in (
        ("ledger_gate_verdicts", required("correct", sa.Boolean)),
        ("ledger_gate_tallies", required("bets", sa.Text)),
    ):
        place = [
            required("policy", KEY),
            required("certificate", sa.Integer),
            required("limit_number", sa.Integer),
            required("counts_at", INSTANT),
            required("id", KEY),
        ]
        create_table(table, *place, column, key=[each.name for each in place])
    op.create_index("ledger_gate_verdicts_by_id", "ledger_gate_verdicts", ["id"])
    create_table(
        "ledger_gate_readings",
        required("policy", KEY),
        required("number", sa.BigInteger),
        required("read_at", INSTANT),
        optional("writer", sa.BigInteger),
        required("turns", sa.Integer),
        required("findings", sa.Text),
        key=["policy", "number"],
    )


def _replace(function: str, triggers: dict[str, str], statement: str, *, when: str) -> None:
    if on_postgresql():
        # A session keeps its plan, and one made while a table was small would scan it once it is large.
        op.execute(
            f"CREATE OR REPLACE FUNCTION {function}() RETURNS trigger LANGUAGE plpgsql "
            f"SET search_path FROM CURRENT SET enable_seqscan = off AS $$ BEGIN {statement}; RETURN NULL; END $$"
        )
        return
    for name, table in triggers.items():
        op.execute(f"DROP TRIGGER {name}")
        op.execute(
            f"CREATE TRIGGER {name} AFTER INSERT ON {table} FOR EACH ROW WHEN ({when}) BEGIN {statement}; END"
        )
