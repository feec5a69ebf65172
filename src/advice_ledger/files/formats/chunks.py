"""The one shape that every format is read into: named columns, a few thousand rows at a time."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from advice_ledger.files.problems import RowProblem, file_error
from advice_ledger.text import plural, show

CHUNK_ROWS = 4096
MAX_COLUMNS = 2000
MAX_HEADER_LINE = 50

UNNAMED = re.compile(r"column \d+|Unnamed: \d+")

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
    """

    source: str
    title: str
    names: Sequence[str]
    chunks: Callable[[], Iterator[Chunk]]
    unit: str = "line"
    separator: str | None = None
    warnings: Sequence[str] = ()


def fold(name: str) -> str:
    """Return what `subject_id`, `subjectId` and ` Subject ID` have in common."""
    return re.sub(r"[\s_.\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name)).casefold()


def is_empty(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def header_score(row: Iterable[object], wanted: Collection[str]) -> tuple[int, int]:
    """Rank a row as the header: by the folded names in `wanted` that it has, or failing that by its width."""
    cells = [cell for cell in islice(row, MAX_COLUMNS + 1) if not is_empty(cell)]
    known = len({fold(cell) for cell in cells if isinstance(cell, str)}.intersection(wanted))
    return known, 0 if known > 1 else len(cells)


def column_names(header: Sequence[str], source: str) -> list[str]:
    """Return distinct names for a header's cells. One with no name is called `column 3`."""
    if len(header) > MAX_COLUMNS:
        raise file_error(source, f"it has {len(header):,} columns; the limit is {MAX_COLUMNS:,}")
    names = [name.strip() or f"column {number}" for number, name in enumerate(header, 1)]
    for name, count in Counter(names).items():
        if count > 1:
            raise file_error(source, f"{count} columns are called {show(name)}; rename or remove one")
    return names


def above_header(count: int, unit: str) -> list[str]:
    return [f"passed over {plural(count, unit)} above the header"] if count else []


def from_rows(
    names: Sequence[str], lines: Sequence[int], rows: Sequence[Cells], broken: Sequence[RowProblem] = ()
) -> Chunk:
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return Chunk(lines, dict(zip(names, columns, strict=True)), broken)
