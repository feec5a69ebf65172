"""Correcting and retracting a few thousand records at once, by the rules of `records/writes.py`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, Table

from advice_ledger.errors import BusyError
from advice_ledger.records import Kind
from advice_ledger.store.bulk.copy import load_mappings
from advice_ledger.store.db.driver_errors import is_unique_violation
from advice_ledger.store.records.bookkeeping import lock_recommendations, raise_versions, refresh_heads
from advice_ledger.store.records.revisions import not_before
from advice_ledger.store.records.rows import Row, advice_of
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.tables.records import RECORD_TABLES, observation_retractions, retractions


class Amendment(NamedTuple):
    """Retract `latest` for `reason` if it stands, and put `row` after it if there is one."""

    latest: Row
    row: Row | None
    reason: str


def amend(connection: Connection, kind: Kind, amendments: Sequence[Amendment], stamp: Stamp) -> list[Row]:
    """Return the new revisions. Advice must have been locked before `latest` was read."""
    if not amendments:
        return []
    ended: list[Row] = []
    begun: list[Row] = []
    for (latest, row, reason), extra in zip(
        amendments, _added_columns(connection, kind, [each.latest for each in amendments]), strict=True
    ):
        common = {**extra, **not_before(stamp, latest)._asdict()}
        if latest["reason"] is None:
            ended.append({**latest, **common, "kind": kind.value, "reason": reason})
        if row is not None:
            stands = {"revision": latest["revision"] + 1, "retracted_at": None, "reason": None}
            begun.append({**latest, **row, **common, **stands})
    _append(connection, observation_retractions if kind is Kind.OBSERVATIONS else retractions, ended)
    _append(connection, RECORD_TABLES[kind], begun)
    if kind in (Kind.RECOMMENDATIONS, Kind.DECISIONS):
        refresh_heads(connection, (advice_of(kind, each.latest) for each in amendments))
    return begun


def _added_columns(connection: Connection, kind: Kind, rows: Sequence[Row]) -> Iterator[Mapping[str, int]]:
    if kind is Kind.OBSERVATIONS:
        keys = [(row["subject_id"], row["check_key"]) for row in rows]
        versions = raise_versions(connection, set(keys))
        return ({"version": versions[key]} for key in keys)
    if kind is Kind.DECISIONS:
        heads = lock_recommendations(connection, (row["recommendation_id"] for row in rows))
        return ({"recommendation_revision": heads[row["recommendation_id"]].revision} for row in rows)
    return ({} for _ in rows)


def _append(connection: Connection, table: Table, rows: Sequence[Row]) -> None:
    try:
        load_mappings(connection, table, rows)
    except Exception as error:  # the driver's own, since COPY goes round SQLAlchemy
        if is_unique_violation(error):  # only one writer can retract a revision, or add the next
            raise BusyError("another writer has just revised one of these records; try again") from error
        raise
