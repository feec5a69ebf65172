"""Review events, the pairs that wait, and indexes for the console's reads."""

import sqlalchemy as sa
from alembic import op

from advice_ledger.store.ddl import (
    KEY,
    create_partial_index,
    create_table,
    on_postgresql,
    optional,
    protect_facts,
    required,
    stamp,
)

revision = "0003"
down_revision = "0002"

_UNJUDGED = "coalesce({0}.human_judgment, '') = '' AND {0}.resolution IS NULL AND NOT {0}.auto_accepted"
_ENQUEUE = """INSERT INTO ledger_waiting_pairs (id, revision, lane)
    SELECT {0}.id, {0}.revision, coalesce(
        (SELECT CASE outcome WHEN 'hold' THEN 0 ELSE 1 END FROM ledger_gate_rulings WHERE id = {0}.id), 2
    ) {1} WHERE NOT EXISTS (
        SELECT 1 FROM ledger_retractions WHERE kind = 'pairs' AND id = {0}.id AND revision = {0}.revision
    )"""
_DEQUEUE = "DELETE FROM ledger_waiting_pairs WHERE id = NEW.id AND revision = NEW.revision"


def upgrade() -> None:
    _create_reviews()
    _create_waiting_pairs()
    for table in ("recommendations", "decisions", "retractions", "snapshots"):
        op.create_index(f"ledger_{table}_by_recorded_at", f"ledger_{table}", ["recorded_at"])
    create_partial_index(
        "ledger_pairs_unjudged_by_recorded_at",
        "ledger_pairs",
        ["recorded_at"],
        where="coalesce(human_judgment, '') = '' AND resolution IS NULL AND NOT auto_accepted",
    )
    _index_findings()


def _index_findings() -> None:
    rise = (
        "(CAST(result_bad AS DOUBLE PRECISION) * baseline_observations"
        " - CAST(baseline_bad AS DOUBLE PRECISION) * result_observations)"
    )
    total, bad = "(baseline_observations + result_observations)", "(baseline_bad + result_bad)"
    for finding, direction in (("improved", "<"), ("worsened", ">")):
        create_partial_index(
            f"ledger_snapshots_maybe_{finding}",
            "ledger_snapshots",
            ["decision_id"],
            where=f"CASE WHEN {rise} {direction} 0 AND {rise} * {rise} * {total} > CAST(4.38 AS DOUBLE PRECISION)"
            f" * baseline_observations * result_observations * {bad} * ({total} - {bad}) THEN 1 END = 1",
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


def _create_waiting_pairs() -> None:
    create_table(
        "ledger_waiting_pairs",
        required("id", KEY),
        required("revision", sa.Integer),
        required("lane", sa.Integer),
        key=["id", "revision"],
    )
    op.create_index("ledger_waiting_pairs_in_order", "ledger_waiting_pairs", ["lane", "id"])
    op.execute(f"{_ENQUEUE.format('pair', 'FROM ledger_pairs AS pair')} AND {_UNJUDGED.format('pair')}")
    _after_insert("ledger_pairs", "enqueue", _ENQUEUE.format("NEW", ""), when=_UNJUDGED.format("NEW"))
    _after_insert("ledger_retractions", "dequeue", _DEQUEUE, when="NEW.kind = 'pairs'")


def _after_insert(table: str, verb: str, statement: str, *, when: str) -> None:
    name, action = f"{table}_{verb}", f"BEGIN {statement}; END"
    if on_postgresql():
        # A session keeps its plan, and one made while a table was small would scan it once it is large.
        op.execute(
            f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql "
            f"SET search_path FROM CURRENT SET enable_seqscan = off AS $$ BEGIN {statement}; RETURN NULL; END $$"
        )
        action = f"EXECUTE FUNCTION {name}()"
    op.execute(f"CREATE TRIGGER {name} AFTER INSERT ON {table} FOR EACH ROW WHEN ({when}) {action}")
