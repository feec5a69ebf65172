"""Adding, retracting and correcting records. An added row is new, a duplicate, a pair's next revision, or refused."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from sqlalchemy import Connection, Executable

from advice_ledger.errors import BusyError, ConflictError, LedgerError
from advice_ledger.records import Kind
from advice_ledger.results import to_plain
from advice_ledger.store.db.dialects import take_lock, upsert
from advice_ledger.store.gate.rulings import lock_entity_behind
from advice_ledger.store.records import revisions
from advice_ledger.store.records.bookkeeping import (
    RecommendationHead,
    SeriesKey,
    lock_recommendations,
    lock_series,
    open_recommendations,
    raise_versions,
    refresh_heads,
    restore_versions,
)
from advice_ledger.store.records.rows import (
    KEY_FIELDS,
    RecordKey,
    Row,
    advice_of,
    differences,
    key_of,
    name_of,
)
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.tables.records import RECORD_TABLES
from advice_ledger.text import listed, plural, show

FILLED_IN = "filled in"
FILLABLE = frozenset({"human_judgment", "later_outcome", "judged_at", "resolution"})
_Split = tuple[list[Row], list[Row]]
# What a record is about. Its grades, and an erasure, rely on every revision being about the same thing.
_FIXED_FIELD = {Kind.RECOMMENDATIONS: "subject_id", Kind.DECISIONS: "recommendation_id"}


def add_rows(connection: Connection, rows: Mapping[Kind, Sequence[Row]], stamp: Stamp) -> int:
    """Store a batch and return how many rows were new. The first that is refused raises."""
    added = 0
    for kind in Kind:
        if kind in rows:
            inserted, others = _ADDERS[kind](connection, kind, rows[kind], stamp)
            added += len(inserted) + _settle(connection, kind, others, stamp)
    return added


def _settle(connection: Connection, kind: Kind, rows: Sequence[Row], stamp: Stamp) -> int:
    """Take the rows that could not be inserted, and return how many filled in a pair. The others are duplicates."""
    counts = Counter(key_of(kind, row) for row in rows)
    stored, filled = revisions.load_rows(connection, kind, counts), 0
    for row in rows:
        if (key := key_of(kind, row)) not in stored:
            raise not_insertable(connection, kind, row)
        while all(differences(kind, revision, row) for revision in stored[key]):
            latest = stored[key][-1]
            if kind is not Kind.PAIRS or latest["reason"] is not None or not fills_in(latest, row):
                raise conflict(kind, latest, row)
            filled += (came_first := revisions.replace(connection, kind, latest, row, FILLED_IN, stamp))
            if came_first and counts[key] == 1:
                break
            stored |= revisions.load_rows(connection, kind, [key])
    return filled


def refuse_orphan(
    connection: Connection, decision: Row, recommendation: RecommendationHead | None
) -> LedgerError:
    """Say why a decision cannot rest on its recommendation."""
    name, recommendation_id = name_of(Kind.DECISIONS, [decision["id"]]), decision["recommendation_id"]
    if recommendation is not None and recommendation.state == "retracted":
        return ConflictError(f"{name} is about recommendation {show(recommendation_id)}, which was retracted")
    error = revisions.not_found(connection, Kind.RECOMMENDATIONS, (recommendation_id,))
    return type(error)(f"{name} is about an unknown recommendation: {error}")


def fills_in(stored: Row, sent: Row) -> bool:
    """Whether `sent` only supplies what a pair was missing."""
    return all(
        name in FILLABLE and not stored[name] and sent[name] for name in differences(Kind.PAIRS, stored, sent)
    )


def not_insertable(connection: Connection, kind: Kind, row: Row) -> LedgerError:
    if kind is not Kind.DECISIONS:
        return BusyError(f"{name_of(kind, key_of(kind, row))} was being erased; try again")
    recommendation_id = row["recommendation_id"]
    head = lock_recommendations(connection, [recommendation_id]).get(recommendation_id)
    return refuse_orphan(connection, row, head)


def conflict(kind: Kind, stored: Row, sent: Row) -> ConflictError:
    field = differences(kind, stored, sent)[0]
    was, now = ("empty" if row[field] is None else show(to_plain(row[field])) for row in (stored, sent))
    return ConflictError(
        f"{name_of(kind, key_of(kind, sent))} conflicts with another of that id: its {field} is {was}, not {now}; "
        "use a new id, `correct` the record, or import with --update"
    )


def _insert_new(connection: Connection, kind: Kind, rows: Sequence[Row], stamp: Stamp) -> _Split:
    """Insert the rows whose ids are free. Return them, and the others."""
    firsts: dict[RecordKey, Row] = {}
    for row in rows:
        firsts.setdefault(key_of(kind, row), row)
    new: set[RecordKey] = set()
    if firsts:
        # In key order, or two batches could each wait for an id that the other has inserted.
        values = [{**firsts[key], "revision": 1, **stamp._asdict()} for key in sorted(firsts)]
        new = {tuple(key) for key in connection.execute(_inserting(connection.dialect.name, kind), values)}
    others = [row for row in rows if (key := key_of(kind, row)) not in new or row is not firsts[key]]
    return [firsts[key] for key in sorted(new)], others


def _add_recommendations(connection: Connection, kind: Kind, rows: Sequence[Row], stamp: Stamp) -> _Split:
    inserted, others = _insert_new(connection, kind, rows, stamp)
    open_recommendations(connection, (row["id"] for row in inserted))
    return inserted, others


def _add_decisions(connection: Connection, kind: Kind, rows: Sequence[Row], stamp: Stamp) -> _Split:
    locked = lock_recommendations(connection, (row["recommendation_id"] for row in rows))
    insertable: list[Row] = []
    orphans: list[Row] = []
    for row in rows:
        head = locked.get(row["recommendation_id"])
        if head is not None and head.state != "retracted":
            insertable.append({**row, "recommendation_revision": head.revision})
        else:
            orphans.append(row)
    inserted, others = _insert_new(connection, kind, insertable, stamp)
    refresh_heads(connection, (row["recommendation_id"] for row in inserted))
    return inserted, others + orphans


def _add_observations(connection: Connection, kind: Kind, rows: Sequence[Row], stamp: Stamp) -> _Split:
    versions = raise_versions(connection, {_series_of(row) for row in rows})
    versioned = [{**row, "version": versions[_series_of(row)]} for row in rows]
    inserted, others = _insert_new(connection, kind, versioned, stamp)
    restore_versions(connection, versions.keys() - {_series_of(row) for row in inserted})
    return inserted, others


def _series_of(row: Row) -> SeriesKey:
    return row["subject_id"], row["check_key"]


_ADDERS = {
    Kind.RECOMMENDATIONS: _add_recommendations,
    Kind.DECISIONS: _add_decisions,
    Kind.OBSERVATIONS: _add_observations,
    Kind.PAIRS: _insert_new,
}


@cache
def _inserting(dialect: str, kind: Kind) -> Executable:
    table = RECORD_TABLES[kind]
    key = (table.c[name] for name in KEY_FIELDS[kind])
    return upsert(dialect, table).on_conflict_do_nothing().returning(*key)


def retract_record(connection: Connection, kind: Kind, key: RecordKey, reason: str, stamp: Stamp) -> bool:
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


def correct_record(connection: Connection, kind: Kind, row: Row, reason: str, stamp: Stamp) -> bool:
    """Replace a record, or reinstate a retracted one. Return `False` if it stands as given already."""
    return _correct(connection, kind, lock_latest(connection, kind, key_of(kind, row)), row, reason, stamp)


def _correct(connection: Connection, kind: Kind, latest: Row, row: Row, reason: str, stamp: Stamp) -> bool:
    key = key_of(kind, row)
    changed, stands = differences(kind, latest, row), latest["reason"] is None
    if stands and not changed:
        return False
    if error := fixed_field_changed(kind, latest, row):
        raise error
    with _bookkeeping(connection, kind, latest) as added_columns:
        old, new = {**latest, **added_columns}, {**row, **added_columns}
        if not revisions.replace(connection, kind, old, new, reason, stamp):
            raise _overtaken(kind, key)
    return True


def fixed_field_changed(kind: Kind, latest: Row, row: Row) -> ConflictError | None:
    if (fixed := _FIXED_FIELD.get(kind)) is None or latest[fixed] == row[fixed]:
        return None
    name = name_of(kind, key_of(kind, row))
    return ConflictError(
        f"a correction cannot change the {fixed} of {name}; retract it and add one with a new id"
    )


def fill_in_pair(connection: Connection, key: RecordKey, fields: Row, stamp: Stamp) -> bool:
    """Supply what a pair now lacks, even if an earlier revision had it. Return `False` if it lacks none."""
    latest = lock_latest(connection, Kind.PAIRS, key)
    if latest["reason"] is not None:
        raise ConflictError(f"{name_of(Kind.PAIRS, key)} was retracted")
    row = {**latest, **fields}
    if not fills_in(latest, row):
        raise conflict(Kind.PAIRS, latest, row)
    return _correct(connection, Kind.PAIRS, latest, row, FILLED_IN, stamp)


def lock_latest(connection: Connection, kind: Kind, key: RecordKey) -> Row:
    """Keep other writers from amending a record, and return its latest revision."""
    found = revisions.require_rows(connection, kind, key)[-1]
    if kind is Kind.PAIRS:
        # A ruling's pair goes by its entity's row, since a transaction can hold only some thousand named locks.
        if not lock_entity_behind(connection, key[0]):
            take_lock(connection, f"pair:{key[0]}")
    elif kind is Kind.OBSERVATIONS:
        lock_series(connection, (key[0], key[1]))
    else:
        lock_recommendations(connection, [advice_of(kind, found)])
    return revisions.require_rows(connection, kind, key)[-1]


@contextmanager
def _bookkeeping(connection: Connection, kind: Kind, latest: Row) -> Iterator[dict[str, Any]]:
    """Yield the columns that the store adds to this kind's rows, and afterwards refresh its heads."""
    if kind is Kind.OBSERVATIONS:
        (version,) = raise_versions(connection, [(latest["subject_id"], latest["check_key"])]).values()
        yield {"version": version}
    elif kind is Kind.PAIRS:
        yield {}
    else:
        recommendation_id = advice_of(kind, latest)
        head = lock_recommendations(connection, [recommendation_id])[recommendation_id]
        if kind is Kind.DECISIONS and head.state == "retracted":
            raise refuse_orphan(connection, latest, head)
        yield {"recommendation_revision": head.revision}
        refresh_heads(connection, [recommendation_id])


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
