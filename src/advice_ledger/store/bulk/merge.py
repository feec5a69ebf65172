"""The second half of an import: staged rows join the ledger, by the same rules as `adding`."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Index,
    MetaData,
    Select,
    Table,
    and_,
    delete,
    exists,
    func,
    literal,
    select,
    true,
    tuple_,
    update,
)
from sqlalchemy.exc import DBAPIError
from sqlalchemy.schema import CreateIndex

from advice_ledger.batches import COLUMNS, FIELDS
from advice_ledger.errors import BusyError, LedgerError
from advice_ledger.records import Kind
from advice_ledger.store.bulk.stage import Stage
from advice_ledger.store.db.citus import is_distributed
from advice_ledger.store.db.database import ATTEMPTS, pause_before_retry
from advice_ledger.store.db.dialects import CHUNK_SIZE, chunks, fenced, same, upsert
from advice_ledger.store.db.driver_errors import is_contention, is_unique_violation
from advice_ledger.store.db.sqlite_locks import take_write_lock
from advice_ledger.store.db.statistics import BULK_ROWS, analyse_outgrown
from advice_ledger.store.records.bookkeeping import lock_recommendations, raising_versions, refresh_heads
from advice_ledger.store.records.rows import KEY_FIELDS, Row
from advice_ledger.store.records.writes import settle
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.tables.grades import heads
from advice_ledger.store.tables.records import RECORD_TABLES, observations, recommendation_heads, series


class Refused(NamedTuple):
    """A staged row that contradicts the ledger. `row` has the record's fields, as in a batch."""

    kind: Kind
    source: str
    line: int
    row: Row
    error: LedgerError


def merge(
    stage: Stage,
    stamp: Stamp,
    refuse: Callable[[Refused], None],
    *,
    commit: Callable[[Connection], None] | None = None,
    commit_every: int | None = None,
) -> dict[Kind, int]:
    """Store the staged rows and return how many of each kind were added. The rest are duplicates or refused.

    `refuse` hears of each refused row, once. If it returns, the row is left out; if it raises, the caller
    rolls back. With `commit_every`, `commit` is called after each run of that many lines.
    """
    connection = stage.connection
    tables = {kind: stage.table(kind) for kind in Kind if kind in stage.counts}
    take_write_lock(connection)
    added = dict.fromkeys(tables, 0)
    for kind, table in tables.items():
        for part in _parts(stage, table, commit_every):
            added[kind] += _Merge(stage, kind, table, part, stamp, refuse).run()
            if commit is not None and commit_every is not None:
                commit(connection)
                stage.tune_transaction()
    return added


def _parts(stage: Stage, table: Table, lines: int | None) -> Iterator[ColumnElement[bool]]:
    if lines is None:
        yield true()
        return
    line = table.c.line
    index = Index(f"{table.name}_by_line", table.to_metadata(MetaData()).c.line)
    stage.connection.execute(CreateIndex(index))
    done = 0
    while (first := stage.connection.scalar(select(func.min(line)).where(line >= done))) is not None:
        done = first + lines
        yield and_(line >= first, line < done)


class _Merge:
    """One kind's staged rows, or one run of their lines."""

    def __init__(
        self,
        stage: Stage,
        kind: Kind,
        table: Table,
        part: ColumnElement[bool],
        stamp: Stamp,
        refuse: Callable[[Refused], None],
    ) -> None:
        self.connection = stage.connection
        self.dialect = stage.connection.dialect.name
        self.sources = stage.sources
        self.kind = kind
        self.staged = table
        self.part = part
        self.target = RECORD_TABLES[kind]
        self.stamp = stamp
        self.refuse = refuse
        self.expected = 0
        self.on_workers = kind is Kind.OBSERVATIONS and is_distributed(stage.connection)

    def run(self) -> int:
        if self.on_workers:
            self.connection.exec_driver_sql("SET LOCAL citus.max_intermediate_result_size = -1")
        # Facts never change, so duplicates can be found before any lock is taken.
        self._discard_stored()
        left = select(func.count()).select_from(self.staged).where(self.part)
        self.expected = self.connection.execute(left).scalar_one()
        added = self._insert_with_retries() if self.expected else 0
        if added != self.expected:
            self._discard_stored()
            added += self._settle_the_rest()
        return added

    def _rows(self) -> FromClause:
        rows = select(self.staged).where(self.part)
        # Citus cannot join a temporary table to a distributed one, but it can send a result to the workers.
        return (fenced(rows) if self.on_workers else rows).subquery("staged")

    def _discard_stored(self) -> None:
        stored: ColumnElement[bool]
        if self.on_workers:
            rows, place = self._rows(), ("source_number", "line", *KEY_FIELDS[self.kind])
            found = select(*rows.c[place]).join(self.target, self._is_same_record(rows))
            stored = tuple_(*self.staged.c[place]).in_(fenced(found))
        else:
            stored = exists().where(self._is_same_record(self.staged))
        self.connection.execute(delete(self.staged).where(self.part, stored))

    def _is_same_record(self, rows: FromClause) -> ColumnElement[bool]:
        key = KEY_FIELDS[self.kind]
        others = (name for name in FIELDS[self.kind] if name not in key)
        content = (self.target.c[name].is_not_distinct_from(rows.c[name]) for name in others)
        return and_(same(self.target, rows, *key), *content)

    def _insert_with_retries(self) -> int:
        # ON CONFLICT costs half as much again, so it is only used once an id has turned out to be taken.
        # Citus passes on a worker's unique violation without its code.
        ids_taken = self.on_workers
        attempt = 0
        while True:
            try:
                with self.connection.begin_nested():
                    return self._insert(ids_taken=ids_taken)
            except (DBAPIError, BusyError) as error:
                if is_unique_violation(error) and not ids_taken:
                    ids_taken = True
                elif (isinstance(error, BusyError) or is_contention(error)) and attempt < ATTEMPTS:
                    pause_before_retry(attempt := attempt + 1)
                else:
                    raise

    def _insert(self, *, ids_taken: bool) -> int:
        rows = self._rows()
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
        its_series = same(series, rows, "subject_id", "check_key")
        added = self._insert_from(
            rows, select(series.c.version).join_from(rows, series, its_series), ids_taken=ids_taken
        )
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

    def _insert_from(self, rows: FromClause, extra: Select[Any], *, ids_taken: bool) -> int:
        constants = {"revision": 1, **self.stamp._asdict()}
        query = extra.add_columns(
            *(rows.c[name] for name in COLUMNS[self.kind]),
            *(literal(value, self.target.c[name].type).label(name) for name, value in constants.items()),
        )
        # Key order keeps two importers from waiting on each other's ids, and a series' rows together.
        order = [rows.c[name] for name in KEY_FIELDS[self.kind]]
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

    def _settle_the_rest(self) -> int:
        """Every row that is left differs from what is stored, or is a decision with no recommendation."""
        query = select(self.staged).where(self.part).order_by(self.staged.c.source_number, self.staged.c.line)
        added = 0
        with self.connection.execute(query.execution_options(yield_per=CHUNK_SIZE)) as result:
            for chunk in result.partitions():
                for outcome in settle(
                    self.connection, self.kind, [row._asdict() for row in chunk], self.stamp
                ):
                    added += outcome.added
                    if outcome.error is not None:
                        row = outcome.row
                        fields = {name: row[name] for name in FIELDS[self.kind]}
                        source = self.sources[row["source_number"]]
                        self.refuse(Refused(self.kind, source, row["line"], fields, outcome.error))
        return added
