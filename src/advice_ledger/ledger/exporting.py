"""The `Ledger` methods that export it whole, restore it, and write reports of its grades."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from advice_ledger.analysis.grading.filters import GradeFilters
from advice_ledger.files.grade_reports import write_grade_report
from advice_ledger.files.paths import PathLike, check_path
from advice_ledger.ledger import transfer
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.grades import GradeMethods
from advice_ledger.ledger.import_run import Progress
from advice_ledger.records import Kind
from advice_ledger.results import Result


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
        manifest = transfer.export(self._context, folder, progress)
        records = sum(transfer.count_records(manifest).values())
        return Exported(path=str(folder), records=records, rows=sum(each.rows for each in manifest.tables))

    def restore(self, path: PathLike, *, progress: Progress | None = None) -> Restored:
        """Load what `export` wrote, in this or any earlier release, into an empty ledger in one transaction.

        If the ledger holds exactly that export, nothing is added. If it holds anything else, that is a
        `ConflictError`.
        """
        manifest, loaded = transfer.restore(self._context, Path(check_path(path)), progress)
        counts = transfer.count_records(manifest)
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
        found = GradeMethods(self._context).iter_grades(after=after, limit=limit, **filters)
        return write_grade_report(Path(check_path(path)), found)
