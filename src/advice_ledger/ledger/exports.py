"""Moving a whole ledger between its database and a folder."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from advice_ledger import __version__
from advice_ledger.analysis.filters import GradeFilters
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.errors import ConflictError, SchemaError
from advice_ledger.files.exports import (
    MANIFEST_NAME,
    Manifest,
    Rows,
    TableFile,
    check_tables,
    checksum,
    read_manifest,
    read_table,
    verify_table,
    write_manifest,
    write_table,
)
from advice_ledger.files.grade_reports import write_grade_report
from advice_ledger.files.paths import PathLike, check_path, new_folder
from advice_ledger.files.problems import file_error
from advice_ledger.ledger.context import Context, HasContext, Progress
from advice_ledger.ledger.overview import iter_grades
from advice_ledger.records import Kind
from advice_ledger.results import Result
from advice_ledger.store.bulk.dump import (
    RowsRefusedError,
    claim_if_empty,
    count_table,
    dump_rows,
    layouts,
    load_rows,
    older_database,
    refresh_statistics,
    require_one_moment,
    sqlite_url,
)
from advice_ledger.store.db.database import Database
from advice_ledger.store.db.dialects import chunks
from advice_ledger.store.db.schema import REVISIONS
from advice_ledger.store.records import revisions
from advice_ledger.store.tables.records import RECORD_TABLES
from advice_ledger.text import printable, show

if TYPE_CHECKING:
    from sqlalchemy import Connection

_TEXTS_AT_ONCE = 500


@dataclass(frozen=True, kw_only=True, slots=True)
class Exported(Result):
    """`records` counts every revision of the four kinds of record, and `rows` all else too."""

    path: str
    records: int
    rows: int


@dataclass(frozen=True, kw_only=True, slots=True)
class Restored(Result):
    """Each counts records, as an import does. Their snapshots, retractions and so on come with them."""

    added: int
    duplicates: int
    added_by_kind: Mapping[Kind, int]


class ExportMethods(HasContext):
    def export(self, path: PathLike, *, progress: Progress | None = None) -> Exported:
        """Write the whole ledger, as it is at one moment, to a new or empty folder.

        Tokens and webhooks stay behind. `progress` hears how many rows are done so far.
        """
        folder = Path(check_path(path))
        manifest = _export(self._context, folder, progress)
        records = sum(_count_records(manifest).values())
        return Exported(path=str(folder), records=records, rows=sum(each.rows for each in manifest.tables))

    def restore(self, path: PathLike, *, progress: Progress | None = None) -> Restored:
        """Load what `export` wrote, in this or any earlier release, into an empty ledger in one transaction.

        If the ledger holds exactly that export, nothing is added. If it holds anything else, that is a
        `ConflictError`.
        """
        manifest, loaded = _restore(self._context, Path(check_path(path)), progress)
        counts = _count_records(manifest)
        if not loaded:
            return Restored(added=0, duplicates=sum(counts.values()), added_by_kind={})
        return Restored(added=sum(counts.values()), duplicates=0, added_by_kind=counts)

    def write_grades(
        self,
        path: PathLike,
        *,
        after: str | None = None,
        limit: int | None = None,
        **filters: Unpack[GradeFilters],
    ) -> int:
        """Write what `grades` returns to a `.csv` or `.xlsx` file, and return how many there were."""
        found = iter_grades(self._context, filters, after=after, limit=limit)
        return write_grade_report(Path(check_path(path)), found, partial(_with_advice, self._context))


def _with_advice(context: Context, snapshots: Iterable[Snapshot]) -> Iterator[tuple[Snapshot, str | None]]:
    for some in chunks(snapshots, _TEXTS_AT_ONCE):
        keys = {(each.grade.recommendation_id,) for each in some}
        found = context.database.read(partial(revisions.load_rows, kind=Kind.RECOMMENDATIONS, keys=keys))
        texts = {id_: rows[-1]["text"] for (id_,), rows in found.items()}
        yield from ((each, texts.get(each.grade.recommendation_id)) for each in some)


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


def _export(context: Context, folder: Path, progress: Progress | None) -> Manifest:
    meter, tables = _Meter(progress), []
    with context.database.reading(consistent=True) as connection:
        require_one_moment(connection)
        started = context.now()
        with new_folder(folder, last=MANIFEST_NAME) as draft:
            for name, layout in layouts().items():
                with closing(dump_rows(connection, name)) as batches:
                    tables.append(write_table(draft, name, layout, meter.counting(batches)))
            manifest = Manifest(
                schema_revision=REVISIONS[-1], release=__version__, exported_at=started, tables=tuple(tables)
            )
            write_manifest(draft, manifest)
    return manifest


def _restore(context: Context, folder: Path, progress: Progress | None) -> tuple[Manifest, bool]:
    """Return the export's manifest, and whether it was loaded: not if the ledger held it already."""
    manifest, database = read_manifest(folder), context.database
    if manifest.schema_revision != REVISIONS[-1]:
        with _upgraded(context, folder, manifest) as upgraded:
            return _restore(context, upgraded, progress)
    check_tables(folder, manifest, layouts())
    _verify(folder, manifest)

    def load_if_empty(connection: "Connection") -> bool:
        if not claim_if_empty(connection):
            return False
        _load(connection, folder, manifest, _Meter(progress))
        refresh_statistics(connection)
        return True

    loaded = database.write(load_if_empty, create=True)
    if not loaded and not database.read(lambda each: _holds(each, manifest.tables), consistent=True):
        raise ConflictError(
            f"the ledger at {database.name} is not empty, and differs from this export; "
            "restore into a new database or schema"
        )
    return manifest, loaded


def _count_records(manifest: Manifest) -> dict[Kind, int]:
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
        with older_database(copy, manifest.schema_revision) as (connection, tables):
            check_tables(folder, manifest, tables)
            _load(connection, folder, manifest, _Meter(None))
        with closing(Database.open(sqlite_url(copy), create=False)) as database:
            database.upgrade()
            _export(replace(context, database=database), Path(scratch, "export"), None)
        yield Path(scratch, "export")


def _verify(folder: Path, manifest: Manifest) -> None:
    for table in manifest.tables:
        verify_table(folder, table)


def _load(connection: "Connection", folder: Path, manifest: Manifest, meter: _Meter) -> None:
    for table in manifest.tables:
        for lines in read_table(folder, table):
            try:
                load_rows(connection, table.name, dict(table.columns), lines.columns)
            except RowsRefusedError as error:
                place = f"{table.path_in(folder)}, lines {lines.first} to {lines.last}"
                raise file_error(place, f"the database refuses a row: {error}") from error
            meter.add(lines.last - lines.first + 1)


def _holds(connection: "Connection", tables: Iterable[TableFile]) -> bool:
    """Whether exporting the ledger would give these very files."""
    smallest_first = sorted(tables, key=lambda table: table.rows)
    return all(count_table(connection, each.name) == each.rows for each in smallest_first) and all(
        checksum(dump_rows(connection, each.name)) == each.sha256 for each in smallest_first
    )
