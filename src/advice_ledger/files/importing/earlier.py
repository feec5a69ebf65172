"""How earlier releases read some Parquet and .xlsx files, so that the rows they imported are known again."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple

from advice_ledger.files.formats.chunks import Chunk, Table, fold
from advice_ledger.files.importing.mapping import ALL_FIELDS, FileMapping
from advice_ledger.files.parsing.cells import Midnight, UnmarkedUtc, WholeDay
from advice_ledger.text import show


class EarlierReading(NamedTuple):
    """`how` says what differs, and `if_new` how to have the rows added if they only look like stored ones.

    Where there is no such way, `if_new` is `None`, and the rows must not be taken for duplicates. Otherwise
    the file is read this way if that `share` of it is stored.
    """

    table: Table
    how: str
    if_new: str | None
    share: float = 1


def earlier_readings(table: Table, mapping: FileMapping) -> Iterator[EarlierReading]:
    index = table.index
    is_named = index is not None and fold(index) in {*ALL_FIELDS, *map(fold, mapping.named_columns())}
    if index is not None:
        if_new = None if is_named else f"give them ids with --rename or --build, from {show(index)}"
        # New rows lose little by this reading, so it also suits a file that has grown.
        how = f"without its index {show(index)}, which --drop leaves out too"
        yield EarlierReading(_as_before(table, times=False), how, if_new, share=0.5)
    if table.has_marked_times and mapping.timezone is not None:
        how = "with times that are off by the offset of --timezone"
        yield EarlierReading(_as_before(table, times=True), how, None if is_named else "leave out --timezone")


def _as_before(table: Table, *, times: bool) -> Table:
    def chunks() -> Iterator[Chunk]:
        for chunk in table.chunks():
            columns = {
                name: list(map(_unmarked, cells)) if times else cells
                for name, cells in chunk.columns.items()
                if name != table.index
            }
            yield replace(chunk, columns=columns)

    return replace(
        table, names=[name for name in table.names if name != table.index], chunks=chunks, index=None
    )


def _unmarked(cell: object) -> object:
    if isinstance(cell, (UnmarkedUtc, WholeDay)):
        return datetime.combine(cell.date(), cell.time())
    return date(cell.year, cell.month, cell.day) if isinstance(cell, Midnight) else cell
