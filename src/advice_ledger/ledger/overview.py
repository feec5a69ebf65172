"""The `Ledger` methods behind the console's pages and the report."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from advice_ledger.analysis.grading.filters import GradeFilter
from advice_ledger.extras import needs_extra
from advice_ledger.files.paths import PathLike, check_path
from advice_ledger.ledger import listing
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.detail import DecisionDetail, load_detail
from advice_ledger.ledger.regrading import VerdictChange
from advice_ledger.results import Result
from advice_ledger.store.snapshots import load_verdict_changes
from advice_ledger.values import check_id, check_integer

_MOST_CHANGES = 10_000


@dataclass(frozen=True, kw_only=True, slots=True)
class Report(Result):
    """`listed` is how many of the `graded` decisions the file lists."""

    path: str
    listed: int
    graded: int


class OverviewMethods(HasContext):
    def recent_changes(self, *, limit: int = 8) -> list[VerdictChange]:
        """Return the latest snapshots that overturned a verdict, newest first."""
        limit = check_integer(limit, "limit", minimum=1, maximum=_MOST_CHANGES)
        changes = self._context.database.read(lambda each: list(load_verdict_changes(each, limit=limit)))
        return [VerdictChange(previous_verdict=was, snapshot=now) for was, now in changes]

    def decision_detail(self, decision_id: str) -> DecisionDetail:
        """Return a decision with its advice, its grade, its history and the readings nearest to it."""
        decision_id, context = check_id(decision_id, "decision_id"), self._context
        return context.database.read(lambda each: load_detail(each, context, decision_id), consistent=True)

    def report(self, path: PathLike, *, limit: int = 5000) -> Report:
        """Write the overview and the first `limit` decisions as one HTML file that needs nothing else."""
        limit = check_integer(limit, "limit", minimum=1)
        with needs_extra("web", "writing a report"):
            from advice_ledger.files.pages.report import check_report_path, save_report

        file = check_report_path(Path(check_path(path)))
        counts = listing.count_grades(self._context, GradeFilter())
        found = listing.latest_grades(self._context, GradeFilter(), after=None, expected=limit)
        snapshots = list(islice(found, limit))
        save_report(
            file,
            counts=counts,
            changes=self.recent_changes(),
            snapshots=snapshots,
            made_at=self._context.now(),
        )
        return Report(path=str(file), listed=len(snapshots), graded=counts.graded)
