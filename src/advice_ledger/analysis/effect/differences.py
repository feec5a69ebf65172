"""Whether two effects differ by more than chance. One finding beside one doubt does not show that they do."""

import math
from collections.abc import Mapping
from itertools import combinations

from advice_ledger.analysis.effect.conclusion import Conclusion, Estimate
from advice_ledger.analysis.effect.regression import anytime_z, one_look_z
from advice_ledger.text import show


def compare_groups(results: Mapping[str | None, Conclusion]) -> tuple[bool | None, str | None]:
    """Test every pair of the groups that have an estimate. Return whether any differ, and a sentence."""
    estimated = [name for name, each in results.items() if each.effect is not None]
    if len(estimated) < 2:
        return None, None
    pairs = math.comb(len(results), 2)
    margins = {
        (first, second): margin_between(results[first], results[second], pairs)
        for first, second in combinations(estimated, 2)
    }
    pair = max(margins, key=lambda each: abs(margins[each]))
    if abs(margins[pair]) <= 1:
        return False, "The groups do not differ by more than chance."
    higher, lower = (
        "the rest" if name is None else show(name) for name in pair[:: 1 if margins[pair] > 0 else -1]
    )
    if (direction := results[pair[0]].higher_is_better) is None:
        return True, f"The effect is higher for {higher} than for {lower}, by more than chance."
    better, worse = (higher, lower) if direction else (lower, higher)
    return True, f"It works better for {better} than for {worse}, by more than chance."


def margin_between(first: Conclusion, second: Conclusion, tests: int = 1, scale: float = 1) -> float:
    """Return how far the first effect is above the second times `scale`, where 1 is the limit of chance.

    Where there are two ways of comparing, both must show it.
    """
    design, subjects = first.design, min(first.subjects, second.subjects)
    alpha = first.settings.alpha * design.share / tests
    once = design.one_look and second.one_look
    z = (
        one_look_z(subjects // 2, subjects // 2, alpha)
        if once
        else anytime_z(first.subjects + second.subjects, alpha)
    )
    margins = [
        (ours.effect - scale * theirs.effect) / (z * error)
        for ours, theirs in zip(_estimates(first), _estimates(second), strict=False)
        if (error := math.hypot(ours.standard_error, scale * theirs.standard_error))
    ]
    return min(margins, key=abs) if margins and min(margins) * max(margins) > 0 else 0.0


def _estimates(result: Conclusion) -> list[Estimate]:
    both = result.estimates
    return [] if both is None else [each for each in (both.adjusted, both.change) if each is not None]
