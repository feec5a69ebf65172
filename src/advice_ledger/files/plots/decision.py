"""One decision: its two rates, and its readings if they are at hand."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from advice_ledger.analysis.evidence import weigh_evidence
from advice_ledger.analysis.grading.detail import PlacedReading
from advice_ledger.analysis.grading.grade import Grade
from advice_ledger.analysis.grading.prose import describe_grade
from advice_ledger.files.plots.canvas import BLUE, GREEN, RED, Picture, new_figure, short, show_dates


def draw_decision(
    grade: Grade, readings: Sequence[PlacedReading] = (), doubts: Sequence[str] = ()
) -> Picture:
    figure = new_figure(5 if readings else 2.5, [describe_grade(grade)], doubts)
    figure.suptitle(
        f"{short(grade.subject_id)}, {short(grade.check_key)}: {grade.verdict}", x=0.02, ha="left"
    )
    if readings:
        timeline, rates = figure.subplots(2, height_ratios=(2, 1))
        _draw_readings(timeline, grade, readings)
    else:
        rates = figure.subplots()
    _draw_rates(rates, grade)
    return figure


def _draw_rates(axes: Axes, grade: Grade) -> None:
    before, after = grade.baseline, grade.result
    evidence = weigh_evidence(before.bad, before.observations, after.bad, after.observations)
    windows = {"before": (before, evidence.baseline_interval), "after": (after, evidence.result_interval)}
    for row, (window, interval) in enumerate(windows.values()):
        if window.observations:
            axes.hlines(row, *interval, color=BLUE)
            axes.plot(window.bad / window.observations, row, "o", color=BLUE)
    names = [f"{name}\n{each.bad:,} of {each.observations:,}" for name, (each, _) in windows.items()]
    axes.set_yticks(range(2), names)
    axes.set(xlim=(-0.02, 1.02), ylim=(1.6, -0.6), xlabel="Share of bad readings, and its plausible range")
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _draw_readings(axes: Axes, grade: Grade, readings: Sequence[PlacedReading]) -> None:
    has_values = all(each.value is not None for each in readings)
    counted = [each for each in readings if each.place in ("baseline", "result")]
    kinds = (
        ("bad", "x", RED, [each for each in counted if each.bad]),
        ("good", "o", GREEN, [each for each in counted if not each.bad]),
        ("not counted", ".", "0.6", [each for each in readings if each.place not in ("baseline", "result")]),
    )
    for label, marker, colour, some in kinds:
        if some:
            times: Any = [each.observed_at for each in some]
            heights: Any = [each.value if has_values else int(each.bad) for each in some]
            axes.plot(times, heights, marker, color=colour, markersize=4, label=label)
    decided_at: Any = grade.decided_at
    axes.axvline(decided_at, color="0.3", linestyle="--", linewidth=1, label=grade.status.value)
    if has_values:
        axes.set_ylabel("Value")
    else:
        axes.set_yticks(range(2), ["good", "bad"])
        axes.set_ylim(-0.5, 1.5)
    show_dates(axes)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, fontsize="small", frameon=False)
