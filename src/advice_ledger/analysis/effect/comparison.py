"""The effect from the log alone: adopters against those who dismissed the advice at about the same time."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.conclusion import (
    ArmMeans,
    Conclusion,
    Subject,
    conclude,
    is_too_large,
    refused,
    summarise,
    too_small,
)
from advice_ledger.analysis.effect.plain import Effect, EffectRefusal, compare_changes
from advice_ledger.analysis.effect.settings import EffectSettings, Measure
from advice_ledger.analysis.effect.trials import TrialTerms
from advice_ledger.analysis.grading.rule import Refusal
from advice_ledger.analysis.groups import Case, Grouping, fields_of
from advice_ledger.records import Status
from advice_ledger.results import Caveat, Result
from advice_ledger.text import listed, plural, show

Obstacle = Refusal | EffectRefusal

# Not the floor on bad baseline readings, nor the one on exposure: they would select subjects by outcome.
_OBSTACLES: Mapping[Obstacle, str] = {
    Refusal.NO_CHECK_KEY: "whose advice has no check key",
    Refusal.BASIS: "whose advice was model-proposed",
    Refusal.BASELINE: "with too few readings before the decision",
    Refusal.RESULT: "with too few readings after the decision",
    EffectRefusal.NO_VALUES: "with no value on one side of the decision",
    EffectRefusal.NO_COMPARISON_AT_THE_TIME: "that decided when nobody chose the other way",
}
_SUBJECTS_A_BLOCK = 20
_MOST_BLOCKS = 10
UNDER_TRIAL = "under_trial"


@dataclass(frozen=True, kw_only=True, slots=True)
class DecisionDates(Result):
    first: datetime
    median: datetime
    last: datetime


@dataclass(frozen=True, kw_only=True, slots=True)
class Description(Result):
    """The pooled readings of the adopters or, if there are none, the dismissers. It does not show cause."""

    status: Status
    subjects: int
    before: float
    after: float


@dataclass(frozen=True, kw_only=True)
class GroupEffect(Conclusion, Effect):
    """The effect for one check, source or value of a metadata key.

    `left_out` counts subjects by what kept them out. `plain` is the difference in differences over all dates,
    which holds for one look only. A refusal comes with a `description`.
    """

    adopted: ArmMeans
    dismissed: ArmMeans
    by: Grouping | str
    group: str | None
    plain: Effect
    description: Description | None
    decision_dates: Mapping[Status, DecisionDates | None]
    left_out: Mapping[Obstacle, int]

    def describe(self) -> str:
        """Say what was found and what it was worth, or what is missing."""
        said = prose.headline(self.finding), self._say_size(), self._say_next(), prose.say_worth(self)
        return prose.paragraph(*said)

    def _say_size(self) -> str | None:
        if (pooled := self.description) is None:
            return prose.say_size(self, "adopting", "dismissing")
        before, after = (prose.level(each, self.measure) for each in (pooled.before, pooled.after))
        return (
            f"For the {plural(pooled.subjects, 'subject')} that {pooled.status} the advice, "
            f"{prose.MEASURED[self.measure]} was {before} before and {after} after. That is only a description, "
            "since streaks and seasons change this too."
        )

    def _say_next(self) -> str | None:
        if not self.refusal_codes:
            return prose.say_needed(self)
        adopted, dismissed = self.plain.adopted.subjects, self.plain.dismissed.subjects
        if not adopted + dismissed and EffectRefusal.NO_VALUES not in self.refusal_codes:
            return (
                f"No subject counts yet. {describe_left_out(self)}"
                if self.left_out
                else "It has no decision to compare."
            )
        reason = prose.say_refusal(
            self, {"that adopted the advice": self.adopted, "that dismissed it": self.dismissed}
        )
        if EffectRefusal.NO_COMPARISON_AT_THE_TIME in self.refusal_codes:
            return f"Too few adopted and dismissed it at about the same time. {reason}"
        if adopted and not dismissed:
            return (
                f"There is no dismissal to compare with. {reason} If it is mandatory, only a trial can tell."
            )
        return reason


def describe_left_out(effect: GroupEffect) -> str:
    reasons = [f"{plural(count, 'subject')} {_OBSTACLES[code]}" for code, count in effect.left_out.items()]
    return f"Left out: {listed(reasons or ['nobody'])}."


class Counted(NamedTuple):
    """For each subject, its decision that counts or else the obstacle to its first."""

    cases: list[Case]
    obstacles: dict[str, Obstacle]


def one_case_a_subject(cases: Iterable[Case]) -> Counted:
    """Take each subject's first decision that has enough readings. `cases` come earliest first."""
    counted: dict[str, Case] = {}
    obstacles: dict[str, Obstacle] = {}
    for case in cases:
        if (obstacle := obstacle_to(case)) is None:
            counted.setdefault(case.subject_id, case)
        else:
            obstacles.setdefault(case.subject_id, obstacle)
    return Counted(list(counted.values()), {id: code for id, code in obstacles.items() if id not in counted})


def obstacle_to(case: Case) -> Obstacle | None:
    for code in case.refusal_codes:
        if code in _OBSTACLES:
            return code
    return None


def compare(
    subjects: Sequence[Subject],
    settings: EffectSettings,
    *,
    by: Grouping | str = Grouping.CHECK,
    group: str | None = None,
    obstacles: Iterable[Obstacle] = (),
    doubts: Iterable[Caveat] = (),
) -> GroupEffect:
    """Compare adopters with dismissers. `subjects` come earliest first; `obstacles` kept others out."""
    adopters, dismissers = ([each for each in subjects if each.treated is arm] for arm in (True, False))
    kept, blocks = _in_blocks(subjects) if adopters and dismissers else (subjects, [])
    left_out = Counter(obstacles)
    left_out[EffectRefusal.NO_COMPARISON_AT_THE_TIME] = len(subjects) - len(kept)
    adopted, dismissed = summarise(kept, treated=True), summarise(kept, treated=False)
    arms = {EffectRefusal.ADOPTED_BELOW_MINIMUM: adopted, EffectRefusal.DISMISSED_BELOW_MINIMUM: dismissed}
    if not subjects and left_out[EffectRefusal.NO_VALUES]:
        found = refused(settings, EffectRefusal.NO_VALUES)
    elif is_too_large(subjects):
        found = refused(settings, EffectRefusal.VALUES_TOO_LARGE)
    elif codes := too_small(arms, settings):
        if min(len(adopters), len(dismissers)) >= settings.min_per_arm:
            codes.append(EffectRefusal.NO_COMPARISON_AT_THE_TIME)
        found = refused(settings, *codes)
    else:
        found = conclude(kept, blocks, settings, randomised=False, adoptions=adopted.subjects)
    dates = [[each.at for each in arm] for arm in (adopters, dismissers)]
    changes = [[each.after - each.before for each in arm] for arm in (adopters, dismissers)]
    return GroupEffect(
        **fields_of(replace(found, warnings=(*_out_of_step(*dates), *doubts))),
        adopted=adopted,
        dismissed=dismissed,
        by=by,
        group=group,
        plain=compare_changes(changes[0], changes[1], settings.min_per_arm, settings.alpha),
        description=_pool(adopters or dismissers)
        if found.refusal_codes and subjects and not is_too_large(subjects)
        else None,
        decision_dates={Status.ADOPTED: _summarise(dates[0]), Status.DISMISSED: _summarise(dates[1])},
        left_out={code: left_out[code] for code in _OBSTACLES if left_out[code]},
    )


def doubts_about(cases: Iterable[Case], measure: Measure, trials: Iterable[TrialTerms]) -> Iterator[Caveat]:
    checks = {case.check_key for case in cases}
    if measure is Measure.VALUE and len(checks) > 1:
        message = f"These values come from {len(checks):,} checks. Unless they share a unit, group by check instead."
        yield Caveat(code="values_of_several_checks", message=message)
    for each in trials:
        if each.check_key in checks:
            message = (
                f"The trial {show(each.name)} tests the advice on {show(each.check_key)}. "
                "Its result counts for more than a comparison."
            )
            yield Caveat(code=UNDER_TRIAL, message=message)


def _in_blocks(subjects: Sequence[Subject]) -> tuple[list[Subject], list[int]]:
    """Return the subjects whose block of dates has both arms, and the block of each."""
    count, dates = len(subjects), [each.at for each in subjects]
    wanted = max(1, min(count // _SUBJECTS_A_BLOCK, _MOST_BLOCKS))
    blocks = [bisect_left(dates, at) * wanted // count for at in dates]
    present = set(zip(blocks, [each.treated for each in subjects], strict=True))
    whole = {block for block, treated in present if (block, not treated) in present}
    kept = [each for each, block in zip(subjects, blocks, strict=True) if block in whole]
    return kept, [block for block in blocks if block in whole]


def _pool(arm: Sequence[Subject]) -> Description:
    before = math.fsum(each.before * each.readings_before for each in arm)
    after = math.fsum(each.after * each.readings_after for each in arm)
    return Description(
        status=Status.ADOPTED if arm[0].treated else Status.DISMISSED,
        subjects=len(arm),
        before=before / sum(each.readings_before for each in arm),
        after=after / sum(each.readings_after for each in arm),
    )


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
