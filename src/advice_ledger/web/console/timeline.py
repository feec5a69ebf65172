"""Where a decision's readings go on its timeline, as shares of the chart's width."""

from datetime import datetime, timedelta
from typing import NamedTuple

from advice_ledger.analysis.grading.grade import question_of
from advice_ledger.analysis.grading.windows import window_bounds
from advice_ledger.ledger.detail import DecisionDetail, PlacedReading

_MARGIN = 0.025
_CROWD = 60


class Timeline(NamedTuple):
    """The result window runs from `decided` to `window_end`. `brief` says that dates need their times."""

    points: list[tuple[float, PlacedReading]]
    first: datetime
    last: datetime
    decided: float
    window_end: float
    radius: float
    brief: bool


def draw_timeline(detail: DecisionDetail) -> Timeline:
    grade, readings = detail.snapshot.grade, detail.readings
    moments = [grade.decided_at, *(each.observed_at for each in readings)]
    first, last = min(moments), max(moments)

    def across(moment: datetime) -> float:
        share = (moment - first) / (last - first) if last > first else 0.5
        return min(_MARGIN + share * (1 - 2 * _MARGIN), 1)

    _, window_end = window_bounds(question_of(grade), grade.thresholds)
    return Timeline(
        points=[(across(each.observed_at), each) for each in readings],
        first=first,
        last=last,
        decided=across(grade.decided_at),
        window_end=across(window_end) if window_end < last else 1,
        radius=4 if len(readings) > _CROWD else 6,
        brief=last - first < timedelta(days=3),
    )
