"""Effects with their intervals and, for a lone one, each arm's readings by time from the decision."""

from collections.abc import Sequence
from textwrap import fill

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.comparison import GroupEffect
from advice_ledger.analysis.effect.conclusion import Conclusion
from advice_ledger.analysis.effect.curve import EffectCurve
from advice_ledger.analysis.effect.plain import Effect
from advice_ledger.analysis.effect.trials import TrialResult
from advice_ledger.analysis.study.results import ONE_LOOK_NOTE, StudyResult, name_arm
from advice_ledger.errors import InvalidValueError
from advice_ledger.files.pages.curves import sides_of, title_of
from advice_ledger.files.plots.canvas import BLUE, OTHER_COLOURS, Picture, new_figure, short
from advice_ledger.text import printable

AnyEffect = Effect | Conclusion

_MOST_EFFECTS = 50
_LABEL_CHARACTERS = 50


def draw_effects(effects: Sequence[AnyEffect]) -> Picture:
    if len(effects) > _MOST_EFFECTS:
        raise InvalidValueError(f"a plot holds up to {_MOST_EFFECTS} effects; pass fewer")
    first, alone = effects[0], len(effects) == 1
    doubts = _doubts(effects)
    notes = [first.describe()] if alone else [ONE_LOOK_NOTE] * isinstance(first, StudyResult)
    if not (alone and isinstance(first, Conclusion) and first.curve):
        panels: dict[tuple[str, bool], list[AnyEffect]] = {}
        for each in effects:
            panels.setdefault((_measured(each), _is_a_share(each)), []).append(each)
        figure = new_figure(0.4 + 0.9 * len(panels) + sum(map(_height, effects)), notes, doubts)
        heights = [*map(len, panels.values())]
        rows = figure.subplots(len(panels), height_ratios=heights, squeeze=False)
        for (axes,), alike in zip(rows, panels.values(), strict=True):
            _draw_intervals(axes, alike)
        return figure
    notes.append(
        "Bands are two standard errors wide on each side." + " Large arms are sampled." * first.curve.sampled
    )
    figure = new_figure(5, notes, doubts)
    arms, intervals = figure.subplots(2, height_ratios=(5, 1))
    _draw_arms(arms, first.curve, first)
    _draw_intervals(intervals, effects)
    return figure


def _doubts(effects: Sequence[AnyEffect]) -> list[str]:
    """A warning that all have is said once."""
    told = [[warning.message for warning in getattr(each, "warnings", ())] for each in effects]
    shared = [message for message in told[0] if all(message in own for own in told)]
    return shared + [
        f"{_name(each)}: {message}"
        for each, own in zip(effects, told, strict=True)
        for message in own
        if message not in shared
    ]


def _is_a_share(effect: AnyEffect) -> bool:
    return not isinstance(effect, Conclusion) or effect.is_share


def _measured(effect: AnyEffect) -> str:
    return (
        printable(prose.measured(effect)) if isinstance(effect, Conclusion) else "the share of bad readings"
    )


def _name(effect: AnyEffect) -> str:
    if isinstance(effect, StudyResult):
        group = f", {short(effect.by)} {short(effect.group or 'empty')}" if effect.by else ""
        return f"{short(name_arm(effect, effect.arm))}{group}"
    if isinstance(effect, TrialResult):
        return short(effect.group) if effect.group else f"trial {short(effect.trial.name)}"
    return short(effect.group or "(none)") if isinstance(effect, GroupEffect) else "effect"


def _label(effect: AnyEffect) -> str:
    if not isinstance(effect, Conclusion):
        return f"{_name(effect)}\n{prose.label(effect.finding, False).lower()}"
    word, net = prose.label(effect.headline, effect.in_doubt).lower(), printable(prose.net_in_brief(effect))
    # On one line, large sums would leave the chart no room.
    return "\n".join(filter(None, (_name(effect), word, *net.replace(" (", "\n(").splitlines())))


def _height(effect: AnyEffect) -> float:
    return 0.225 * len(_label(effect).splitlines())  # inches


def _draw_arms(axes: Axes, curve: EffectCurve, effect: Conclusion) -> None:
    for (arm, whole), colour in zip(curve.arms.items(), (BLUE, *OTHER_COLOURS), strict=False):
        for place, points in enumerate(sides_of(whole)):
            times = [each.time for each in points]
            low, high = (
                [each.mean + side * (each.standard_error or 0) for each in points] for side in (-2, 2)
            )
            axes.plot(times, [each.mean for each in points], ".-", color=colour, label=None if place else arm)
            axes.fill_between(times, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.axvline(0, color="0.3", linestyle="--", linewidth=1, label="decision")
    title = fill(printable(title_of(effect)), _LABEL_CHARACTERS // 2)
    axes.set(xlabel=f"{curve.unit.capitalize()}s from the decision", ylabel=title)
    if effect.is_share:
        axes.set(ylim=(0, min(1.02, axes.get_ylim()[1])))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(fontsize="small")


def _draw_intervals(axes: Axes, effects: Sequence[AnyEffect]) -> None:
    scale = 100 if _is_a_share(effects[0]) else 1
    for row, each in enumerate(effects):
        if each.effect is not None and each.interval is not None:
            axes.hlines(row, scale * each.interval[0], scale * each.interval[1], color=BLUE)
            axes.plot(scale * each.effect, row, "o", color=BLUE)
    axes.axvline(0, color="0.6", linewidth=1)
    axes.locator_params(axis="x", nbins=5)
    axes.set_yticks(range(len(effects)), [*map(_label, effects)])
    measured = f"Effect on {_measured(effects[0])}{', in points' * (scale == 100)}, with its range"
    axes.set(ylim=(len(effects) - 0.5, -0.5), xlabel=fill(measured, _LABEL_CHARACTERS))
