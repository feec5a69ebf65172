"""Why one grade differs from the one before it."""

from collections.abc import Iterable, Mapping
from typing import Any

from advice_ledger.analysis.grading.grade import Grade, question_of
from advice_ledger.analysis.grading.snapshot import Change
from advice_ledger.analysis.grading.windows import Reading, count_readings


def explain_change(before: Grade, after: Grade, *, added: Iterable[Reading], retracted: int) -> Change:
    question = question_of(after)
    new = count_readings(question, added, after.thresholds)
    return Change(
        added_to_baseline=new.baseline_observations,
        added_to_result=new.result_observations,
        added_unexposed=new.after_observations - new.result_observations,
        added_outside_windows=new.at_boundary_observations + new.outside_window_observations,
        retracted=retracted,
        settings=_differences(before.thresholds.to_dict(), after.thresholds.to_dict()),
        records=_differences(question_of(before)._asdict(), question._asdict()),
    )


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    return {name: (old[name], value) for name, value in new.items() if old[name] != value}
