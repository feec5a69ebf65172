"""Each arm's readings by time from the decision, in which a reader can see a bad streak fade."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from advice_ledger.results import Result

STEPS_A_SIDE = 12
SECONDS_A_DAY = 86_400
_UNIT_SECONDS = {
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": SECONDS_A_DAY,
    "week": 7 * SECONDS_A_DAY,
    "month": 2_629_800,
    "year": 31_557_600,
}
# A small arm gets longer steps, or its line would be mostly noise.
_MOST_STEPS_AFTER, _FEW_STEPS_AFTER, _SMALL_ARM = 18, 6, 15
_MULTIPLES = (1, 2, 3, 6, 12, 30)


@dataclass(frozen=True, kw_only=True, slots=True)
class CurvePoint(Result):
    """The mean over `subjects` in the step that ends `time` units from the decision. Before it is negative."""

    time: int
    mean: float
    standard_error: float | None
    subjects: int


@dataclass(frozen=True, kw_only=True, slots=True)
class EffectCurve(Result):
    """`arms` has `adopted` and `dismissed`, or a trial's `advised` and `withheld`. `unit` is such as "week".

    If `sampled`, a large arm is drawn from some of its occasions, spread evenly over their dates. Events and
    totals are scaled to the length of one follow-up.
    """

    unit: str
    arms: Mapping[str, tuple[CurvePoint, ...]]
    sampled: bool


class TimeStep(NamedTuple):
    unit: str
    units: int

    @property
    def seconds(self) -> int:
        return self.units * _UNIT_SECONDS[self.unit]


_STEPS = sorted(
    (
        TimeStep(unit, units)
        for unit, longer in zip(_UNIT_SECONDS, [*list(_UNIT_SECONDS.values())[1:], math.inf], strict=True)
        for units in _MULTIPLES
        if TimeStep(unit, units).seconds <= longer / 2
    ),
    key=lambda step: step.seconds,
)


def spread_over(count: int, most: int) -> list[int]:
    """Return every position among so many, or evenly spaced ones."""
    return [index * max(count, most) // most for index in range(min(count, most))]


def choose_step(extents: Sequence[tuple[int, float, float]], smaller_arm: int) -> TimeStep:
    """Fit a typical subject: each is its readings, and the seconds from its decision to its first and last."""
    gap = median((last - first) / max(readings - 1, 1) for readings, first, last in extents)
    reach = median(last for _, _, last in extents)
    # A reading on the decision itself is in neither window, which makes the gaps look wider than they are.
    wanted = max(0.75 * gap, reach / (_MOST_STEPS_AFTER if smaller_arm >= _SMALL_ARM else _FEW_STEPS_AFTER))
    return next((step for step in _STEPS if step.seconds >= wanted), _STEPS[-1])


def draw_arm(by_step: Mapping[int, Sequence[float]], step: TimeStep) -> tuple[CurvePoint, ...]:
    """Return the points of one arm, from the outcomes in each step of those that have one there."""
    # The far ends would otherwise show a few long logs as if they were the arm.
    fewest = max(map(len, by_step.values()), default=0) / 2 or 1
    return tuple(
        _point(index * step.units, found) for index, found in sorted(by_step.items()) if len(found) >= fewest
    )


def _point(time: int, means: Sequence[float]) -> CurvePoint:
    count, mean = len(means), math.fsum(means) / len(means)
    squares = math.fsum((each - mean) ** 2 for each in means)
    error = math.sqrt(squares / (count - 1) / count) if count > 1 else None
    return CurvePoint(time=time, mean=mean, standard_error=error, subjects=count)
