"""95% intervals for a share: Wilson's, and its like for a share that is put together from strata."""

import math
from collections.abc import Sequence
from typing import NamedTuple

Z = 1.959963984540054


class Part(NamedTuple):
    """`calls` whose accuracy is `share`, known as well as it would be from `labels` random labels."""

    calls: float
    share: float
    labels: float


def wilson(share: float, count: float) -> tuple[float, float]:
    centre = share + Z**2 / (2 * count)
    margin = Z * math.sqrt(share * (1 - share) / count + Z**2 / (4 * count**2))
    low, high = ((centre + side) / (1 + Z**2 / count) for side in (-margin, margin))
    return min(share, max(0.0, low)), max(share, min(1.0, high))


def mean_share(parts: Sequence[Part]) -> float:
    return min(
        1.0, math.fsum(each.calls * each.share for each in parts) / math.fsum(each.calls for each in parts)
    )


def pooled(parts: Sequence[Part]) -> Part:
    """Return parts as one weighted sample, of Kish's effective size."""
    calls = math.fsum(each.calls for each in parts)
    return Part(calls, mean_share(parts), calls**2 / math.fsum(each.calls**2 / each.labels for each in parts))


def score_interval(parts: Sequence[Part]) -> tuple[float, float]:
    """Return the shares that a score test would not reject. For one part this is Wilson's interval.

    Unlike a normal interval, it does not take 20 right of 20 audits for certainty about 200 acts.
    """
    if len(parts) == 1:
        return wilson(parts[0].share, parts[0].labels)
    mirrored = [each._replace(share=1 - each.share) for each in parts]
    return _lowest(parts), 1 - _lowest(mirrored)


def _lowest(parts: Sequence[Part]) -> float:
    from scipy.optimize import brentq

    calls, share = math.fsum(each.calls for each in parts), mean_share(parts)
    # On other cases like these, the strata would have had somewhat other sizes.
    between = math.fsum(each.calls * (each.share - share) ** 2 for each in parts) / calls**2

    def fall(pull: float) -> float:
        """How far the share drops when each part takes its likeliest value under this Lagrange multiplier."""
        total = 0.0
        for each in parts:
            lever = pull * each.calls / calls / each.labels
            root = math.sqrt(max(0.0, (1 + lever) ** 2 - 4 * lever * each.share))
            total += each.calls * 2 * each.share / (1 + lever + root)
        return share - total / calls

    def excess(log_pull: float) -> float:
        drop = fall(pull := math.exp(log_pull))
        return drop**2 - Z**2 * (max(drop, 0) / pull + between) - 1e-18

    return 0.0 if excess(40) <= 0 else max(0.0, share - fall(math.exp(brentq(excess, -5, 40, xtol=1e-7))))
