"""A limit's watch over time, laid out as shares of a chart's width and height."""

import math
from datetime import datetime
from typing import NamedTuple

from advice_ledger.gate.standing import WatchedLimit

_LOWEST_LEVEL = 0.05


class WatchChart(NamedTuple):
    """Levels are on a log scale. The top is a break, and every watch begins at the height `start`."""

    start: float
    points: list[tuple[float, float]]
    first: datetime
    last: datetime


def lay_out_watch(limit: WatchedLimit) -> WatchChart | None:
    if len(limit.history) < 2:
        return None
    # Labels can come in another order than the audits that they belong to.
    first, last = min(each.at for each in limit.history), max(each.at for each in limit.history)
    points, latest = [], first

    def depth(level: float) -> float:
        height = math.log(max(level / _LOWEST_LEVEL, 1), limit.watch.breaks_at / _LOWEST_LEVEL)
        return round(1 - min(height, 1), 4)

    for number, each in enumerate(limit.history):
        latest = max(latest, each.at)
        x = (latest - first) / (last - first) if last > first else number / (len(limit.history) - 1)
        points.append((round(x, 4), depth(each.level)))
    return WatchChart(depth(1), points, first, last)
