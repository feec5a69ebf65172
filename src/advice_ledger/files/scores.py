"""A file of items to rank, with the columns `id` and `score`."""

from pathlib import Path

from advice_ledger.analysis.ranking import RankedScore
from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.tables import (
    Row,
    Warn,
    read_rows,
    require_columns,
)
from advice_ledger.files.parsing.cells import cell_text, plain
from advice_ledger.files.parsing.numerals import NumberReader
from advice_ledger.files.problems import file_error

MOST_SCORES = 200_000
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
    numbers, scores, table, scored = NumberReader(score_column, decimal), list[RankedScore](), None, False
    for row in read_rows(path, warn, required=[id_column], optional=[score_column], encoding=encoding):
        table, scored = row.table, scored or score_column in row.cells
        if len(scores) == MOST_SCORES:
            message = (
                f"it has more than {MOST_SCORES:,} rows; rank only the best, which gives the same winner"
            )
            raise file_error(table.source, message)
        scores.append(RankedScore(id=row.text(id_column) or "", score=_score(row, score_column, numbers)))
    if table and not scored:
        require_columns(table, [score_column])
    return scores


def _score(row: Row, column: str, numbers: NumberReader) -> float | None:
    cell = row.cells.get(column)
    if plain(cell_text(cell)).lstrip("+-") in _UNUSABLE:
        return None
    try:
        return numbers(cell)
    except InvalidValueError as error:
        raise row.error(str(error), column) from None
