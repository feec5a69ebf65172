"""One query of a sync, as the batches of an import: following its cursor, and leaving out its bad rows."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from decimal import Decimal
from hashlib import sha256
from itertools import compress
from typing import Any

from advice_ledger.batches import ColumnBatch, Header
from advice_ledger.errors import InvalidValueError, LedgerError
from advice_ledger.files.formats.chunks import Cells, Chunk, Table, column_names
from advice_ledger.files.formats.tables import describe_columns, find_column
from advice_ledger.files.importing.inputs import Inputs
from advice_ledger.files.importing.layouts import JUDGMENTS
from advice_ledger.files.importing.rows import without_lines
from advice_ledger.files.parsing.cells import cell_text
from advice_ledger.files.problems import MAX_PROBLEMS, BadRowsError, RowProblem, file_error
from advice_ledger.files.sync import KindQuery
from advice_ledger.files.sync_columns import ColumnRoles, respelt
from advice_ledger.store.bulk.cursors import can_be_position, furthest, is_reread, write_position
from advice_ledger.store.bulk.mirror import CursorMissedError
from advice_ledger.store.bulk.source import SourceDatabase
from advice_ledger.store.bulk.source_query import Fetched, SourceQuery
from advice_ledger.store.syncs import Bookmark, SyncState
from advice_ledger.text import plural, show

_NO_ID = (
    "it has no id, and a sync knows its rows by their ids; "
    'select the table\'s key AS id, or make one as in build = { id = "{site}-{day}" }'
)
_BINARY = "; for binary values, select HEX(column) or CAST(column AS char)"
_PROBLEMS_SHOWN = 3
# A first run need not read further to know that its mapping is wrong.
_PLENTY_OF_BAD_ROWS = 1000
_MOST_IDS_KEPT = 5000


class QueryReading:
    """`replaced` is the checksum that the rows read should have had last time, or `None` if all are read."""

    def __init__(
        self, source: SourceDatabase, query: KindQuery, before: SyncState, *, full: bool, strict: bool
    ) -> None:
        self.query, self.title = query, f"the query for {query.kind}"
        self.scales: dict[str, int] = {}
        self.replaced: int | None = None
        self.left_out = 0
        self._before, self._strict = before, strict
        self._rows = SourceQuery(source, self.title, query.sql, must_nest=query.cursor is not None)
        self._names = column_names(self._rows.names, self.title)
        self._given = dict(zip(self._names, self._rows.names, strict=True))
        self._roles = ColumnRoles(query, self._names)
        # Until a row says better, since a query that has lost its last row gives no header.
        self._header = Header(self._roles.lacking, frozenset(self._names))
        self._rows.skip([self._given[name] for name in self._roles.unused])
        self._notes: list[str] = []
        self._problems: list[RowProblem] = []
        self._ids_by_line: dict[int, str] = {}
        self._bad_ids: set[str] | None = None if self._roles.id is None else set()
        self._unreadable = self._lines = self._unread_checksum = self._read_checksum = 0
        self._position: Any = None
        self._chunk = Chunk((), {})
        self._checksums: Cells | None = None
        # By line, the cursor and checksum of wide rows that gave no reading, and that the next run reads again.
        self._blank: dict[int, tuple[Any, int]] = {}
        self._cursor = None if query.cursor is None else self._follow(query.cursor, full)
        # An id that is built from a time stays as the source shows that time, whatever instant it is.
        pinned = self._rows.pin([self._given[name] for name in self._roles.times])
        self._copies = {name.strip(): f"{name.strip()} as shown" for name in pinned}
        names = [*self._names, *self._copies.values()]
        self.table = Table(source=self.title, title=query.kind, names=names, chunks=self._chunks, unit="row")
        self._inputs = Inputs(
            [self.table], self._roles.building_from(self._copies) if pinned else query.mapping
        )

    @property
    def half_pairs(self) -> Header | None:
        """A sync's row is the whole truth, unless it is only a call or only a label."""
        return None if self._header.lacking.isdisjoint(JUDGMENTS) else self._header

    def parts(self) -> Iterator[ColumnBatch]:
        for part in self._inputs.parts():
            if not isinstance(part, ColumnBatch):
                self._leave_out(part)
                continue
            if nameless := set(compress(part.lines, part.derived or ())):
                self._leave_out_nameless(sorted(nameless))
                part = replace(without_lines(part, nameless), derived=None)
            if part.lines:
                self._header = part.header or self._header
                for line in self._blank.keys() & part.lines if self._blank else ():
                    del self._blank[line]
                yield replace(part, header=None, checksums=self._checksums_of(part))
        self.stop_if_mostly_bad()

    def refused(self, line: int, error: LedgerError, *, repeated_id: str | None) -> None:
        """Leave out a row that contradicts the ledger, or another row."""
        self.left_out += 1
        self._keep(RowProblem(source=self.title, line=line, unit="row", message=str(error)))
        if repeated_id is not None:
            self._unreadable += 1
            self._spare([repeated_id])

    def stop_if_mostly_bad(self) -> None:
        """Such rows show a mistake in the query or its mapping, and not in a row here and there."""
        good = self._lines - self._unreadable
        is_first = self._before.version == 0
        if self._unreadable and self.replaced is None and good <= (self._unreadable if is_first else 0):
            raise BadRowsError(self._problems)

    def unreadable_ids(self) -> Collection[str] | None:
        return self._bad_ids if self._unreadable else ()

    def bookmark(self) -> Bookmark | None:
        """There is none while rows are left out, so that every run tries them again and speaks of them."""
        if self._position is None or self.left_out:
            return None
        # The ledger keeps a row's checksum with its records, so it could not account for those that have none.
        blank = sum(checksum for _, checksum in self._blank.values())
        checksum = self._unread_checksum + self._read_checksum - blank
        return Bookmark(write_position(self._position), checksum, self._columns_digest())

    def warnings(self) -> list[str]:
        left_out = [
            f"left out {self._name_row(each.line)}: {each}" for each in self._problems[:_PROBLEMS_SHOWN]
        ]
        if self.left_out > _PROBLEMS_SHOWN:
            left_out.append(f"left out {plural(self.left_out, 'row')} of {self.title} in all")
        return [*left_out, *self._notes, *self._inputs.warnings]

    def _name_row(self, line: int) -> str:
        """A query's rows come in no fixed order, so nobody could find one by its number."""
        return f"the row with id {show(id_)}" if (id_ := self._ids_by_line.get(line)) else "a row"

    def _follow(self, wanted: str, full: bool) -> str:
        if (cursor := find_column(self._names, wanted, self.title)) is None:
            message = f"it has no column {show(wanted)} for the cursor; {describe_columns(self._names)}"
            raise file_error(self.title, message)
        sees_edits = self._rows.add_checksums()
        saved = self._before.bookmarks.get(self.query.digest)
        if full or saved is None or saved.columns != self._columns_digest():
            return cursor
        try:
            self._unread_checksum = self._rows.follow(self._given[cursor], saved.position)
        except LedgerError:  # the column may now be of another type
            raise CursorMissedError(self.query.kind) from None
        self.replaced = saved.checksum - self._unread_checksum
        if not sees_edits:
            self._notes.append(
                f"on this kind of database, a cursor misses edits of {self.query.kind} that do not raise it; "
                "a run with --full finds them"
            )
        return cursor

    def _columns_digest(self) -> str:
        return sha256(repr(self._names).encode()).hexdigest()[:12]

    def _chunks(self) -> Iterator[Chunk]:
        # A mapping with paths, or with `in_force`, reads twice.
        self._lines = self._read_checksum = 0
        self._blank = {}
        for fetched in self._rows.chunks():
            lines = range(self._lines + 1, self._lines + 1 + len(fetched.columns[0]))
            self._lines += len(lines)
            self._chunk, self._checksums = Chunk(lines, self._cells(fetched)), fetched.checksums
            if self._cursor is not None:
                self._read_checksum += sum(fetched.checksums or ())
                self._advance(cursors := fetched.columns[self._names.index(self._cursor)])
                if self.query.mapping.wide:
                    rows = self._blank | dict(
                        zip(lines, zip(cursors, fetched.checksums or (), strict=True), strict=True)
                    )
                    self._blank = {
                        line: row for line, row in rows.items() if is_reread(row[0], self._position)
                    }
            yield self._chunk

    def _cells(self, fetched: Fetched) -> dict[str, Cells]:
        columns = {
            name: respelt(cells, self._scale(index, cells) if name in self._roles.texts else None)
            for index, (name, cells) in enumerate(zip(self._names, fetched.columns, strict=True))
        }
        for (name, copy), instants in zip(self._copies.items(), fetched.instants, strict=True):
            columns |= {copy: columns[name], name: instants}
        return columns

    def _scale(self, index: int, cells: Cells) -> int | None:
        """Numbers keep the decimal places that their column first had, or the id 7 would become 7.00."""
        key = f"{self.query.kind}.{self._names[index]}"
        if key not in self._before.scales and key not in self.scales:
            first = next((cell for cell in cells if cell is not None), None)
            scale = self._rows.scale(index) if isinstance(first, Decimal) else 0
            if first is not None and scale is not None:
                self.scales[key] = scale
        return self._before.scales.get(key, self.scales.get(key))

    def _advance(self, cells: Cells) -> None:
        first = next((cell for cell in cells if cell is not None), None)
        if first is not None and not can_be_position(first):
            raise InvalidValueError(
                f"{self.title}: the cursor must be a number, a time or text, not {show(first)}"
            )
        self._position = furthest(cells if self._position is None else (self._position, *cells))

    def _checksums_of(self, batch: ColumnBatch) -> Cells | None:
        lines = self._chunk.lines
        if self._checksums is None or len(batch.lines) == len(lines):
            return self._checksums
        return [self._checksums[line - lines[0]] for line in batch.lines]

    def _leave_out_nameless(self, lines: list[int]) -> None:
        problems = [RowProblem(source=self.title, line=line, unit="row", message=_NO_ID) for line in lines]
        if len(lines) == self._lines > 1 and self._roles.id is None:
            raise BadRowsError(problems[:1])  # the column is missing, and once is enough to say so
        self._leave_out(problems)

    def _leave_out(self, problems: list[RowProblem]) -> None:
        for problem in problems[: MAX_PROBLEMS + 1]:
            is_binary = (problem.value or "").startswith(("b'", 'b"'))
            self._keep(replace(problem, message=problem.message + _BINARY * is_binary))
        if self._strict:
            raise BadRowsError(self._problems)
        lines = {problem.line for problem in problems}
        self.left_out += len(lines)
        self._unreadable += len(lines)
        if self._roles.id is not None:
            ids, first = self._chunk.columns[self._roles.id], self._chunk.lines[0]
            by_line = {line: cell_text(ids[line - first]) for line in lines}
            self._spare([*by_line.values()])
            self._ids_by_line |= {
                each.line: by_line[each.line] for each in self._problems if each.line in lines
            }
        if self._before.version == 0 and self._unreadable >= _PLENTY_OF_BAD_ROWS:
            self.stop_if_mostly_bad()

    def _keep(self, problem: RowProblem) -> None:
        if len(self._problems) <= MAX_PROBLEMS:
            self._problems.append(problem)

    def _spare(self, ids: list[str]) -> None:
        if self._bad_ids is not None:
            self._bad_ids.update(ids)
            if len(self._bad_ids) > _MOST_IDS_KEPT:
                self._bad_ids = None
