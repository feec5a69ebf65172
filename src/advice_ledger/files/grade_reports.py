"""Grades as a CSV file or a workbook, in which nobody's text becomes a formula."""

import csv
import tempfile
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import Any

from advice_ledger.analysis.grading.prose import finding_of, warnings_on
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.extras import needs_extra
from advice_ledger.files.formulas import defused
from advice_ledger.files.paths import new_file
from advice_ledger.files.problems import file_error
from advice_ledger.results import to_plain

_COLUMNS: Mapping[str, Callable[[Snapshot], object]] = {
    "decision_id": attrgetter("decision_id"),
    "recommendation_id": attrgetter("grade.recommendation_id"),
    "subject_id": attrgetter("grade.subject_id"),
    "check_key": attrgetter("grade.check_key"),
    "source": attrgetter("source"),
    "status": attrgetter("grade.status"),
    "decided_at": attrgetter("grade.decided_at"),
    "verdict": attrgetter("grade.verdict"),
    "rule": attrgetter("grade.rule"),
    "finding": lambda each: finding_of(each.grade),
    "baseline_bad": attrgetter("grade.baseline.bad"),
    "baseline_observations": attrgetter("grade.baseline.observations"),
    "baseline_bad_rate": attrgetter("grade.baseline.bad_rate"),
    "result_bad": attrgetter("grade.result.bad"),
    "result_observations": attrgetter("grade.result.observations"),
    "result_bad_rate": attrgetter("grade.result.bad_rate"),
    "bad_rate_delta": attrgetter("grade.bad_rate_delta"),
    "refusal_codes": lambda each: " ".join(each.grade.refusal_codes),
    "warnings": lambda each: " ".join(warnings_on(each.grade)),
    "superseded_at": attrgetter("grade.superseded_at"),
    "number": attrgetter("number"),
    "graded_at": attrgetter("graded_at"),
    "stale": attrgetter("stale"),
}

_SHEET_COLUMNS = (*_COLUMNS, "advice")
_ROWS_IN_A_SHEET = 1_048_575
_FIRST_YEAR = 1901  # Excel has no dates before 1900, and counts a day too many in that year.

# Puts the text of its advice beside each snapshot.
WithAdvice = Callable[[Iterable[Snapshot]], Iterable[tuple[Snapshot, str | None]]]


def write_grade_report(path: Path, snapshots: Iterable[Snapshot], with_advice: WithAdvice) -> int:
    """Write the format that the name's ending asks for, and return the number of grades."""
    if (suffix := path.suffix.lower()) not in (".csv", ".xlsx"):
        raise file_error(str(path), "grades are written as .csv or .xlsx")
    with new_file(path) as draft:
        if suffix == ".csv":
            return _write_csv(draft, (to_plain(_cells(each)) for each in snapshots))
        return _write_workbook(draft, ([*_cells(each), text] for each, text in with_advice(snapshots)))


def _cells(snapshot: Snapshot) -> list[object]:
    return [cell(snapshot) for cell in _COLUMNS.values()]


def _write_csv(path: Path, rows: Iterable[list[Any]]) -> int:
    count = 0
    # Without the byte-order mark, Excel reads UTF-8 as the system's own encoding.
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(_COLUMNS)
        for row in rows:
            writer.writerow(defused(cell) if isinstance(cell, str) else cell for cell in row)
            count += 1
    return count


def _write_workbook(path: Path, rows: Iterable[list[Any]]) -> int:
    with needs_extra("excel", "writing a workbook"):
        import xlsxwriter

    count = 0
    with (
        path.open("wb") as stream,
        tempfile.TemporaryDirectory(prefix="advice-ledger-") as spool,
        xlsxwriter.Workbook(stream, {"constant_memory": True, "tmpdir": spool, "use_zip64": True}) as book,
    ):
        sheet, as_instant = _add_sheet(book), book.add_format({"num_format": 'yyyy-mm-dd hh:mm:ss "UTC"'})
        for row in rows:
            if count and count % _ROWS_IN_A_SHEET == 0:
                sheet = _add_sheet(book)
            for column, cell in enumerate(row):
                _write_cell(sheet, count % _ROWS_IN_A_SHEET + 1, column, cell, as_instant)
            count += 1
    return count


def _add_sheet(book: Any) -> Any:
    number = len(book.worksheets()) + 1
    sheet = book.add_worksheet("Grades" if number == 1 else f"Grades {number}")
    sheet.set_column(0, len(_COLUMNS) - 1, 24)
    sheet.set_column(len(_COLUMNS), len(_COLUMNS), 60)
    sheet.write_row(0, 0, _SHEET_COLUMNS, book.add_format({"bold": True}))
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, _ROWS_IN_A_SHEET, len(_COLUMNS))
    return sheet


def _write_cell(sheet: Any, row: int, column: int, cell: object, as_instant: Any) -> None:
    if isinstance(cell, datetime) and cell.year >= _FIRST_YEAR:
        sheet.write_datetime(row, column, cell.replace(tzinfo=None), as_instant)
    elif not isinstance(cell := to_plain(cell), str):
        sheet.write(row, column, cell)
    elif cell:  # `write` would make formulas and links of some text
        sheet.write_string(row, column, cell)
