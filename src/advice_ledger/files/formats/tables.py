"""Any supported file as tables (`open_tables`), or as rows with their line numbers (`read_rows`)."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.chunks import (
    Table,
    fold,
    header_score,
    is_empty,
    names_totals,
    refuse_repeats,
)
from advice_ledger.files.formats.delimited import read_delimited
from advice_ledger.files.formats.frames import read_parquet
from advice_ledger.files.formats.json_tables import read_json
from advice_ledger.files.formats.nested import example_paths, with_paths
from advice_ledger.files.formats.sheets import read_workbook
from advice_ledger.files.formats.sources import Source, as_text, open_source
from advice_ledger.files.parsing.cells import is_nan, placeholders, read_boolean, read_text
from advice_ledger.files.parsing.numerals import NumberReader
from advice_ledger.files.problems import BadRowsError, RowProblem, file_error
from advice_ledger.text import listed, show

JSON_LINES = {".jsonl", ".ndjson"}
_DELIMITED = {".csv", ".tsv", ".tab"}
SUFFIXES = {*_DELIMITED, *JSON_LINES, ".json", ".txt", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet"}

Warn = Callable[[str], None]

_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_T = TypeVar("_T")


def split_name(path: str | Path) -> tuple[str, str]:
    """Return `("Pairs", ".csv")` for `data/Pairs.CSV.gz`."""
    name = Path(Path(path).stem) if Path(path).suffix.lower() == ".gz" else Path(path)
    return name.stem, name.suffix.lower()


@contextmanager
def open_tables(
    path: str | Path,
    wanted: Iterable[str] = (),
    *,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
) -> Iterator[list[Table]]:
    """Open a file (`-` is standard input) by its content. The names in `wanted` help to find its header."""
    with open_source(path) as source:
        yield _tables(source, {fold(name) for name in wanted}, encoding, separator, sheet)


def _tables(
    source: Source, wanted: Collection[str], encoding: str | None, separator: str | None, sheet: str | None
) -> list[Table]:
    title, suffix = split_name(source.name)
    with source.binary() as stream:
        mark = stream.read(4)
    if mark in _WORKBOOK_MARKS:
        return read_workbook(source, title, wanted, sheet)
    if mark == b"PAR1":
        return [read_parquet(source, title)]
    text = as_text(source, encoding)
    with text.open() as characters:
        start = characters.read(65536).lstrip()
    if not start:
        raise file_error(source.name, "it is empty")
    if suffix in {*JSON_LINES, ".json"} or (start[0] in "[{" and suffix not in _DELIMITED):
        return read_json(text, title, wanted, named_lines=suffix in JSON_LINES)
    return [read_delimited(text, title, wanted, separator)]


def find_column(names: Iterable[str], wanted: str, source: str) -> str | None:
    """Return the column called `wanted`, whatever its case and spacing."""
    found = [name for name in dict.fromkeys(names) if fold(name) == fold(wanted)]
    if len(found) > 1:
        raise file_error(source, f"the columns {listed(map(show, found))} both mean {show(wanted)}; keep one")
    return found[0] if found else None


def require_columns(table: Table, wanted: Iterable[str]) -> None:
    for name in wanted:
        if find_column(table.names, name, table.source) is None:
            raise file_error(table.source, f"it has no column {show(name)}; {describe_columns(table.names)}")


def describe_columns(names: Sequence[str]) -> str:
    return f"its columns are {listed(map(show, names), most=12)}" if names else "it has no columns"


def describe_table(table: Table) -> str:
    paths = example_paths(table)
    nested = f", and paths such as {listed(map(show, paths))} name their parts" if paths else ""
    return describe_columns(table.names) + nested


@dataclass(frozen=True, slots=True)
class Row:
    """One row. `cells` holds what the file gave, without the empty cells; a reader gives `None` for those."""

    table: Table
    line: int
    cells: Mapping[str, Any]
    _numbers: dict[str, NumberReader]
    _warn_once: Callable[[str, str], None]

    def text(self, column: str) -> str | None:
        text = self._read(column, read_text)
        if text and text != text.strip():
            self._warn_once(column, f"{column} {show(text)} has spaces around it, and was kept so")
        elif column.endswith("id") and placeholders([text]):
            self._warn_once(
                column,
                f"{column} {show(text)} is what programs write when they have none; its rows count as one thing",
            )
        return text

    def number(self, column: str) -> float | None:
        if column not in self._numbers:
            self._numbers[column] = NumberReader(column, has_flag=False)
        return self._read(column, lambda cell, _: self._numbers[column](cell))

    def boolean(self, column: str) -> bool | None:
        return self._read(column, read_boolean)

    def error(self, message: str, column: str | None = None) -> BadRowsError:
        """Return an error that names this row's file and line."""
        source, unit = self.table.source, self.table.unit
        return BadRowsError(
            [RowProblem(source=source, unit=unit, line=self.line, column=column, message=message)]
        )

    def _read(self, column: str, read: Callable[[object, str], _T]) -> _T:
        try:
            return read(self.cells.get(column), column)
        except InvalidValueError as error:
            raise self.error(str(error), column) from None


def read_rows(
    path: str | Path,
    warn: Warn,
    *,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    encoding: str | None = None,
) -> Iterator[Row]:
    """Yield a file's rows. A column that is asked for is keyed as it was asked for, and others as they stand.

    A `required` column must be in the header, and have a value in every row. `warn` hears of each guess
    about the file, such as its encoding.
    """
    asked = [*required, *optional]
    with open_tables(path, asked, encoding=encoding) as tables:
        table = max(tables, key=lambda each: header_score(each.names, set(map(fold, asked)))[0])
        table = with_paths(table, asked)
        refuse_repeats(table, table.names)
        for warning in table.warnings:
            warn(f"{table.source}: {warning}")
        require_columns(table, required if table.names else ())
        for row in _rows(table, asked, warn):
            for name in required:
                if is_empty(row.cells.get(name)):
                    raise row.error(f"{name} is empty", name)
            yield row


def _rows(table: Table, asked: Sequence[str], warn: Warn) -> Iterator[Row]:
    numbers: dict[str, NumberReader] = {}
    warned: set[str] = set()
    last = None

    def warn_once(column: str, message: str) -> None:
        if column not in warned:
            warned.add(column)
            warn(f"{table.source}: {message}")

    for chunk in table.chunks():
        if chunk.broken:
            raise BadRowsError(chunk.broken)
        spellings = {find_column(chunk.columns, name, table.source): name for name in asked}
        keys = [spellings.get(name, name) for name in chunk.columns]
        for line, *cells in zip(chunk.lines, *chunk.columns.values(), strict=True):
            filled = {
                key: cell for key, cell in zip(keys, cells, strict=True) if is_nan(cell) or not is_empty(cell)
            }
            yield (last := Row(table, line, filled, numbers, warn_once))
    if last and names_totals(last.cells.values()):
        warn(
            f"{table.source}: {table.unit} {last.line} looks like a row of totals, but was read like the others"
        )
