"""Where the lines of an effect's chart go. Places are shares of its width, and of its height from the top."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.conclusion import Conclusion
from advice_ledger.analysis.effect.curve import CurvePoint
from advice_ledger.analysis.effect.settings import Measure
from advice_ledger.text import plural

_ERRORS_A_BAND = 2
_TICKS = 3


class ArmLine(NamedTuple):
    """Each part is a line and its band, as SVG points. The first arm is the one that had the advice."""

    name: str
    treated: bool
    parts: list[tuple[str, str]]


class CurveChart(NamedTuple):
    title: str
    arms: list[ArmLine]
    ticks: list[tuple[float, str]]
    moment: float
    before: str
    after: str


def lay_out(result: Conclusion) -> CurveChart | None:
    if (curve := result.curve) is None:
        return None
    points = [point for arm in curve.arms.values() for point in arm]
    if not points:
        return None
    has_floor = result.measure is not Measure.VALUE and min(each.mean for each in points) >= 0
    bands = {point: _band(point, result, has_floor=has_floor) for point in points}
    ends = [end for band in bands.values() for end in band]
    ticks = _ticks(min(ends) if result.measure is Measure.VALUE else min(0, *ends), max(ends))
    first, last = min(0, *(each.time for each in points)), max(0, *(each.time for each in points))
    step = math.gcd(*(each.time for each in points))

    def down(level: float) -> float:
        return (ticks[-1] - level) / (ticks[-1] - ticks[0])

    def trace(levels: Iterable[tuple[int, float]]) -> str:
        return " ".join(f"{(time - first) / (last - first):.4f},{down(level):.4f}" for time, level in levels)

    def draw_side(side: Sequence[CurvePoint]) -> tuple[str, str]:
        placed = [(each.time, each) for each in side]
        # The nearest step begins at the decision. Any other is there twice, so that a lone one shows as a dot.
        time, nearest = min(placed, key=lambda each: abs(each[0]))
        placed = sorted([*placed, (0 if abs(time) == step else time, nearest)], key=itemgetter(0))
        low, high = ([(time, bands[each][end]) for time, each in placed] for end in (0, 1))
        return trace((time, each.mean) for time, each in placed), trace([*high, *reversed(low)])

    def draw(name: str, arm: Sequence[CurvePoint], treated: bool) -> ArmLine:
        return ArmLine(name, treated, [draw_side(each) for each in sides_of(arm)])

    return CurveChart(
        title=title_of(result),
        arms=[draw(name, arm, not place) for place, (name, arm) in enumerate(curve.arms.items()) if arm],
        ticks=[(down(each), prose.level(each, result)) for each in ticks],
        moment=-first / (last - first),
        before=f"{plural(-first, curve.unit)} before" if first else "",
        after=f"{plural(last, curve.unit)} after" if last else "",
    )


def title_of(result: Conclusion) -> str:
    """A point of the curve is not a whole follow-up, but counts and totals are scaled to one."""
    title = (
        prose.measured(result).removeprefix("the ").replace("in a subject's next", "for each subject, per")
    )
    return title[0].upper() + title[1:]


def sides_of(arm: Sequence[CurvePoint]) -> list[list[CurvePoint]]:
    """A line across the decision would show the arms parting before it."""
    return [list(side) for _, side in groupby(arm, lambda each: each.time > 0)]


def _band(point: CurvePoint, result: Conclusion, *, has_floor: bool) -> tuple[float, float]:
    reach = _ERRORS_A_BAND * (point.standard_error or 0)
    low, high = point.mean - reach, point.mean + reach
    if result.is_share:
        return max(low, 0), min(high, 1)
    return (max(low, 0) if has_floor else low), high


def _ticks(low: float, high: float) -> list[float]:
    """Return a few round numbers that span the range, far enough apart for their labels to differ."""
    rough = max((high - low) / _TICKS, abs(high) / 500, 1e-300) if high or low else 0.5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(each * power for each in (1, 2, 2.5, 5, 10) if each * power >= rough * (1 - 1e-9))
    start = math.floor(low / step)
    return [each * step for each in range(start, max(math.ceil(high / step - 1e-9), start + 1) + 1)]
