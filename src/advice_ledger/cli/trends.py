"""The options that split figures about pairs into groups or periods, and a trend as a chart in the terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from advice_ledger.analysis.breakdown import Split, Trend, TrendPoint
from advice_ledger.analysis.filters import PairFilter
from advice_ledger.cli.flags import flags_for
from advice_ledger.cli.options import combined, old_flag
from advice_ledger.cli.output import figure, say, show_section
from advice_ledger.results import Caveat
from advice_ledger.text import plural

_WIDTH = 25
_LATEST = 20

pair_options = combined(flags_for(PairFilter, Split, without=["group_by"]), old_flag("--group-by", "by"))
full_option = click.option("--full", is_flag=True, help="Show every row of long tables.")


def say_no_pairs(flags: Mapping[str, Any], warnings: Sequence[Caveat]) -> None:
    if flags.keys().isdisjoint(PairFilter.__slots__):
        say("There are no judgment pairs yet. Load some with: advice-ledger import pairs.csv")
        return
    undated = (
        ["A time filter leaves out pairs with no judged_at."] if flags.keys() & {"since", "until"} else []
    )
    say(" ".join(["No judgment pair matches.", *([each.message for each in warnings] or undated)]))


def show_trend(trend: Trend | None, *, full: bool) -> None:
    if trend is None or not trend.points:
        return
    periods = sorted({point.period for point in trend.points})
    first = periods[0 if full else -min(_LATEST, len(periods))]
    points = [point for point in trend.points if point.period >= first]
    scale = trend.scale
    split = points[0].series is not None
    rows = [
        (
            *([each.series] if split else []),
            each.period,
            _strip(each, *scale),
            each.count,
            figure(each.value, ".1%"),
        )
        for each in points
    ]
    headers = [
        *(["Group"] if split else []),
        trend.every.capitalize(),
        "{:.0%} to {:.0%}".format(*scale),
        "Labelled",
        trend.measure.capitalize(),
    ]
    show_section(f"Trend of {trend.measure}", headers, rows, names=2 + split, full=True)
    say(
        "Dashes span the 95% interval."
        + (" A ? marks a figure with a warning." if any(each.doubtful for each in points) else "")
    )
    if first != periods[0]:
        say(
            f"These are the latest {_LATEST} of {plural(len(periods), trend.every)}. See them all with --full."
        )


def _strip(point: TrendPoint, bottom: float, top: float) -> str:
    low, middle, high = (
        round((each - bottom) / (top - bottom) * (_WIDTH - 1))
        for each in (point.interval[0], point.value, point.interval[1])
    )
    return (
        "." * low + "-" * (middle - low) + ("?" if point.doubtful else "o") + "-" * (high - middle)
    ).ljust(_WIDTH, ".")
