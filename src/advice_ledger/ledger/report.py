"""The report: the answers, the gate and the verdicts in one file."""

import heapq
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any, Unpack

from advice_ledger.analysis.effect.plain import DEFAULT_MIN_PER_ARM
from advice_ledger.analysis.effect.settings import EffectOptions, check_options
from advice_ledger.analysis.evidence import DEFAULT_ALPHA
from advice_ledger.analysis.grading.rule import Verdict
from advice_ledger.extras import needs_extra
from advice_ledger.files.paths import PathLike, check_path
from advice_ledger.ledger.context import Context, HasContext
from advice_ledger.ledger.effect import count_answers
from advice_ledger.ledger.gate.status import load_accounts
from advice_ledger.ledger.overview import count_grades, iter_grades, recent_changes
from advice_ledger.results import Result
from advice_ledger.values import check_integer

MOST_LISTED = 5000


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
        limit: int = MOST_LISTED,
        by: str | None = None,
        min_per_arm: int = DEFAULT_MIN_PER_ARM,
        alpha: float = DEFAULT_ALPHA,
        **options: Unpack[EffectOptions],
    ) -> Report:
        """Write the `answers`, certificates, verdict counts and the first `limit` decisions as one HTML file.

        Where most grades are refused, it lists only the decisions that have a verdict.
        """
        limit = check_integer(limit, "limit", minimum=1)
        given = check_options(options, min_per_arm=min_per_arm, alpha=alpha)
        return write_report(self._context, path, given, limit=limit, by=by)


def write_report(
    context: Context,
    path: PathLike,
    given: Mapping[str, Any],
    *,
    limit: int = MOST_LISTED,
    by: str | None = None,
) -> Report:
    with needs_extra("web", "writing a report"):
        from advice_ledger.files.pages.rendering import check_report_path, save_report

    file = check_report_path(Path(check_path(path)))
    answers, counts = count_answers(context, given, by=by), count_grades(context, {})
    verdicts = (Verdict.HOLDING, Verdict.NOT_HOLDING) if counts.explain_refusals() else (None,)
    lists = (iter_grades(context, {"verdict": each}, limit=limit) for each in verdicts)
    snapshots = list(islice(heapq.merge(*lists, key=attrgetter("decision_id")), limit))
    save_report(
        file,
        answers=answers,
        policies=context.database.read(partial(load_accounts, now=context.now()), consistent=True),
        counts=counts,
        changes=recent_changes(context),
        snapshots=snapshots,
        made_at=context.now(),
    )
    return Report(path=str(file), listed=len(snapshots), graded=counts.graded)
