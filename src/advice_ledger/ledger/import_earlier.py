"""Before an import: whether the ledger holds a file as an earlier release read it."""

from contextlib import suppress
from dataclasses import replace

from advice_ledger.batches import ColumnBatch
from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.chunks import Table
from advice_ledger.files.importing.earlier import earlier_readings
from advice_ledger.files.importing.inputs import Inputs
from advice_ledger.files.importing.mapping import FileMapping
from advice_ledger.store.bulk.known import Known, count_known
from advice_ledger.store.db.database import Database
from advice_ledger.text import plural


def as_imported_before(database: Database, mapping: FileMapping, table: Table, *, update: bool) -> Table:
    """Return the table with a warning if need be, and read the earlier way if its rows are then duplicates."""
    for earlier in earlier_readings(table, mapping):
        then = _count(database, earlier.table, mapping)
        if not then.stored or then.stored <= _count(database, table, mapping).stored:
            continue
        if update and then.has_ids:
            return table
        stored = plural(then.stored, "record")
        found = f"the ledger holds {stored} of this file as an earlier release would have read it, "
        mend = "import it with --update" if then.has_ids else "import it into a new ledger"
        if then.stored >= earlier.share * then.records and earlier.if_new:
            table = earlier.table
            rest = f"They count as duplicates. To mend them, {mend}. If these rows are new, {earlier.if_new}"
        else:
            rest = f"If they are the same, they now count twice: {mend}"
        return replace(table, warnings=[*table.warnings, f"{found}{earlier.how}. {rest}"])
    return table


def _count(database: Database, table: Table, mapping: FileMapping) -> Known:
    # The earlier reading may lack a column. Any fault of today's is for the import itself to report.
    with suppress(InvalidValueError):
        inputs = Inputs([table], mapping, is_whole=False)
        if database.status().state == "current":
            with database.writing(lock_later=True) as connection:
                return count_known(
                    connection, (part for part in inputs.parts() if isinstance(part, ColumnBatch))
                )
    return Known()
