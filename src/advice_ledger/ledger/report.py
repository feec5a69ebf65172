"""The report: the answers, the gate and the verdicts in one file."""

import heapq
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Unpack

from advice_ledger.analysis.effect.plain import DEFAULT_MIN_PER_ARM
from advice_ledger.analysis.effect.settings import EffectOptions
from advice_ledger.analysis.evidence import DEFAULT_ALPHA
from advice_ledger.analysis.grading.rule import Verdict
from advice_ledger.extras import needs_extra
from advice_ledger.files.paths import PathLike, check_path
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.effect import EffectMethods
from advice_ledger.ledger.gate.status import load_accounts
from advice_ledger.ledger.overview import OverviewMethods
from advice_ledger.results import Result
from advice_ledger.values import check_integer


@dataclass(frozen=True, kw_only=True, slots=True)
class Report(Result):
    """`listed` is how many of the `graded` decisions the file lists."""

    path: str
    listed: int
    graded: int


class ReportMethods(HasContext):
    def report(
        self,
        path: PathLike,
        *,
        limit: int = 5000,
        by: str | None = None,
        min_per_arm: int = DEFAULT_MIN_PER_ARM,
        alpha: float = DEFAULT_ALPHA,
        **options: Unpack[EffectOptions],
    ) -> Report:
        """Write the `answers`, certificates, verdict counts and the first `limit` decisions as one HTML file.

        Where most grades are refused, it lists only the decisions that have a verdict.
        """
        limit = check_integer(limit, "limit", minimum=1)
        with needs_extra("web", "writing a report"):
            from advice_ledger.files.pages.rendering import check_report_path, save_report

        file = check_report_path(Path(check_path(path)))
        answers = EffectMethods(self._context).answers(by=by, min_per_arm=min_per_arm, alpha=alpha, **options)
        grades = OverviewMethods(self._context)
        counts = grades.grade_counts()
        verdicts = (Verdict.HOLDING, Verdict.NOT_HOLDING) if counts.explain_refusals() else (None,)
        lists = (grades.iter_grades(verdict=each, limit=limit) for each in verdicts)
        snapshots = list(islice(heapq.merge(*lists, key=attrgetter("decision_id")), limit))
        save_report(
            file,
            answers=answers,
            policies=self._context.database.read(
                partial(load_accounts, now=self._context.now()), consistent=True
            ),
            counts=counts,
            changes=grades.recent_changes(),
            snapshots=snapshots,
            made_at=self._context.now(),
        )
        return Report(path=str(file), listed=len(snapshots), graded=counts.graded)
