"""Each check's saved answers, over time."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.snapshots import AnswerSnapshot, to_chart
from advice_ledger.errors import InvalidValueError
from advice_ledger.files.plots.canvas import BLUE, GREEN, RED, Picture, new_figure, short, show_dates

_MOST_CHECKS = 6
_COLOURS = {"helps": GREEN, "harms": RED}


def draw_answer_history(history: Sequence[AnswerSnapshot]) -> Picture:
    by_check = (list(snapshots) for _, snapshots in groupby(history, attrgetter("check_key")))
    charts = [(each[-1], *chart) for each in by_check if (chart := to_chart(each))[1]]
    if not charts:
        raise InvalidValueError("there is nothing to plot: no saved answer has an estimate yet")
    notes = ["Each bar is the range at that time. Green helps, red harms, and blue is not known or in doubt."]
    if charts[_MOST_CHECKS:]:
        notes.append(f"These are the first {_MOST_CHECKS} of {len(charts):,} checks.")
    charts = charts[:_MOST_CHECKS]
    figure = new_figure(0.6 + 2 * len(charts), notes)
    for [axes], (last, title, points) in zip(
        figure.subplots(len(charts), squeeze=False), charts, strict=True
    ):
        snapshots, low, effect, high = zip(*points, strict=True)
        times: Any = [each.counted_at for each in snapshots]
        colours = [BLUE if each.in_doubt else _COLOURS.get(each.finding, BLUE) for each in snapshots]
        axes.axhline(0, color="0.3", linewidth=0.8)
        axes.plot(times, effect, color="0.6")
        axes.vlines(times, low, high, colors=colours, alpha=0.4)
        axes.scatter(times, effect, s=20, c=colours, zorder=3)
        name = short(last.check_key or "Advice with no check")
        axes.set_title(f"{name}: {prose.label(last.finding, last.in_doubt).lower()}", loc="left")
        axes.set_ylabel(short(title))
        show_dates(axes)
    return figure
