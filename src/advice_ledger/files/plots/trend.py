"""Accuracy or disagreement, period by period."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from advice_ledger.analysis.breakdown import Trend, TrendPoint
from advice_ledger.errors import InvalidValueError
from advice_ledger.files.plots.canvas import BLUE, OTHER_COLOURS, Picture, new_figure, short, show_dates

_COLOURS = (BLUE, *OTHER_COLOURS)


def draw_trend(trend: Trend, doubts: Sequence[str] = ()) -> Picture:
    by_series = defaultdict(list)
    for point in trend.points:
        by_series[point.series].append(point)
    if not by_series:
        raise InvalidValueError("there is nothing to plot: no period has a figure")
    largest = sorted(by_series.values(), key=lambda points: -sum(each.count for each in points))
    notes = ["Bars are 95% intervals."]
    if len(largest) > len(_COLOURS):
        notes.append(f"These are the {len(_COLOURS)} largest of {len(largest):,} groups.")
    if any(point.doubtful for point in trend.points):
        doubts = [*doubts, "The figure of each hollow point has a warning."]
    figure = new_figure(4, notes, doubts)
    axes = figure.subplots()
    for points, colour in zip(largest, _COLOURS, strict=False):
        name = points[0].series
        _draw_series(axes, points, colour, trend.measure if name is None else f"group {short(name)}")
    axes.set_title(f"{trend.measure.capitalize()} by {trend.every}", loc="left")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    show_dates(axes)
    axes.legend(fontsize="small")
    return figure


def _draw_series(axes: Axes, points: Sequence[TrendPoint], colour: str, label: str) -> None:
    starts: Any = [each.start for each in points]
    values = [each.value for each in points]
    low, high = zip(*(each.interval for each in points), strict=True)
    axes.plot(starts, values, color=colour, label=label)
    axes.vlines(starts, low, high, color=colour, alpha=0.4)
    faces = ["white" if each.doubtful else colour for each in points]
    axes.scatter(starts, values, s=20, facecolors=faces, edgecolors=colour, zorder=3)
    stated: Any = [each.stated for each in points]
    if None not in stated:
        axes.plot(starts, stated, ":", color=colour, label=f"{label}: stated confidence")
