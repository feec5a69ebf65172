"""A record's revisions: loading them, retracting the one that stands, and adding the next."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import Connection, Executable, Table, bindparam, select

from advice_ledger.errors import NotFoundError
from advice_ledger.records import Kind
from advice_ledger.store.db.dialects import as_given, chunks, given_rows, same, upsert
from advice_ledger.store.records.rows import (
    KEY_FIELDS,
    RecordKey,
    Row,
    key_of,
    name_of,
    retraction_of,
    standing,
    to_record,
)
from advice_ledger.store.tables.base import Key, Stamp
from advice_ledger.store.tables.records import (
    RECORD_TABLES,
    observation_retractions,
    observations,
    retractions,
)
from advice_ledger.stored.records import Revision as Revision
from advice_ledger.text import suggest

_NEIGHBOURS = 200


def load_rows(connection: Connection, kind: Kind, keys: Iterable[RecordKey]) -> dict[RecordKey, list[Row]]:
    """Return every revision of these records, oldest first, each with its retraction's columns."""
    found: dict[RecordKey, list[Row]] = defaultdict(list)
    for chunk in chunks(keys):
        for row in connection.execute(_revisions_of(connection.dialect.name, kind), as_given(chunk)):
            found[key_of(kind, row._mapping)].append(row._asdict())
    return dict(found)


def require_rows(connection: Connection, kind: Kind, key: RecordKey) -> list[Row]:
    # Not `load_rows`: a long transaction would keep the plan that its join got while the table was small.
    found = connection.execute(_revisions_of(None, kind), dict(zip(KEY_FIELDS[kind], key, strict=True)))
    if not (rows := [row._asdict() for row in found]):
        raise not_found(connection, kind, key)
    return [*rows]


def load_revisions(connection: Connection, kind: Kind, key: RecordKey) -> list[Revision]:
    return [
        Revision(
            number=row["revision"],
            record=to_record(kind, row),
            **{name: row[name] for name in (*Stamp._fields, "retracted_at", "retracted_by", "reason")},
        )
        for row in require_rows(connection, kind, key)
    ]


def load_standing(
    connection: Connection, kind: Kind, as_of: datetime | None = None, **fields: str
) -> list[Any]:
    """Return the records with these field values that stand, or stood, in key order."""
    table = RECORD_TABLES[kind]
    query = select(table).filter_by(**fields).where(standing(kind, as_of=as_of)).order_by(*table.primary_key)
    return [to_record(kind, row) for row in connection.execute(query).mappings()]


def find_observation_keys(connection: Connection, *, limit: int, **fields: str) -> list[RecordKey]:
    key = [observations.c[name] for name in KEY_FIELDS[Kind.OBSERVATIONS]]
    query = select(*key).filter_by(**fields).distinct().order_by(*key).limit(limit)
    return [tuple(row) for row in connection.execute(query)]


def insert_retraction(connection: Connection, kind: Kind, row: Row, reason: str, stamp: Stamp) -> bool:
    """Retract the revision in `row`. Of two writers that try at once, the later gets `False`."""
    table: Table = observation_retractions if kind is Kind.OBSERVATIONS else retractions
    values = {**row, **not_before(stamp, row)._asdict(), "kind": kind.value, "reason": reason}
    statement = upsert(connection.dialect.name, table).on_conflict_do_nothing().returning(table.c.id)
    return connection.scalar(statement, {name: values[name] for name in table.c.keys()}) is not None  # noqa: SIM118


def replace(connection: Connection, kind: Kind, latest: Row, row: Row, reason: str, stamp: Stamp) -> bool:
    """Retract `latest` if it stands, and add `row` after it. Return `False` if another writer came first."""
    stamp = not_before(stamp, latest)
    if latest["reason"] is None and not insert_retraction(connection, kind, latest, reason, stamp):
        return False
    table = RECORD_TABLES[kind]
    values = {**latest, **row, **stamp._asdict(), "revision": latest["revision"] + 1}
    connection.execute(table.insert(), {column.name: values[column.name] for column in table.c})
    return True


def not_before(stamp: Stamp, latest: Row) -> Stamp:
    """After a wait for a lock, or by another host's clock, two revisions could seem to have stood at once."""
    known = latest["retracted_at"] or latest["recorded_at"]
    return stamp._replace(recorded_at=max(stamp.recorded_at, known))


def not_found(connection: Connection, kind: Kind, key: RecordKey) -> NotFoundError:
    near = suggest(key[-1], _ids_around(connection, kind, key))
    return NotFoundError(f"there is no {name_of(kind, key)}{near}")


def _ids_around(connection: Connection, kind: Kind, key: RecordKey) -> Collection[str]:
    """Return the ids that sort near a mistyped one, which an index finds in a ledger of any size."""
    table, wanted = RECORD_TABLES[kind], key[-1]
    series = dict(zip(KEY_FIELDS[kind][:-1], key, strict=False))
    ids = select(table.c.id).filter_by(**series).limit(_NEIGHBOURS)
    found: set[str] = set()
    for spelling in {wanted, wanted.strip().lower(), wanted.strip().upper()}:
        found.update(connection.scalars(ids.where(table.c.id >= spelling).order_by(table.c.id)))
        found.update(connection.scalars(ids.where(table.c.id < spelling).order_by(table.c.id.desc())))
    return sorted(found)


@cache
def _revisions_of(dialect: str | None, kind: Kind) -> Executable:
    """With no dialect, it is for one record, whose key is bound by its fields' names."""
    table, key = RECORD_TABLES[kind], KEY_FIELDS[kind]
    retracted, joined = retraction_of(kind, table)
    stamp = retracted.c.recorded_at.label("retracted_at"), retracted.c.recorded_by.label("retracted_by")
    query = select(table, *stamp, retracted.c.reason).order_by(table.c.revision)
    if dialect is None:
        query = query.where(*(table.c[name] == bindparam(name) for name in key))
        return query.outerjoin_from(table, retracted, joined)
    given = given_rows(dialect, **dict.fromkeys(key, Key))
    return query.select_from(given.join(table, same(given, table, *key)).outerjoin(retracted, joined))
