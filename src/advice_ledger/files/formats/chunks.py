"""The one shape that every format is read into: named columns, a few thousand rows at a time."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import length_hint
from typing import Any

from advice_ledger.files.parsing.cells import is_nan
from advice_ledger.files.problems import RowProblem, file_error
from advice_ledger.text import plural, show

CHUNK_ROWS = 4096
CHUNK_BYTES = 1024 * 1024
MAX_COLUMNS = 2000
MAX_HEADER_LINE = 50

UNNAMED = re.compile(r"column \d+|Unnamed: \d+")

_TOTALS = re.compile(r"\s*(grand |sub-?)?(totals?|sum|average|mean)\s*:?\s*", re.IGNORECASE)

Cells = Sequence[Any]


@dataclass(frozen=True, slots=True)
class Chunk:
    """Cells as the file gave them. `broken` has the rows that could not even be split into cells."""

    lines: Sequence[int]
    columns: Mapping[str, Cells]
    broken: Sequence[RowProblem] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Table:
    """A file, a sheet or a frame. Each call of `chunks` reads it from the start.

    `title` is the name of the sheet or file. JSON has no header, so its later chunks can add to `names`.
    `index` is the column that a Parquet file holds only as a note. `has_marked_times` says that some cells
    are an `UnmarkedUtc`, a `Midnight` or a `WholeDay`.
    """

    source: str
    title: str
    names: Sequence[str]
    chunks: Callable[[], Iterator[Chunk]]
    unit: str = "line"
    separator: str | None = None
    warnings: Sequence[str] = ()
    index: str | None = None
    has_marked_times: bool = False


def fold(name: str) -> str:
    """Return what `subject_id`, `subjectId` and ` Subject ID` have in common."""
    return re.sub(r"[\s_.\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name)).casefold()


def is_empty(cell: object) -> bool:
    return not cell.strip() if isinstance(cell, str) else cell is None or is_nan(cell)


def names_totals(row: Iterable[object]) -> bool:
    """Whether a row begins with a word such as Total."""
    first = next((cell for cell in row if not is_empty(cell)), None)
    return isinstance(first, str) and _TOTALS.fullmatch(first) is not None


def header_score(row: Iterable[object], wanted: Collection[str]) -> tuple[int, int]:
    """Rank a row as the header: by the folded names in `wanted` that it has, or failing that by its width."""
    cells = [cell for cell in islice(row, MAX_COLUMNS + 1) if not is_empty(cell)]
    known = len({fold(cell) for cell in cells if isinstance(cell, str)}.intersection(wanted))
    return known, 0 if known > 1 else len(cells)


def column_names(header: Sequence[str], source: str) -> list[str]:
    """Return the names of a header's cells. One with no name is called `column 3`."""
    if len(header) > MAX_COLUMNS:
        raise file_error(source, f"it has {len(header):,} columns; the limit is {MAX_COLUMNS:,}")
    return [name.strip() or f"column {number}" for number, name in enumerate(header, 1)]


def refuse_repeats(table: Table, used: Container[str], remedy: str = "rename or remove one") -> None:
    """A chunk has only the last column of each name, so a repeated name must not be used."""
    for name, count in Counter(table.names).items():
        if count > 1 and name in used:
            raise file_error(table.source, f"{count} columns are called {show(name)}; {remedy}")


def above_header(count: int, unit: str) -> list[str]:
    return [f"passed over {plural(count, unit)} above the header"] if count else []


def from_rows(
    names: Sequence[str], lines: Sequence[int], rows: Sequence[Cells], broken: Sequence[RowProblem] = ()
) -> Chunk:
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return Chunk(lines, dict(zip(names, columns, strict=True)), broken)


def cut_to_size(chunk: Chunk) -> Iterator[Chunk]:
    """Halve a chunk of long cells. Each row's metadata is a copy, even where rows share their text."""
    half = len(chunk.lines) // 2
    if not half or sum(map(length_hint, chain(*chunk.columns.values()))) <= 4 * CHUNK_BYTES:
        yield chunk
        return
    for part, broken in ((slice(half), chunk.broken), (slice(half, None), ())):
        columns = {name: cells[part] for name, cells in chunk.columns.items()}
        yield from cut_to_size(Chunk(chunk.lines[part], columns, broken))
