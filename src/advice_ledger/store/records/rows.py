"""Records as rows: their keys, their content, and which revision of them stands."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import Enum
from typing import Any

from sqlalchemy import ColumnElement, FromClause, and_, exists, literal_column

from advice_ledger.batches import FIELDS, ORDERED_KINDS
from advice_ledger.key_order import in_key_order, key_order
from advice_ledger.records import RECORD_TYPES, Kind, Record
from advice_ledger.store.db.dialects import same
from advice_ledger.store.tables.records import RECORD_TABLES, observation_retractions, retractions
from advice_ledger.text import show
from advice_ledger.values import canonical_json

Row = Mapping[str, Any]
RecordKey = tuple[str, ...]

KEY_FIELDS: Mapping[Kind, tuple[str, ...]] = {
    kind: ("subject_id", "check_key", "id") if kind is Kind.OBSERVATIONS else ("id",) for kind in Kind
}


def to_row(kind: Kind, record: Record) -> dict[str, Any]:
    row = {}
    for name in FIELDS[kind]:
        value = getattr(record, name)
        row[name] = value.value if isinstance(value, Enum) else value
    if kind in ORDERED_KINDS:
        row["key_order"] = key_order(row["metadata"])
    if "metadata" in row:
        row["metadata"] = canonical_json(row["metadata"]) if row["metadata"] else None
    return row


def to_record(kind: Kind, row: Mapping[Any, Any]) -> Any:
    fields = {name: row[name] for name in FIELDS[kind]}
    if fields.get("metadata"):
        fields["metadata"] = in_key_order(json.loads(fields["metadata"]), row.get("key_order"))
    return RECORD_TYPES[kind](**fields)


def key_of(kind: Kind, row: Mapping[Any, Any]) -> RecordKey:
    return tuple([row[name] for name in KEY_FIELDS[kind]])


def advice_of(kind: Kind, row: Row) -> str:
    """Return the id of the recommendation whose head locks a recommendation or a decision."""
    return str(row["id" if kind is Kind.RECOMMENDATIONS else "recommendation_id"])


def differences(kind: Kind, stored: Row, sent: Row) -> list[str]:
    return [name for name in FIELDS[kind] if stored[name] != sent[name]]


def name_of(kind: Kind, key: Sequence[str]) -> str:
    """Return how a message refers to one record."""
    place = f" (subject {show(key[0])}, check {show(key[1])})" if kind is Kind.OBSERVATIONS else ""
    return f"{kind.noun} {show(key[-1])}{place}"


def retraction_of(kind: Kind, table: FromClause) -> tuple[FromClause, ColumnElement[bool]]:
    """Return the table of a kind's retractions, and the condition that joins it to `table`."""
    if kind is Kind.OBSERVATIONS:
        return observation_retractions, same(observation_retractions, table, *KEY_FIELDS[kind], "revision")
    of_kind = retractions.c.kind == literal_column(f"'{kind}'")
    return retractions, and_(of_kind, same(retractions, table, "id", "revision"))


def standing(
    kind: Kind, table: FromClause | None = None, *, as_of: datetime | None = None
) -> ColumnElement[bool]:
    """Return the condition that a row counts: now, or by what had been recorded at `as_of`."""
    table = RECORD_TABLES[kind] if table is None else table
    retracted, joined = retraction_of(kind, table)
    retraction = exists().where(joined).correlate_except(retracted)
    if as_of is None:
        return ~retraction
    return and_(table.c.recorded_at <= as_of, ~retraction.where(retracted.c.recorded_at <= as_of))
