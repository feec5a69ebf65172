"""Adding the staged rows whose ids are free, with the locks and the bookkeeping of each kind."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Select,
    Table,
    and_,
    exists,
    func,
    literal,
    select,
    true,
    update,
)
from sqlalchemy.exc import DBAPIError

from advice_ledger.batches import COLUMNS
from advice_ledger.errors import BusyError
from advice_ledger.records import Kind
from advice_ledger.store.bulk.indexes import indexing_afterwards
from advice_ledger.store.bulk.staged import StagedRows
from advice_ledger.store.db.dialects import chunks, same, upsert
from advice_ledger.store.db.driver_errors import is_unique_violation
from advice_ledger.store.db.statistics import BULK_ROWS, analyse_outgrown
from advice_ledger.store.db.waits import Patience
from advice_ledger.store.records.bookkeeping import lock_recommendations, raising_versions, refresh_heads
from advice_ledger.store.records.rows import KEY_FIELDS
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.tables.grades import heads
from advice_ledger.store.tables.records import observations, recommendation_heads, series


class Insertion:
    def __init__(self, staged: StagedRows, stamp: Stamp, *, may_index_later: bool) -> None:
        self.may_index_later = may_index_later
        self.staged = staged
        self.stamp = stamp
        self.connection = staged.connection
        self.dialect = staged.connection.dialect.name
        self.kind = staged.kind
        self.target = staged.target
        self.on_workers = staged.on_workers
        self.expected = staged.count()
        # Whether the table now holds just these rows, and nobody else can write to it before the commit.
        self.has_filled = False

    def run(self) -> int:
        """Return how many rows were added. Those whose ids are taken are left out, as are orphan decisions."""
        if not self.expected:
            return 0
        # ON CONFLICT costs half as much again, so it is only used once an id has turned out to be taken.
        # Citus passes on a worker's unique violation without its code.
        ids_taken = self.on_workers
        patience = Patience()
        while True:
            try:
                with self.connection.begin_nested():
                    return self._insert(ids_taken=ids_taken)
            except (DBAPIError, BusyError) as error:
                if is_unique_violation(error) and not ids_taken:
                    ids_taken = True
                elif not patience.outlasts_race(error):
                    raise

    def _insert(self, *, ids_taken: bool) -> int:
        rows = self.staged.for_joining()
        if self.kind is Kind.OBSERVATIONS:
            return self._insert_observations(rows, ids_taken=ids_taken)
        if self.kind is Kind.DECISIONS:
            return self._insert_decisions(rows, ids_taken=ids_taken)
        added = self._insert_from(rows, select(), ids_taken=ids_taken)
        if self.kind is Kind.RECOMMENDATIONS:
            stored = exists().where(same(self.target, rows, "id"))  # one that was there may have been erased
            new_heads = select(rows.c.id, literal(1), literal("open")).where(stored).order_by(rows.c.id)
            insert = upsert(self.dialect, recommendation_heads).from_select(
                list(recommendation_heads.c), new_heads
            )
            self.connection.execute(insert.on_conflict_do_nothing())
            self._analyse(recommendation_heads)
        return added

    def _insert_observations(self, rows: FromClause, *, ids_taken: bool) -> int:
        self.connection.execute(raising_versions(self.dialect, rows))
        self._analyse(series)
        # ON CONFLICT needs the key's index. Only readings come in millions, and the gate does not wait on them.
        may_fill = self.may_index_later and not ids_taken
        with indexing_afterwards(self.connection, observations, self.expected * may_fill) as self.has_filled:
            its = _ranked_series() if self.has_filled else series
            order = [its.c.rank, rows.c.id] if self.has_filled else []
            versions = select(its.c.version).join_from(rows, its, same(its, rows, "subject_id", "check_key"))
            added = self._insert_from(rows, versions, ids_taken=ids_taken, order=order)
        if added != self.expected:
            touched = select(rows.c.subject_id, rows.c.check_key).distinct().subquery("touched")
            written = exists().where(same(observations, series, "subject_id", "check_key", "version"))
            self.connection.execute(
                update(series)
                .where(same(series, touched, "subject_id", "check_key"), ~written)
                .values(version=series.c.version - 1)
            )
        return added

    def _insert_decisions(self, rows: FromClause, *, ids_taken: bool) -> int:
        ids = self.connection.scalars(select(rows.c.recommendation_id).distinct()).all()
        locked = lock_recommendations(self.connection, ids)
        head = recommendation_heads.c
        standing = and_(head.id == rows.c.recommendation_id, head.state != "retracted")
        extra = select(head.revision.label("recommendation_revision")).join_from(
            rows, recommendation_heads, standing
        )
        added = self._insert_from(rows, extra, ids_taken=ids_taken)
        if lock_recommendations(self.connection, set(ids) - locked.keys()):
            raise BusyError("a recommendation arrived while its decisions were being imported; try again")
        # In chunks here too, so that the later ones are planned for the heads that the first have made.
        for some in chunks(sorted(locked)):
            refresh_heads(self.connection, some)
            self._analyse(heads)
        return added

    def _insert_from(
        self,
        rows: FromClause,
        extra: Select[Any],
        *,
        ids_taken: bool,
        order: Sequence[ColumnElement[Any]] = (),
    ) -> int:
        constants = {"revision": 1, **self.stamp._asdict()}
        query = extra.add_columns(
            *(rows.c[name] for name in COLUMNS[self.kind]),
            *(literal(value, self.target.c[name].type).label(name) for name, value in constants.items()),
        )
        # Key order keeps two importers from waiting on each other's ids, and a series' rows together.
        order = order or [rows.c[name] for name in KEY_FIELDS[self.kind]]
        query = query.where(true()).order_by(
            *order, *((rows.c.source_number, rows.c.line) if ids_taken else ())
        )
        insert = upsert(self.dialect, self.target).from_select(
            [each.name for each in query.selected_columns], query
        )
        if ids_taken:
            insert = insert.on_conflict_do_nothing()
        if self.on_workers:
            # Citus's own row count includes the rows that a conflict left out.
            inserted = insert.returning(self.target.c.revision).cte("inserted")
            return self.connection.execute(select(func.count()).select_from(inserted)).scalar_one()
        added = self.connection.execute(insert.execution_options(preserve_rowcount=True)).rowcount
        self._analyse(self.target)
        return added

    def _analyse(self, *tables: Table) -> None:
        if self.expected >= BULK_ROWS:
            analyse_outgrown(self.connection, *tables)


def _ranked_series() -> FromClause:
    """Sorting rows by their series' rank takes half as long as by its subject and check."""
    return select(series, func.row_number().over(order_by=list(series.primary_key)).label("rank")).subquery()
