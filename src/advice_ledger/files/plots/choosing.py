"""`plot`: the figure that suits a result."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from advice_ledger.analysis.breakdown import Trend
from advice_ledger.analysis.calibration.measure import Calibration
from advice_ledger.analysis.effect.answers import Answer
from advice_ledger.analysis.effect.snapshots import AnswerSnapshot
from advice_ledger.analysis.effect.trials import TrialResult
from advice_ledger.analysis.grading.detail import DecisionDetail
from advice_ledger.analysis.grading.grade import Grade
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.errors import InvalidTypeError, InvalidValueError
from advice_ledger.extras import needs_extra
from advice_ledger.text import show

if TYPE_CHECKING:
    from advice_ledger.files.plots.canvas import Picture

_FORMATS = (".png", ".svg", ".pdf")
# Users' text stays text: a $ in it starts no formula.
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_STALE = "The grade is stale: readings or settings have changed since."


def plot(result: object) -> "Picture":
    """Return a matplotlib figure of a grade, a `decision_detail`, effects, a study, saved answers or a calibration.

    For a trend, pass the result of `accuracy` or `divergence` with `every=`, or any result's `trend`.
    """
    with needs_extra("plot", "drawing a plot"):
        import matplotlib

    with matplotlib.rc_context(_STYLE):
        return _draw(result)


def save_plot(result: object, path: Path) -> None:
    """Write the format that the file's name ends with."""
    if (suffix := path.suffix.lower()) not in _FORMATS:
        raise InvalidValueError(f"the plot's name must end in .png, .svg or .pdf, not {show(path.name)}")
    figure = plot(result)
    import matplotlib

    with matplotlib.rc_context(_STYLE):
        path.write_bytes(figure.as_bytes(suffix[1:], dpi=150))


def _draw(result: object) -> "Picture":
    from advice_ledger.files.plots import answer_history, calibration, decision, effect, trend

    if isinstance(result, DecisionDetail):
        return decision.draw_decision(result.snapshot.grade, result.readings, _doubts_on(result))
    if isinstance(result, Snapshot):
        return decision.draw_decision(result.grade, doubts=[_STALE] * bool(result.stale))
    if isinstance(result, Grade):
        return decision.draw_decision(result)
    if isinstance(result, Calibration):
        return calibration.draw_calibration(result)
    if isinstance(periods := getattr(result, "trend", result), Trend):
        return trend.draw_trend(periods, [each.message for each in getattr(result, "warnings", ())])
    if periods is None and result is not None:
        raise InvalidValueError('there is no trend to plot; ask for one with every="month"')
    several: Sequence[Any] = result if isinstance(result, Sequence) else [result]
    if several and all(isinstance(each, AnswerSnapshot) for each in several):
        return answer_history.draw_answer_history(several)
    effects: list[Any] = [part for each in several for part in _with_groups(each)]
    if not effects:
        raise InvalidValueError("there is nothing to plot: the list is empty")
    if others := [each for each in effects if not isinstance(each, effect.AnyEffect)]:
        given = "a list of " * (several is result) + type(others[0]).__name__
        raise InvalidTypeError(f"plot draws one grade, effects, a calibration or a trend, not {given}")
    return effect.draw_effects(effects)


def _with_groups(result: Any) -> list[Any]:
    whole = (result, *(result.groups if isinstance(result, Answer | TrialResult) else ()))
    return [each.result if isinstance(each, Answer) else each for each in whole]


def _doubts_on(detail: DecisionDetail) -> list[str]:
    doubts = {
        _STALE: detail.stale,
        f"The decision was retracted: {detail.retraction}": detail.retraction,
        "Only the readings near the decision are drawn; the rates count them all.": detail.more_readings,
    }
    return [doubt for doubt, applies in doubts.items() if applies]
