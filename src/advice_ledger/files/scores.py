"""A file of items to rank, with the columns `id` and `score`."""

from pathlib import Path

from advice_ledger.analysis.ranking import RankedScore
from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.tables import Row, Warn, describe_columns, find_column, read_rows
from advice_ledger.files.parsing.cells import cell_text, plain
from advice_ledger.files.parsing.numerals import NumberReader
from advice_ledger.files.problems import file_error
from advice_ledger.text import show

_UNUSABLE = frozenset({"nan", "inf", "infinity"})


def read_scores(
    path: str | Path,
    warn: Warn,
    *,
    id_column: str = "id",
    score_column: str = "score",
    encoding: str | None = None,
    decimal: str | None = None,
) -> list[RankedScore]:
    """Return the file's entries in order. A score that is empty, NaN or infinite is read as `None`."""
    rows = list(read_rows(path, warn, required=[id_column], optional=[score_column], encoding=encoding))
    if rows and not any(score_column in row.cells for row in rows):
        table = rows[0].table
        if find_column(table.names, score_column, table.source) is None:
            message = f"it has no column {show(score_column)}; {describe_columns(table.names)}"
            raise file_error(table.source, message)
    numbers = NumberReader(score_column, decimal)
    return [
        RankedScore(id=row.text(id_column) or "", score=_score(row, score_column, numbers)) for row in rows
    ]


def _score(row: Row, column: str, numbers: NumberReader) -> float | None:
    cell = row.cells.get(column)
    if plain(cell_text(cell)).lstrip("+-") in _UNUSABLE:
        return None
    try:
        return numbers(cell)
    except InvalidValueError as error:
        raise row.error(str(error), column) from None
