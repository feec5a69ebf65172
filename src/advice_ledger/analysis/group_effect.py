"""From a group's decisions to its effect: who counts, who is left out, and whether the arms are in step."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from advice_ledger.analysis.effect import Effect, estimate_effect
from advice_ledger.analysis.grading.rule import Counts, Refusal
from advice_ledger.analysis.groups import Case, Grouping, fields_of
from advice_ledger.records import Status
from advice_ledger.results import Caveat, Result
from advice_ledger.text import listed, plural

# Not the floor on bad baseline readings, nor the one on exposure: they would select subjects by outcome.
_OBSTACLES = {
    Refusal.NO_CHECK_KEY: "whose advice has no check key",
    Refusal.BASIS: "whose advice was model-proposed",
    Refusal.BASELINE: "with too few readings before the decision",
    Refusal.RESULT: "with too few readings after the decision",
}


@dataclass(frozen=True, kw_only=True, slots=True)
class DecisionDates(Result):
    first: datetime
    median: datetime
    last: datetime


@dataclass(frozen=True, kw_only=True, slots=True)
class GroupEffect(Effect):
    """The effect for one check or source. `left_out` counts subjects by their first decision's obstacle."""

    by: Grouping
    group: str | None
    decision_dates: Mapping[Status, DecisionDates | None]
    left_out: Mapping[Refusal, int]
    warnings: tuple[Caveat, ...]


def estimate_group_effect(
    by: Grouping, group: str | None, cases: Sequence[Case], *, min_per_arm: int, alpha: float
) -> GroupEffect:
    """Estimate the effect from a group's cases, which come earliest first."""
    counted, left_out = _one_case_a_subject(cases)
    changes = [{"status": case.question.status, "change": _change(case.counts)} for case in counted]
    dates = {
        status: [case.question.decided_at for case in counted if case.question.status == status]
        for status in Status
    }
    return GroupEffect(
        **fields_of(estimate_effect(changes, min_per_arm, alpha)),
        by=by,
        group=group,
        decision_dates={status: _summarise(arm) for status, arm in dates.items()},
        left_out=left_out,
        warnings=_out_of_step(dates[Status.ADOPTED], dates[Status.DISMISSED]),
    )


def describe_left_out(effect: GroupEffect) -> str:
    reasons = [f"{plural(count, 'subject')} {_OBSTACLES[code]}" for code, count in effect.left_out.items()]
    return f"Left out: {listed(reasons or ['nobody'])}."


def _one_case_a_subject(cases: Sequence[Case]) -> tuple[list[Case], dict[Refusal, int]]:
    counted: dict[str, Case] = {}
    obstacles: dict[str, Refusal] = {}
    for case in cases:
        if codes := [code for code in case.judgment.refusal_codes if code in _OBSTACLES]:
            obstacles.setdefault(case.question.subject_id, codes[0])
        else:
            counted.setdefault(case.question.subject_id, case)
    left_out = Counter(code for subject_id, code in obstacles.items() if subject_id not in counted)
    return list(counted.values()), {code: left_out[code] for code in _OBSTACLES if code in left_out}


def _change(counts: Counts) -> float:
    return counts.after_bad / counts.after_observations - counts.baseline_bad / counts.baseline_observations


def _summarise(dates: Sequence[datetime]) -> DecisionDates | None:
    return DecisionDates(first=dates[0], median=_median(dates), last=dates[-1]) if dates else None


def _out_of_step(adopted: Sequence[datetime], dismissed: Sequence[datetime]) -> tuple[Caveat, ...]:
    """Warn when each arm's median date lies outside the middle half of the other's."""
    if (
        not adopted
        or not dismissed
        or (_is_typical(adopted, of=dismissed) or _is_typical(dismissed, of=adopted))
    ):
        return ()
    gap = _median(adopted) - _median(dismissed)
    if abs(gap) <= timedelta(days=1):
        return ()
    side = "after" if gap.days > 0 else "before"
    message = (
        f"The median adoption came {plural(abs(gap).days, 'day')} {side} the median dismissal. "
        "The arms cover different periods, so a season or a trend can pass for an effect."
    )
    return (Caveat(code="decision_dates_differ", message=message),)


def _is_typical(dates: Sequence[datetime], *, of: Sequence[datetime]) -> bool:
    quarter = len(of) // 4
    return of[quarter] <= _median(dates) <= of[-1 - quarter]


def _median(dates: Sequence[datetime]) -> datetime:
    return dates[(len(dates) - 1) // 2]
