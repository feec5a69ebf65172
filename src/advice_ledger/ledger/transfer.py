"""Moving a whole ledger between its database and a folder."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from advice_ledger import __version__
from advice_ledger.errors import ConflictError, SchemaError
from advice_ledger.files.exports import reading, writing
from advice_ledger.files.exports.manifest import (
    MANIFEST_NAME,
    Manifest,
    TableFile,
    check_tables,
    read_manifest,
)
from advice_ledger.files.exports.writing import Rows
from advice_ledger.files.problems import file_error
from advice_ledger.files.publishing import new_folder
from advice_ledger.ledger.context import Context
from advice_ledger.ledger.import_run import Progress
from advice_ledger.records import Kind
from advice_ledger.store import dumping
from advice_ledger.store.database import Database
from advice_ledger.store.schema import REVISIONS
from advice_ledger.store.tables.records import RECORD_TABLES
from advice_ledger.text import printable, show

if TYPE_CHECKING:
    from sqlalchemy import Connection


class _Meter:
    def __init__(self, progress: Progress | None) -> None:
        self._progress = progress
        self._done = 0

    def add(self, rows: int) -> None:
        self._done += rows
        if self._progress is not None:
            self._progress(self._done)

    def counting(self, batches: Iterable[Rows]) -> Iterator[Rows]:
        for rows in batches:
            yield rows
            self.add(len(rows))


def export(context: Context, folder: Path, progress: Progress | None) -> Manifest:
    meter, tables = _Meter(progress), []
    with context.database.reading(consistent=True) as connection:
        dumping.require_one_moment(connection)
        started = context.now()
        with new_folder(folder, last=MANIFEST_NAME) as draft:
            for name, layout in dumping.layouts().items():
                with closing(dumping.dump_rows(connection, name)) as batches:
                    tables.append(writing.write_table(draft, name, layout, meter.counting(batches)))
            manifest = Manifest(
                schema_revision=REVISIONS[-1], release=__version__, exported_at=started, tables=tuple(tables)
            )
            writing.write_manifest(draft, manifest)
    return manifest


def restore(context: Context, folder: Path, progress: Progress | None) -> tuple[Manifest, bool]:
    """Return the export's manifest, and whether it was loaded: not if the ledger held it already."""
    manifest, database = read_manifest(folder), context.database
    if manifest.schema_revision != REVISIONS[-1]:
        with _upgraded(context, folder, manifest) as upgraded:
            return restore(context, upgraded, progress)
    check_tables(folder, manifest, dumping.layouts())
    _verify(folder, manifest)

    def load_if_empty(connection: "Connection") -> bool:
        if not dumping.claim_if_empty(connection):
            return False
        _load(connection, folder, manifest, _Meter(progress))
        dumping.refresh_statistics(connection)
        return True

    loaded = database.write(load_if_empty, create=True)
    if not loaded and not database.read(lambda each: _holds(each, manifest.tables), consistent=True):
        raise ConflictError(
            f"the ledger at {database.name} is not empty, and differs from this export; "
            "restore into a new database or schema"
        )
    return manifest, loaded


def count_records(manifest: Manifest) -> dict[Kind, int]:
    rows = {table.name: table.rows for table in manifest.tables}
    return {kind: rows[table.name] for kind, table in RECORD_TABLES.items()}


@contextmanager
def _upgraded(context: Context, folder: Path, manifest: Manifest) -> Iterator[Path]:
    """Yield an older export as this release would have written it. The migrations do the work, on a copy."""
    if manifest.schema_revision not in REVISIONS:
        raise SchemaError(
            f"the export at {printable(str(folder))} has schema {show(manifest.schema_revision)}, which is "
            f"newer than this release knows ({REVISIONS[-1]}); install a newer advice-ledger"
        )
    _verify(folder, manifest)
    with tempfile.TemporaryDirectory(prefix="advice-ledger-") as scratch:
        copy = Path(scratch, "older.db")
        with dumping.older_database(copy, manifest.schema_revision) as (connection, tables):
            check_tables(folder, manifest, tables)
            _load(connection, folder, manifest, _Meter(None))
        with closing(Database(dumping.sqlite_url(copy), schema_name=None, create=False)) as database:
            database.upgrade()
            export(replace(context, database=database), Path(scratch, "export"), None)
        yield Path(scratch, "export")


def _verify(folder: Path, manifest: Manifest) -> None:
    for table in manifest.tables:
        reading.verify_table(folder, table)


def _load(connection: "Connection", folder: Path, manifest: Manifest, meter: _Meter) -> None:
    for table in manifest.tables:
        for lines in reading.read_table(folder, table):
            try:
                dumping.load_rows(connection, table.name, dict(table.columns), lines.columns)
            except dumping.RowsRefusedError as error:
                place = f"{table.path_in(folder)}, lines {lines.first} to {lines.last}"
                raise file_error(place, f"the database refuses a row: {error}") from error
            meter.add(lines.last - lines.first + 1)


def _holds(connection: "Connection", tables: Iterable[TableFile]) -> bool:
    """Whether exporting the ledger would give these very files."""
    smallest_first = sorted(tables, key=lambda table: table.rows)
    return all(dumping.count_rows(connection, each.name) == each.rows for each in smallest_first) and all(
        writing.checksum(dumping.dump_rows(connection, each.name)) == each.sha256 for each in smallest_first
    )
