"""How many adoptions the difference between the arms stands for, where a subject's follow-ups overlap.

Four adoptions in a week share one benefit, which must not be credited four times. And a dismissal on the eve of
an adoption is followed by nearly all of that adoption's benefit.
"""

import math

import numpy

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.occasions import DAY, Column
from advice_ledger.results import Caveat

# Chance and the odd neighbour keep a dose between these, and the caution of the estimate outweighs that.
_LEAST, _MOST = 0.7, 1.5
_FEWEST = 10


def measure_dose(
    series: Column, at: Column, adopted: Column, counted: Column, days: int
) -> tuple[float, tuple[Caveat, ...]]:
    """Return how many more adoptions act in a `counted` adoption's follow-up than in a dismissal's.

    If that is about one, return the share of an adoption's benefit that is left to see, should adoptions whose
    follow-ups overlap add nothing to one another. The choices come earliest first.
    """
    if min((counted & adopted).sum(), (counted & ~adopted).sum()) < _FEWEST:
        return 1.0, ()
    order = numpy.argsort(series, kind="stable")
    adopted, counted = adopted[order], counted[order]
    acting = _count_acting(series[order], (at[order] - at[0]) / (days * DAY), adopted)
    others = float(acting[counted & ~adopted].mean())
    dose = float(acting[counted & adopted].mean()) - others
    if _LEAST <= dose <= _MOST:
        # Adoptions at random cover 1 - exp(-others) of the time, and one more adds only where none does.
        return others * math.exp(-others) / -math.expm1(-others) if others > 0 else 1.0, ()
    message = (
        f"Subjects often adopted it again within {days:,} days, so the effect is that of about "
        f"{prose.amount(dose, 2)} adoptions together. The saving counts it once, and pays for each."
        if dose > 1
        else f"Many dismissals came within {days:,} days of an adoption by the same subject and shared its "
        "benefit, which shrinks the effect. If advice repeats until it is adopted, keep only the first of "
        "each run and set decide_days."
    )
    return max(dose, 0.0), (Caveat(code="follow_ups_overlap", message=message),)


def _count_acting(series: Column, at: Column, adopted: Column) -> Column:
    """Count each adoption by the share of a follow-up that it has in common. `at` is in follow-ups."""
    line = at + series * (at.max() + 2)  # one series after another, out of each other's reach
    places, sums = line[adopted], numpy.concatenate([[0], at[adopted].cumsum()])
    first, middle, last = (numpy.searchsorted(places, line + step) for step in (-1, 0, 1))
    earlier = (middle - first) * (1 - at) + sums[middle] - sums[first]
    acting: Column = earlier + (last - middle) * (1 + at) - (sums[last] - sums[middle])
    return acting
