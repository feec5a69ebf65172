"""A merge in which a staged row that differs from the record of its id corrects that record."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby, pairwise
from typing import Any

from sqlalchemy import Table, delete, exists, func, select, tuple_

from advice_ledger.batches import FIELDS
from advice_ledger.errors import ConflictError, LedgerError
from advice_ledger.records import Kind
from advice_ledger.results import Result
from advice_ledger.store.bulk.amend import Amendment, amend, recommendation_id
from advice_ledger.store.bulk.copy import load_mappings
from advice_ledger.store.bulk.lookalikes import IDENTITY, select_lookalikes
from advice_ledger.store.bulk.merge import Merge, Refused
from advice_ledger.store.bulk.stage import Stage
from advice_ledger.store.bulk.staged import StagedRows, in_chunks
from advice_ledger.store.db.dialects import chunks, fenced, same
from advice_ledger.store.db.statistics import BULK_ROWS, analyse
from advice_ledger.store.records import revisions, writes
from advice_ledger.store.records.bookkeeping import RecommendationHead, lock_recommendations
from advice_ledger.store.records.rows import (
    KEY_FIELDS,
    Row,
    differences,
    key_of,
    name_of,
    standing,
    to_record,
)
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.tables.records import observations
from advice_ledger.text import plural, printable

# The reasons that a file or a sync gives begin like this, which tells their changes from people's.
EDITED_IN, GONE_FROM = "the row was edited in ", "the row is gone from "
MAX_EXAMPLES = 20
_SOURCES_NAMED = 4

_UNDONE = "the row replaces a correction or retraction that was made in the ledger"
_STILL_RETRACTED = "it was retracted in the ledger, and stays so; `correct` reinstates it"
_NO_IDS = "without an id cannot be corrected: an edited one is added, and the old one still counts"
_CLEARED = "its {} is now empty, since no row gives one; to keep it, import again with its column or its flag"
_MOVED = (
    "its id and time are now in the file under another subject or check; "
    "both count, so retract this one if the reading has moved"
)


class RowAction(StrEnum):
    ADDED = "added"
    CORRECTED = "corrected"
    RETRACTED = "retracted"
    RESTORED = "restored"


@dataclass(frozen=True, kw_only=True, slots=True)
class RowChange(Result):
    """What became of one record. `before` and `after` have the fields that differ."""

    kind: Kind
    action: RowAction
    id: str
    subject_id: str | None = None
    check_key: str | None = None
    before: Mapping[str, Any] = field(default_factory=dict)
    after: Mapping[str, Any] = field(default_factory=dict)


class Update(Merge):
    """`counts` has every change but additions, and `examples` the first of each kind and action."""

    def __init__(self, stage: Stage, stamp: Stamp, refuse: Callable[[Refused], None]) -> None:
        super().__init__(stage, stamp, refuse)
        self.counts: Counter[tuple[Kind, RowAction]] = Counter()
        self.examples: list[RowChange] = []
        self._doubts: dict[str, tuple[int, str]] = {}
        self._whole: dict[Kind, StagedRows] = {}
        self._lacking: dict[tuple[Kind, str], bool] = {}

    def warnings(self) -> list[str]:
        no_ids = [f"{kind} {_NO_IDS}" for kind in sorted(self._stage.without_ids - IDENTITY.keys())]
        return (
            no_ids
            + super().warnings()
            + [
                f"{name}{f' and {count - 1:,} more' if count > 1 else ''}: {doubt}"
                for doubt, (count, name) in self._doubts.items()
            ]
        )

    def _prepare(self, kind: Kind) -> Table:
        table = self._stage.table(kind)
        self._stage.sort(table, *KEY_FIELDS[kind])
        if self._stage.counts.get(kind, 0) >= BULK_ROWS:
            analyse(self._connection, table)
        self._drop_repeats(kind, table)
        return table

    def _drop_repeats(self, kind: Kind, table: Table) -> None:
        """Leave one row for each id. Two that differ would correct each other at every run."""
        key, place = KEY_FIELDS[kind], ("source_number", "line")
        repeated = select(*table.c[key]).group_by(*table.c[key]).having(func.count() > 1).subquery()
        rows = select(table).join(repeated, same(table, repeated, *key))
        repeats = self._stage.keep(f"{kind}_repeats", rows)
        if self._connection.scalar(select(repeats.c.line).limit(1)) is None:
            return
        self._connection.execute(delete(table).where(tuple_(*table.c[key]).in_(select(*repeats.c[key]))))
        found = in_chunks(self._connection, select(repeats).order_by(*repeats.c[*key, *place]))
        groups = groupby((row for chunk in found for row in chunk), lambda row: key_of(kind, row))
        for chunk in chunks(self._one_of(kind, rows) for _, rows in groups):
            load_mappings(self._connection, table, chunk)

    def _one_of(self, kind: Kind, rows: Iterator[Row]) -> Row:
        first = next(rows)
        for row in rows:
            if kind is Kind.PAIRS and writes.fills_in(first, row):
                first = row
            elif changed := differences(kind, first, row):
                name, earlier = name_of(kind, key_of(kind, row)), printable(self._source_of(first))
                message = f"{name} is also in {earlier}, row {first['line']}, with another {changed[0]}"
                self._refuse(kind, row, ConflictError(f"{message}; each id must have one row"))
        return first

    def _narrow(self, rows: StagedRows) -> StagedRows:
        self._whole[rows.kind] = rows
        changed = self._keep(rows, rows.select_absent(rows.as_they_stand))
        if rows.kind is Kind.OBSERVATIONS:
            self._look_for_moved(rows, changed)
        return changed

    @contextmanager
    def _minding_lookalikes(self, rows: StagedRows) -> Iterator[None]:
        """Once the file's rows stand, retract the earlier rows without ids that they replace."""
        yield
        kind, count = rows.kind, 0
        found = self._stage.keep(
            f"{kind}_lookalikes", select_lookalikes(rows, rows.are_stored(rows.as_they_stand))
        )
        reason = EDITED_IN + printable(", ".join(self._stage.sources[:_SOURCES_NAMED]))
        for chunk in in_chunks(self._connection, select(found).order_by(*found.c)):
            keys = [key_of(kind, row) for row in chunk]
            if kind is Kind.DECISIONS:
                self._lock_advice(
                    kind, [each[-1] for each in revisions.load_rows(self._connection, kind, keys).values()]
                )
            stored = revisions.load_rows(self._connection, kind, keys)
            amend(
                self._connection,
                kind,
                [Amendment(each[-1], None, reason) for each in stored.values()],
                self._stamp,
            )
            count += len(stored)
        if count:
            self._lookalike_warnings.append(
                f"retracted {plural(count, f'earlier {kind.noun}')} without an id, "
                f"which rows with the same {IDENTITY[kind][1]} replace"
            )

    def _look_for_moved(self, rows: StagedRows, changed: StagedRows) -> None:
        """A reading's subject and check are part of its key, so an edit of either makes a new reading."""
        its = observations.c
        subjects = fenced(select(rows.table.c.subject_id).distinct())
        alike = select(*its[rows.key]).where(
            its.subject_id.in_(subjects),
            tuple_(its.id, its.observed_at).in_(fenced(select(*changed.table.c["id", "observed_at"]))),
            standing(Kind.OBSERVATIONS),
        )
        found = fenced(alike).subquery("alike")
        query = select(found).where(~exists().where(same(rows.table, found, *rows.key)))
        for chunk in in_chunks(self._connection, query) if changed.count() else ():
            for row in chunk:
                self._doubt(_MOVED, rows.kind, row)

    def _merge(self, rows: StagedRows) -> None:
        # Inserting locks the series of every row, in key order, whether or not the row is new.
        if not self._insert_all(rows):
            self._correct_the_rest(rows)

    def _correct_the_rest(self, rows: StagedRows) -> None:
        for chunk in in_chunks(self._connection, rows.select_absent(rows.as_they_stand)):
            self._correct(rows.kind, chunk)

    def _correct(self, kind: Kind, rows: Sequence[Row]) -> None:
        heads = self._lock_advice(kind, rows)
        stored = revisions.load_rows(self._connection, kind, (key_of(kind, row) for row in rows))
        amendments, fills = [], []
        for row in rows:
            history = stored.get(key_of(kind, row))
            if history is None:
                self._refuse(kind, row, writes.not_insertable(self._connection, kind, row))
                continue
            latest, filled = history[-1], _filled_in_here(history, row) if kind is Kind.PAIRS else {}
            merged = {**row, **filled}
            if not all(differences(kind, revision, row) for revision in history):
                if latest["reason"] is None and not differences(kind, latest, merged):
                    continue
                if doubt := self._ledger_prevails(history, row):
                    self._doubt(doubt, kind, row)
                    continue
            if error := self._obstacle(kind, latest, row, heads):
                self._refuse(kind, row, error)
                continue
            self._note_correction(kind, history, merged)
            amendments.append(Amendment(latest, row, EDITED_IN + self._origin(row)))
            fills.append(filled)
        # The row gets a revision to itself, so that it is known again when it is sent again.
        begun = zip(amend(self._connection, kind, amendments, self._stamp), fills, strict=True)
        refills = [Amendment(row, filled, writes.FILLED_IN) for row, filled in begun if filled]
        amend(self._connection, kind, refills, self._stamp)

    def _ledger_prevails(self, history: Sequence[Row], row: Row) -> str | None:
        """For a row that equals some revision: say why it must not be brought back, if so."""
        reason = history[-1]["reason"]
        return None if reason is None or reason.startswith(EDITED_IN) else _STILL_RETRACTED

    def _origin(self, row: Row) -> str:
        return printable(self._source_of(row))

    def _lock_advice(self, kind: Kind, rows: Sequence[Row]) -> dict[str, RecommendationHead]:
        if kind not in (Kind.RECOMMENDATIONS, Kind.DECISIONS):
            return {}
        return lock_recommendations(self._connection, (recommendation_id(kind, row) for row in rows))

    def _obstacle(
        self, kind: Kind, latest: Row, row: Row, heads: Mapping[str, RecommendationHead]
    ) -> LedgerError | None:
        if error := writes.fixed_field_changed(kind, latest, row):
            return error
        if kind is Kind.DECISIONS and (head := heads[row["recommendation_id"]]).state == "retracted":
            return writes.refuse_orphan(self._connection, row, head)
        return None

    def _note_correction(self, kind: Kind, history: Sequence[Row], row: Row) -> None:
        latest = history[-1]
        self.corrected += 1
        self._note(kind, RowAction.CORRECTED if latest["reason"] is None else RowAction.RESTORED, latest, row)
        if amended_here(history) and _last_reason(history) != writes.FILLED_IN:
            self._doubt(_UNDONE, kind, row)
        for name in FIELDS[kind] if kind in self._whole else ():
            if row[name] is None and latest[name] is not None and self._no_row_has(kind, name):
                self._doubt(_CLEARED.format(name), kind, row)

    def _no_row_has(self, kind: Kind, name: str) -> bool:
        if (kind, name) not in self._lacking:
            column = self._whole[kind].table.c[name]
            found = self._connection.scalar(select(column).where(column.is_not(None)).limit(1))
            self._lacking[kind, name] = found is None
        return self._lacking[kind, name]

    def _note(self, kind: Kind, action: RowAction, latest: Row, row: Row) -> None:
        self.counts[kind, action] += 1
        if self.counts[kind, action] <= MAX_EXAMPLES:
            self._note_example(kind, action, latest, row)

    def _note_example(self, kind: Kind, action: RowAction, latest: Row, row: Row) -> None:
        changed = differences(kind, latest, row)
        before, after = (
            {name: getattr(to_record(kind, each), name) for name in changed} for each in (latest, row)
        )
        key = {name: row[name] for name in KEY_FIELDS[kind]}
        self.examples.append(RowChange(kind=kind, action=action, before=before, after=after, **key))

    def _doubt(self, doubt: str, kind: Kind, row: Row) -> None:
        count, name = self._doubts.get(doubt) or (0, name_of(kind, key_of(kind, row)))
        self._doubts[doubt] = count + 1, name


def amended_here(history: Sequence[Row]) -> bool:
    """Whether a record was last changed in the ledger itself, and not by a file or a sync."""
    return _is_own(_last_reason(history))


def _last_reason(history: Sequence[Row]) -> str | None:
    return next((row["reason"] for row in reversed(history) if row["reason"] is not None), None)


def _is_own(reason: str | None) -> bool:
    return reason is not None and not reason.startswith((EDITED_IN, GONE_FROM))


def _filled_in_here(history: Sequence[Row], row: Row) -> dict[str, Any]:
    """Return what reviewers have added to a pair. A source that never had it must not wipe it out."""
    is_own = {
        name: _is_own(earlier["reason"])
        for earlier, later in pairwise(history)
        for name in writes.FILLABLE
        if earlier[name] != later[name]
    }
    latest = history[-1]
    return {name: latest[name] for name, own in is_own.items() if own and latest[name] and not row[name]}
