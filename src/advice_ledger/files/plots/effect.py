"""An effect with its interval, under each arm's readings by time from the decision."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from advice_ledger.analysis.effect.comparison import GroupEffect
from advice_ledger.analysis.effect.curve import EffectCurve
from advice_ledger.analysis.effect.plain import Effect
from advice_ledger.analysis.effect.trials import TrialResult
from advice_ledger.errors import InvalidValueError
from advice_ledger.files.plots.canvas import BLUE, OTHER_COLOURS, Picture, new_figure, short

AnyEffect = Effect | TrialResult

_MOST_EFFECTS = 50


def draw_effects(effects: Sequence[AnyEffect]) -> Picture:
    if len(effects) > _MOST_EFFECTS or len(set(map(_is_a_rate, effects))) > 1:
        raise InvalidValueError(f"a plot holds up to {_MOST_EFFECTS} effects of one measure; pass fewer")
    first, alone = effects[0], len(effects) == 1
    doubts = [
        warning.message if alone else f"{_name(each)}: {warning.message}"
        for each in effects
        for warning in getattr(each, "warnings", ())
    ]
    curve = getattr(first, "curve", None) if alone else None
    notes = [first.describe()] if alone else []
    if curve is None:
        figure = new_figure(1.3 + 0.45 * len(effects), notes, doubts)
        _draw_intervals(figure.subplots(), effects)
        return figure
    notes.append(
        "Bands are two standard errors wide on each side." + " Large arms are sampled." * curve.sampled
    )
    figure = new_figure(5, notes, doubts)
    arms, intervals = figure.subplots(2, height_ratios=(5, 1))
    _draw_arms(arms, curve, _is_a_rate(first))
    _draw_intervals(intervals, effects)
    return figure


def _is_a_rate(effect: AnyEffect) -> bool:
    return getattr(effect, "measure", None) != "value"


def _name(effect: AnyEffect) -> str:
    if isinstance(effect, TrialResult):
        return f"trial {short(effect.trial.name)}"
    return short(effect.group or "(none)") if isinstance(effect, GroupEffect) else "effect"


def _draw_arms(axes: Axes, curve: EffectCurve, is_a_rate: bool) -> None:
    for (arm, points), colour in zip(curve.arms.items(), (BLUE, *OTHER_COLOURS), strict=False):
        if points:
            times = [each.time for each in points]
            low, high = (
                [each.mean + side * (each.standard_error or 0) for each in points] for side in (-2, 2)
            )
            axes.plot(times, [each.mean for each in points], ".-", color=colour, label=arm)
            axes.fill_between(times, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.axvline(0, color="0.3", linestyle="--", linewidth=1, label="decision")
    axes.set(xlabel=f"{curve.unit.capitalize()}s from the decision", ylabel="Mean value")
    if is_a_rate:
        axes.set(ylabel="Share of bad readings", ylim=(0, min(1.02, axes.get_ylim()[1])))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(fontsize="small")


def _draw_intervals(axes: Axes, effects: Sequence[AnyEffect]) -> None:
    scale = 100 if _is_a_rate(effects[0]) else 1
    for row, each in enumerate(effects):
        if each.effect is not None and each.interval is not None:
            axes.hlines(row, scale * each.interval[0], scale * each.interval[1], color=BLUE)
            axes.plot(scale * each.effect, row, "o", color=BLUE)
    axes.axvline(0, color="0.6", linewidth=1)
    axes.set_yticks(range(len(effects)), [f"{_name(each)}\n{each.finding}" for each in effects])
    measured = "the share of bad readings, in points" if scale == 100 else "the mean value"
    axes.set(ylim=(len(effects) - 0.5, -0.5), xlabel=f"Effect on {measured}, with its interval")
