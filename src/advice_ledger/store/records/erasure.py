"""Erasing a subject: the one way in which facts leave the ledger."""

import json
import uuid
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Table, delete, exists, select

from advice_ledger.errors import NotFoundError
from advice_ledger.records import Kind
from advice_ledger.store.answers import forget_count
from advice_ledger.store.db.dialects import lock_tables, on_postgresql
from advice_ledger.store.db.statistics import analyse
from advice_ledger.store.gate.segments import rename_segment
from advice_ledger.store.gate.watch import keep_out_readers, unwatch
from advice_ledger.store.reviews import ItemKind
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.tables.gate import entities, rulings
from advice_ledger.store.tables.grades import heads, snapshots
from advice_ledger.store.tables.records import (
    RECORD_TABLES,
    decisions,
    erasure_permits,
    erasures,
    observation_retractions,
    observations,
    pairs,
    recommendation_heads,
    recommendations,
    retractions,
    series,
)
from advice_ledger.store.tables.reviews import leases, reviews, waiting_pairs
from advice_ledger.store.tables.samples import draws, frames, pool, redraws
from advice_ledger.store.tables.trials import assignments
from advice_ledger.store.webhooks import erase_orphaned_deliveries
from advice_ledger.stored.records import Erasure as Erasure
from advice_ledger.text import show
from advice_ledger.values import canonical_json

_MANY_READINGS = 2000


def erase_subject(connection: Connection, subject_id: str, reason: str, stamp: Stamp) -> Erasure:
    _shut_out_writers(connection)
    erasure_id = uuid.uuid4().hex
    connection.execute(erasure_permits.insert(), {"id": erasure_id})
    counts = _erase_advice(connection, subject_id) | _erase_readings(connection, subject_id)
    counts |= erase_entity(connection, subject_id)
    counts |= erase_orphaned_reviews(connection)
    if assigned := delete_where(connection, assignments, assignments.c.subject_id == subject_id):
        counts["assignments"] = assigned
    if renamed := rename_segment(connection, subject_id, f"erased-{erasure_id[:8]}"):
        counts["segments"] = renamed
    erase_orphaned_deliveries(connection)
    forget_count(connection)
    connection.execute(delete(erasure_permits))
    if not any(counts.values()):
        raise NotFoundError(f"the ledger holds nothing about the subject {show(subject_id)}")
    entry = {"id": erasure_id, "reason": reason, "counts": canonical_json(counts), **stamp._asdict()}
    connection.execute(erasures.insert(), entry)
    return Erasure(id=erasure_id, reason=reason, counts=counts, **stamp._asdict())


def load_erasures(connection: Connection) -> list[Erasure]:
    rows = connection.execute(select(erasures).order_by(erasures.c.recorded_at, erasures.c.id))
    return [Erasure(**row._asdict() | {"counts": json.loads(row.counts)}) for row in rows]


def _shut_out_writers(connection: Connection) -> None:
    """A grade made half-way through would count readings that are about to go."""
    lock_tables(connection, (recommendation_heads, heads, series), purpose="erase")
    if not on_postgresql(connection):
        connection.exec_driver_sql("PRAGMA secure_delete = ON").all()


def _erase_advice(connection: Connection, subject_id: str) -> dict[str, int]:
    its_recommendations = select(recommendations.c.id).where(recommendations.c.subject_id == subject_id)
    its_decisions = select(decisions.c.id).where(decisions.c.recommendation_id.in_(its_recommendations))
    delete_where(connection, heads, heads.c.subject_id == subject_id)
    delete_where(connection, recommendation_heads, recommendation_heads.c.id.in_(its_recommendations))
    return {
        "snapshots": delete_where(connection, snapshots, snapshots.c.decision_id.in_(its_decisions)),
        "decisions": delete_records(connection, Kind.DECISIONS, its_decisions),
        "recommendations": delete_records(connection, Kind.RECOMMENDATIONS, its_recommendations),
    }


def _erase_readings(connection: Connection, subject_id: str) -> dict[str, int]:
    # A foreign key is checked for each reading, and with old statistics each check can read the whole series.
    its_readings = select(observations.c.id).where(observations.c.subject_id == subject_id)
    if connection.scalar(its_readings.offset(_MANY_READINGS).limit(1)) is not None:
        analyse(connection, observations)
    for table in (observation_retractions, series):
        delete_where(connection, table, table.c.subject_id == subject_id)
    return {"observations": delete_where(connection, observations, observations.c.subject_id == subject_id)}


def erase_entity(connection: Connection, entity_id: str) -> dict[str, int]:
    """Delete what the gate holds about an entity, under an erasure permit. Return the counts by name."""
    about_it = rulings.c.entity_id == entity_id
    keep_out_readers(connection, about_it)
    # Or a ruling that is under way would outlive it.
    lock_tables(connection, [entities, rulings], purpose="erase")
    unwatch(connection, about_it)
    delete_where(connection, entities, entities.c.entity_id == entity_id)
    return {
        "pairs": delete_records(connection, Kind.PAIRS, select(rulings.c.id).where(about_it)),
        "rulings": delete_where(connection, rulings, about_it),
    }


def delete_where(connection: Connection, table: Table, *conditions: ColumnElement[bool]) -> int:
    return connection.execute(delete(table).where(*conditions)).rowcount


def delete_records(connection: Connection, kind: Kind, ids: Select[Any]) -> int:
    """Delete every revision and retraction of some recommendations, decisions or pairs."""
    table = RECORD_TABLES[kind]
    delete_where(connection, retractions, retractions.c.kind == kind.value, retractions.c.id.in_(ids))
    return delete_where(connection, table, table.c.id.in_(ids.correlate(None)))


def erase_orphaned_reviews(connection: Connection) -> dict[str, int]:
    """Delete the events and queue entries of items that an erasure has just removed, under its permit."""
    delete_where(connection, waiting_pairs, ~exists().where(pairs.c.id == waiting_pairs.c.id))
    for table in (pool, draws, frames, redraws):
        delete_where(connection, table, ~exists().where(pairs.c.id == table.c.pair_id))
    erased = 0
    for kind in ItemKind:
        its_item = exists().where(RECORD_TABLES[kind.records].c.id == reviews.c.item_id)
        erased += delete_where(connection, reviews, reviews.c.kind == kind.value, ~its_item)
        leased = exists().where(RECORD_TABLES[kind.records].c.id == leases.c.item_id)
        delete_where(connection, leases, leases.c.kind == kind.value, ~leased)
    return {"reviews": erased}
