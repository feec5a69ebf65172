"""A file of assignments that another system drew, with the columns `subject_id`, `withheld` and `assigned_at`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from advice_ledger.analysis.effect.trials import Allocation
from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.tables import Row, Warn, read_rows
from advice_ledger.files.importing.mapping import FileMapping
from advice_ledger.files.parsing.dates import DateReader
from advice_ledger.instants import parse_instant
from advice_ledger.values import check_boolean, check_id, convert


def read_allocations(
    path: str | Path, warn: Warn, options: Mapping[str, str | None]
) -> list[tuple[Allocation, Callable[[str], Exception]]]:
    """Return each row's assignment, with a maker of errors that name its line."""
    mapping = convert(FileMapping, options, "the options")
    dates = mapping.date_reader()
    rows = read_rows(path, warn, required=Allocation._fields, encoding=mapping.encoding)
    return [(_read(row, dates), replace(row, cells={}).error) for row in rows]


def _read(row: Row, dates: DateReader) -> Allocation:
    subject_id, withheld = row.text("subject_id"), row.boolean("withheld")
    try:
        at = dates.read(row.cells["assigned_at"], "assigned_at")
        return Allocation(
            check_id(subject_id, "subject_id"),
            check_boolean(withheld, "withheld"),
            parse_instant(at, "assigned_at"),
        )
    except InvalidValueError as error:
        raise row.error(str(error), error.field) from None
