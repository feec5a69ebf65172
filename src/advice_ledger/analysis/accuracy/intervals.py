"""95% intervals for a share: Wilson's, and its like for a share that is put together from strata."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

Z = 1.959963984540054
_HALVINGS = 34


class Part(NamedTuple):
    """`calls` whose accuracy is `share`, known as well as it would be from `labels` random labels."""

    calls: float
    share: float
    labels: float


def wilson(share: float, count: float, z: float = Z) -> tuple[float, float]:
    centre = share + z**2 / (2 * count)
    margin = z * math.sqrt(share * (1 - share) / count + z**2 / (4 * count**2))
    low, high = ((centre + side) / (1 + z**2 / count) for side in (-margin, margin))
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


def weighted_interval(hits: Mapping[float, int], misses: Mapping[float, int]) -> tuple[float, float]:
    """Return a score interval for the hits' share of some labels, which are counted by their weights.

    A weight with no label stands for calls among which one could have turned up. So a rare error that the
    audits happened not to meet still widens the interval. With one weight, this is Wilson's interval.
    """
    return _lowest_weighted(hits, misses), 1 - _lowest_weighted(misses, hits)


def _lowest_weighted(hits: Mapping[float, int], misses: Mapping[float, int]) -> float:
    found, missed = (math.fsum(weight * labels for weight, labels in side.items()) for side in (hits, misses))
    if not found:
        return 0.0
    # However few of the errors are left to find, other cases like these would have had some.
    heaviest = max(misses, default=min(hits))

    def rejected(share: float) -> bool:
        """Whether the Poisson counts that best fit this share need more than this Lagrange multiplier."""
        pull = Z**2 / (found - share * (found + missed))
        if pull * heaviest * share >= 1:
            return False
        sides = (hits, 1 - share), (misses, -share)
        return (
            math.fsum(
                labels * weight * lever / (1 + pull * weight * lever)
                for side, lever in sides
                for weight, labels in side.items()
            )
            > 0
        )

    low, high = 0.0, found / (found + missed)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if rejected(middle) else (low, middle)
    return low
