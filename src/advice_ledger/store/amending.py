"""Retracting and correcting records, under the same locks as adding them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection

from advice_ledger.errors import BusyError, ConflictError
from advice_ledger.records import Kind
from advice_ledger.store import advice, revisions, series
from advice_ledger.store.adding import FILLED_IN, conflict, fills_in, refuse_orphan
from advice_ledger.store.rows import RecordKey, Row, differences, key_of, name_of
from advice_ledger.store.sql import take_lock
from advice_ledger.store.tables.base import Stamp
from advice_ledger.text import listed, plural, show

# What a record is about. Its grades, and an erasure, rely on every revision being about the same thing.
_FIXED_FIELD = {Kind.RECOMMENDATIONS: "subject_id", Kind.DECISIONS: "recommendation_id"}


def retract(connection: Connection, kind: Kind, key: RecordKey, reason: str, stamp: Stamp) -> bool:
    """Stop a record from counting. Return `False` if it was retracted already."""
    latest = lock_latest(connection, kind, key)
    if latest["reason"] is not None:
        return False
    if kind is Kind.RECOMMENDATIONS:
        _refuse_if_decided(connection, key[0])
    with _bookkeeping(connection, kind, latest) as added_columns:
        if not revisions.insert_retraction(connection, kind, {**latest, **added_columns}, reason, stamp):
            raise _overtaken(kind, key)
    return True


def correct(connection: Connection, kind: Kind, row: Row, reason: str, stamp: Stamp) -> bool:
    """Replace a record, or reinstate a retracted one. Return `False` if it stands as given already."""
    latest = lock_latest(connection, kind, key_of(kind, row))
    return correct_locked(connection, kind, latest, row, reason, stamp)


def correct_locked(
    connection: Connection, kind: Kind, latest: Row, row: Row, reason: str, stamp: Stamp
) -> bool:
    """Like `correct`, given what `lock_latest` returned."""
    key = key_of(kind, row)
    changed, stands = differences(kind, latest, row), latest["reason"] is None
    if stands and not changed:
        return False
    if (fixed := _FIXED_FIELD.get(kind)) in changed:
        raise ConflictError(
            f"a correction cannot change the {fixed} of {name_of(kind, key)}; retract it and add one with a new id"
        )
    with _bookkeeping(connection, kind, latest) as added_columns:
        old, new = {**latest, **added_columns}, {**row, **added_columns}
        if not revisions.replace(connection, kind, old, new, reason, stamp):
            raise _overtaken(kind, key)
    return True


def fill_in(connection: Connection, key: RecordKey, fields: Row, stamp: Stamp) -> bool:
    """Supply what a pair now lacks, even if an earlier revision had it. Return `False` if it lacks none."""
    latest = lock_latest(connection, Kind.PAIRS, key)
    if latest["reason"] is not None:
        raise ConflictError(f"{name_of(Kind.PAIRS, key)} was retracted")
    row = {**latest, **fields}
    if not fills_in(latest, row):
        raise conflict(Kind.PAIRS, latest, row)
    return correct_locked(connection, Kind.PAIRS, latest, row, FILLED_IN, stamp)


def lock_latest(connection: Connection, kind: Kind, key: RecordKey) -> Row:
    """Keep other writers from amending a record, and return its latest revision."""
    found = revisions.require_rows(connection, kind, key)[-1]
    if kind is Kind.PAIRS:
        take_lock(connection, f"pair:{key[0]}")
    elif kind is Kind.OBSERVATIONS:
        series.lock_series(connection, (key[0], key[1]))
    else:
        advice.lock_recommendations(connection, [_recommendation_id(kind, found)])
    return revisions.require_rows(connection, kind, key)[-1]


@contextmanager
def _bookkeeping(connection: Connection, kind: Kind, latest: Row) -> Iterator[dict[str, Any]]:
    """Yield the columns that the store adds to this kind's rows, and afterwards refresh its heads."""
    if kind is Kind.OBSERVATIONS:
        (version,) = series.raise_versions(connection, [(latest["subject_id"], latest["check_key"])]).values()
        yield {"version": version}
    elif kind is Kind.PAIRS:
        yield {}
    else:
        recommendation_id = _recommendation_id(kind, latest)
        head = advice.lock_recommendations(connection, [recommendation_id])[recommendation_id]
        if kind is Kind.DECISIONS and head.state == "retracted":
            raise refuse_orphan(connection, latest, head)
        yield {"recommendation_revision": head.revision}
        advice.refresh_heads(connection, [recommendation_id])


def _recommendation_id(kind: Kind, row: Row) -> str:
    return str(row["id" if kind is Kind.RECOMMENDATIONS else "recommendation_id"])


def _overtaken(kind: Kind, key: RecordKey) -> BusyError:
    # Batches fill in pairs without the lock, which they could not take for a million.
    return BusyError(f"another writer has just revised {name_of(kind, key)}; try again")


def _refuse_if_decided(connection: Connection, recommendation_id: str) -> None:
    decided = revisions.load_standing(connection, Kind.DECISIONS, recommendation_id=recommendation_id)
    if decided:
        raise ConflictError(
            f"recommendation {show(recommendation_id)} has {plural(len(decided), 'live decision')}; "
            f"first retract {listed(show(decision.id) for decision in decided[:5])}"
        )
