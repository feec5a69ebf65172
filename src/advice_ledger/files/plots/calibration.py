"""The reliability curve."""

from matplotlib.axes import Axes

from advice_ledger.analysis.calibration.measure import Calibration, CalibrationGroup
from advice_ledger.analysis.calibration.prose import describe_rows
from advice_ledger.errors import InvalidValueError
from advice_ledger.files.plots.canvas import BLUE, GREEN, OTHER_COLOURS, Picture, new_figure, short


def draw_calibration(result: Calibration) -> Picture:
    if not result.sample_count:
        raise InvalidValueError(f"there is nothing to plot. {describe_rows(result)}")
    doubts = [each.message for each in getattr(result, "warnings", ())]
    figure = new_figure(7.5, [describe_rows(result)], doubts)
    overall = result.overall
    curve, counts = figure.subplots(2, sharex=True, height_ratios=(4, 1))
    scores = (
        f"calibration error {overall.expected_calibration_error:.4f}, Brier score {overall.brier_score:.4f}"
    )
    curve.set_title(f"Reliability: {scores}", loc="left")
    _draw_guides(curve, result)
    _draw_overall(curve, overall)
    if 1 < len(result.by_source) <= len(OTHER_COLOURS):
        for group, colour in zip(result.by_source, OTHER_COLOURS, strict=False):
            name = f"source {short(group.source)}"
            curve.plot(*_points(group)[:2], ".-", color=colour, linewidth=1, label=name)
    curve.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), ylabel="Accuracy")
    curve.legend(loc="best", fontsize="small")
    _draw_counts(counts, overall)
    return figure


def _draw_guides(axes: Axes, result: Calibration) -> None:
    axes.plot((0, 1), (0, 1), "--", color="0.6", linewidth=1, label="perfect calibration")
    target, threshold = result.settings.target_accuracy, result.overall.suggested_threshold
    axes.axhline(target, linestyle=":", color=GREEN, linewidth=1, label=f"target accuracy {target:g}")
    if threshold is not None and len(result.by_source) < 2:  # a threshold belongs to one source
        axes.axvspan(
            threshold, 1, color=GREEN, alpha=0.1, label=f"uncertified threshold {threshold:g} and up"
        )


def _draw_overall(axes: Axes, group: CalibrationGroup) -> None:
    confidences, accuracies, lower_bounds = _points(group)
    axes.plot(confidences, accuracies, "o-", color=BLUE, zorder=3, label="all pairs")
    axes.vlines(
        confidences, lower_bounds, accuracies, color=BLUE, alpha=0.5, label="down to the 95% lower bound"
    )


def _draw_counts(axes: Axes, group: CalibrationGroup) -> None:
    edges = [0, *(each.upper_bound for each in group.bins)]
    axes.stairs([each.sample_count for each in group.bins], edges, fill=True, color=BLUE, alpha=0.5)
    axes.set(xlabel="Stated confidence", ylabel="Pairs")


def _points(group: CalibrationGroup) -> list[tuple[float, ...]]:
    """Return the filled bins' confidences, accuracies and lower bounds."""
    filled = (each for each in group.bins if each.sample_count)
    rows = (
        (each.mean_predicted_confidence, each.empirical_accuracy, each.accuracy_lower_bound)
        for each in filled
    )
    return list(zip(*rows, strict=True))
