"""Correcting the records whose staged rows differ from them, for `import --update` and for `sync`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from sqlalchemy import Connection

from advice_ledger.errors import LedgerError
from advice_ledger.records import Kind
from advice_ledger.row_changes import RowAction
from advice_ledger.store.bulk.amend import Amendment, amend
from advice_ledger.store.bulk.merge import Merge
from advice_ledger.store.bulk.staged import StagedRows, in_chunks
from advice_ledger.store.bulk.tally import Doubt
from advice_ledger.store.records import revisions, writes
from advice_ledger.store.records.bookkeeping import RecommendationHead, lock_recommendations
from advice_ledger.store.records.rows import RecordKey, Row, advice_of, differences, key_of

# The reasons that a file or a sync stores begin like this, which tells their changes from people's.
EDITED_IN, GONE_FROM = "the row was edited in ", "the row is gone from "

History = Sequence[Row]


@dataclass(frozen=True, kw_only=True, slots=True)
class Corrector:
    """Where an update and a sync differ.

    `completed` gives a staged row as it would be stored after some revision. `ledger_prevails` says why a row
    must not replace the latest revision, if so. `origin` names the row's source, for the stored reason.
    """

    completed: Callable[[Kind, Row, Row], Row]
    ledger_prevails: Callable[[Kind, History, Row], Doubt | None]
    origin: Callable[[Row], str]


def correct_the_rest(merge: Merge, rows: StagedRows, corrector: Corrector) -> None:
    """Call this after `Merge.insert`, which has locked the readings' series."""
    for chunk in in_chunks(merge.connection, rows.select_absent(rows.as_they_stand)):
        _correct(merge, rows.kind, chunk, corrector)


def _correct(merge: Merge, kind: Kind, rows: Sequence[Row], corrector: Corrector) -> None:
    connection = merge.connection
    heads = _lock_advice(connection, kind, rows)
    stored = revisions.load_rows(connection, kind, (key_of(kind, row) for row in rows))
    amendments, fills = [], []
    for row in rows:
        if (history := stored.get(key_of(kind, row))) is None:
            merge.refuse(kind, row, writes.not_insertable(connection, kind, row))
            continue
        latest = history[-1]
        whole = corrector.completed(kind, row, latest)
        filled = filled_in_here(kind, history, whole)
        merged = {**whole, **filled}
        is_known = any(not differences(kind, each, corrector.completed(kind, row, each)) for each in history)
        if is_known and latest["reason"] is None and not differences(kind, latest, merged):
            continue
        if doubt := corrector.ledger_prevails(kind, history, row):
            merge.tally.doubt(doubt, kind, row)
        elif error := _obstacle(connection, kind, latest, row, heads):
            merge.refuse(kind, row, error)
        else:
            _note_correction(merge, kind, history, merged)
            amendments.append(Amendment(latest, whole, EDITED_IN + corrector.origin(row)))
            fills.append(filled)
    # The row gets a revision to itself, so that it is known again when it is sent again.
    begun = zip(amend(connection, kind, amendments, merge.stamp), fills, strict=True)
    refills = [Amendment(row, filled, writes.FILLED_IN) for row, filled in begun if filled]
    amend(connection, kind, refills, merge.stamp)


def _obstacle(
    connection: Connection, kind: Kind, latest: Row, row: Row, heads: Mapping[str, RecommendationHead]
) -> LedgerError | None:
    if error := writes.fixed_field_changed(kind, latest, row):
        return error
    if kind is Kind.DECISIONS and (head := heads[row["recommendation_id"]]).state == "retracted":
        return writes.refuse_orphan(connection, row, head)
    return None


def _note_correction(merge: Merge, kind: Kind, history: History, row: Row) -> None:
    latest = history[-1]
    merge.tally.note(
        kind, RowAction.CORRECTED if latest["reason"] is None else RowAction.RESTORED, latest, row
    )
    reason = next((each["reason"] for each in reversed(history) if each["reason"] is not None), None)
    if is_own(reason) and reason != writes.FILLED_IN:
        merge.tally.doubt(Doubt.UNDONE, kind, row)
    empty = merge.stage.empty_columns.get((kind, merge.source_of(row)), ())
    if any(name in empty and row[name] is None for name in differences(kind, latest, row)):
        merge.tally.doubt(Doubt.EMPTIED, kind, row)
    elif (
        kind is Kind.PAIRS
        and latest["reason"] is None
        and latest["engine_judgment"]
        and not row["engine_judgment"]
    ):
        merge.tally.doubt(Doubt.CALL_EMPTIED, kind, row)


def lock_records(
    connection: Connection, kind: Kind, keys: Sequence[RecordKey]
) -> tuple[list[Row], dict[str, RecommendationHead]]:
    """Return the latest revisions of records that are to be retracted, and the heads of their advice."""

    def load() -> list[Row]:
        return [history[-1] for _, history in sorted(revisions.load_rows(connection, kind, keys).items())]

    heads = _lock_advice(connection, kind, latest := load())
    return load() if heads else latest, heads


def _lock_advice(connection: Connection, kind: Kind, rows: Sequence[Row]) -> dict[str, RecommendationHead]:
    if kind not in (Kind.RECOMMENDATIONS, Kind.DECISIONS):
        return {}
    return lock_recommendations(connection, (advice_of(kind, row) for row in rows))


def is_own(reason: str | None) -> bool:
    """Whether a revision was ended in the ledger itself, and not by a file or a sync."""
    return reason is not None and not reason.startswith((EDITED_IN, GONE_FROM))


def filled_in_here(kind: Kind, history: History, row: Row) -> dict[str, Any]:
    """Return what others have added to a pair. A source that never had it must not wipe it out."""
    if kind is not Kind.PAIRS:
        return {}
    by_people = {
        name: is_own(earlier["reason"])
        for earlier, later in pairwise(history)
        for name in writes.FILLABLE
        if earlier[name] != later[name]
    }
    theirs, latest = {name for name, own in by_people.items() if own}, history[-1]
    # A sync knows what it said last time, and so what another sync or a file has added since.
    if known := row.get("known_revision"):
        theirs.update(name for name in writes.FILLABLE if not history[known - 1][name])
    return {name: latest[name] for name in theirs if latest[name] and not row[name]}
