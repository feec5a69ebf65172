"""The arithmetic of the four checks on evidence. Deciding, explaining and learning all use these."""

from bisect import bisect_left
from collections.abc import Sequence
from math import log

from advice_ledger.gate.evidence import Evidence

WIDEST_EDGE = 0.5
_LN_5 = log(5)


def strength(evidence: Evidence) -> float:
    agreement = evidence.agreement
    return evidence.degree * agreement**2 if agreement > 0 else 0.0


def cases_agree(evidence: Evidence, min_strength: float) -> bool:
    return strength(evidence) > min_strength


def edge_width(n: int, scale: float) -> float:
    """Return how near the cut-off a density of `n` cases can be and still fall either side of it."""
    width = scale * _LN_5 / log(n) ** 2 if n >= 2 else WIDEST_EDGE
    return width if width < WIDEST_EDGE else WIDEST_EDGE


def clears_edge(evidence: Evidence, scale: float) -> bool:
    width = edge_width(evidence.n, scale)
    return width < WIDEST_EDGE and abs(evidence.density - evidence.density_cutoff) > width


def familiarity(evidence: Evidence, learned_scores: Sequence[float] | None) -> float | None:
    """Return the conformal p-value of the case's score, or `None` when it cannot be measured."""
    scores = learned_scores or evidence.calibration_scores
    if evidence.score is None or not scores:
        return None
    count = len(scores)
    return (1 + count - bisect_left(scores, evidence.score)) / (count + 1)


def is_familiar(p: float | None, alpha: float, require_calibration: bool) -> bool:
    if p is None:
        return not require_calibration and alpha < 1
    return p > alpha


def is_supported(evidence: Evidence, min_support: float) -> bool:
    return evidence.support is None or evidence.support >= min_support
