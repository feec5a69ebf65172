"""The reliability curve as a picture."""

import io
import textwrap
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from advice_ledger.analysis.calibration.measure import CalibrationGroup
from advice_ledger.analysis.calibration.pairs import PairCalibration
from advice_ledger.analysis.calibration.prose import describe_rows
from advice_ledger.errors import InvalidValueError
from advice_ledger.extras import needs_extra
from advice_ledger.text import printable, show

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FORMATS = (".png", ".svg", ".pdf")
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_BLUE, _GREEN, _RED = "#0072B2", "#009E73", "#D55E00"
_SOURCE_COLOURS = ("#E69F00", "#CC79A7", "#56B4E9", _RED, "#000000")
_PLAIN_TEXT: dict[Any, Any] = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}
_NAME_CHARACTERS = 30
_CAPTION_CHARACTERS = 105


def save_reliability_plot(result: PairCalibration, path: Path) -> None:
    """Draw accuracy against confidence, in the format that the file's name ends with."""
    suffix = path.suffix.lower()
    if suffix not in _FORMATS:
        raise InvalidValueError(f"the plot's name must end in .png, .svg or .pdf, not {show(path.name)}")
    with needs_extra("plot", "drawing a plot"):
        import matplotlib
        from matplotlib.figure import Figure
    if not result.sample_count:
        raise InvalidValueError(f"there is nothing to plot. {describe_rows(result)}")

    picture = io.BytesIO()  # so that a failure leaves an earlier file whole
    # A source's name is text: a $ in it starts no formula, and a letter that the font lacks is no fault.
    with matplotlib.rc_context(_PLAIN_TEXT), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(7, 8), layout="constrained")
        _draw(figure, result)
        figure.savefig(picture, format=suffix[1:], dpi=150)
    path.write_bytes(picture.getvalue())


def _draw(figure: "Figure", result: PairCalibration) -> None:
    overall = result.overall
    curve, counts = figure.subplots(2, sharex=True, height_ratios=(4, 1))
    scores = (
        f"calibration error {overall.expected_calibration_error:.4f}, Brier score {overall.brier_score:.4f}"
    )
    curve.set_title(f"Reliability: {scores}", loc="left")
    _draw_guides(curve, result)
    _draw_overall(curve, overall)
    if 1 < len(result.by_source) <= len(_SOURCE_COLOURS):
        for group, colour in zip(result.by_source, _SOURCE_COLOURS, strict=False):
            name = f"source {printable(group.source[:_NAME_CHARACTERS])}"
            curve.plot(*_points(group)[:2], ".-", color=colour, linewidth=1, label=name)
    curve.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), ylabel="Accuracy")
    curve.legend(loc="best", fontsize="small")
    _draw_counts(counts, overall)
    for axes in (curve, counts):
        axes.spines[["top", "right"]].set_visible(False)
    # The picture travels without the terminal's text, so it carries its own warnings.
    notes = [describe_rows(result), *(f"Warning: {each.message}" for each in result.warnings)]
    caption = "\n".join(textwrap.fill(note, _CAPTION_CHARACTERS) for note in notes)
    figure.supxlabel(caption, x=0.02, ha="left", fontsize="small", color=_RED if result.warnings else "0.3")


def _draw_guides(axes: "Axes", result: PairCalibration) -> None:
    axes.plot((0, 1), (0, 1), "--", color="0.6", linewidth=1, label="perfect calibration")
    target, threshold = result.settings.target_accuracy, result.overall.suggested_threshold
    axes.axhline(target, linestyle=":", color=_GREEN, linewidth=1, label=f"target accuracy {target:g}")
    if threshold is not None:
        axes.axvspan(threshold, 1, color=_GREEN, alpha=0.1, label=f"suggested threshold {threshold:g} and up")


def _draw_overall(axes: "Axes", group: CalibrationGroup) -> None:
    confidences, accuracies, lower_bounds = _points(group)
    axes.plot(confidences, accuracies, "o-", color=_BLUE, zorder=3, label="all pairs")
    axes.vlines(
        confidences, lower_bounds, accuracies, color=_BLUE, alpha=0.5, label="down to the 95% lower bound"
    )


def _draw_counts(axes: "Axes", group: CalibrationGroup) -> None:
    edges = [0, *(each.upper_bound for each in group.bins)]
    axes.stairs([each.sample_count for each in group.bins], edges, fill=True, color=_BLUE, alpha=0.5)
    axes.set(xlabel="Stated confidence", ylabel="Pairs")


def _points(group: CalibrationGroup) -> list[tuple[float, ...]]:
    """Return the filled bins' confidences, accuracies and lower bounds."""
    filled = (each for each in group.bins if each.sample_count)
    rows = (
        (each.mean_predicted_confidence, each.empirical_accuracy, each.accuracy_lower_bound)
        for each in filled
    )
    return list(zip(*rows, strict=True))
