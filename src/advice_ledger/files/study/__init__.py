"""`study`: one table in, answers out, with no ledger."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.answers import in_order
from advice_ledger.analysis.study.results import (
    COHORT_CAVEAT,
    ONE_LOOK_NOTE,
    StudyResult,
    as_answers,
    study_table,
)
from advice_ledger.analysis.study.settings import NEED_A_LEDGER, StudySettings
from advice_ledger.errors import InvalidValueError
from advice_ledger.extras import needs_extra
from advice_ledger.files.parsing.cells import cell_text
from advice_ledger.files.paths import PathLike, check_path
from advice_ledger.files.study.tables import HowToRead, read_study
from advice_ledger.frames.notebook import ResultList
from advice_ledger.options import check_given, options_of


def study(
    table: Any,
    *,
    arm: str,
    outcome: str | Sequence[str],
    control: object = None,
    report: PathLike | None = None,
    **options: Any,
) -> list[StudyResult]:
    """Compare each arm with the `control`, in a file or a pandas or Polars frame that has a row for each subject.

    It returns a result for each arm, outcome and group. The options are the command's flags, such as
    `randomised`, `higher_is_better`, `adjust_for`, `before`, `subject`, `by` and the costs. `report` is an HTML
    file to write.
    """
    for name in NEED_A_LEDGER:
        if options.get(name) is not None:
            raise InvalidValueError(
                f"{name} is for a ledger; a study takes its outcomes as they are", field=name
            )
    reading = HowToRead(**{name: options.pop(name, None) for name in options_of(HowToRead)})
    given = {"arm": arm, "outcome": outcome, "control": cell_text(control) or None, **options}
    settings = StudySettings(**check_given(StudySettings, given, "a study"))
    for name in ("arm", "outcome"):
        if not getattr(settings, name):
            raise InvalidValueError(f"a study needs {name}, the name of a column", field=name)
    found, settings = read_study(table, settings, reading)
    results = study_table(found, settings)
    if report is not None:
        with needs_extra("web", "writing a report"):
            from advice_ledger.files.pages.rendering import check_report_path, save_report
        save_report(
            check_report_path(Path(check_path(report))),
            answers=in_order(as_answers(results)),
            made_at=datetime.now(UTC),
            rows=len(found.lines),
            method=prose.paragraph(ONE_LOOK_NOTE, None if settings.randomised else COHORT_CAVEAT),
        )
    return ResultList(results)
