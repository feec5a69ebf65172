"""Least squares with a term for every block, and a width for intervals that allows for endless looks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

# Relative to the numbers that went in, anything smaller is float noise.
_NOISE = 1e-10
_NARROWEST_AT = 100


class Fit(NamedTuple):
    """`standard_error` is HC2. `pooled_error` is the classical one, which gives both arms the same spread."""

    effect: float
    standard_error: float
    pooled_error: float


def fit(
    outcomes: Sequence[float],
    treated: Sequence[bool],
    blocks: Sequence[int],
    covariate: Sequence[float] | None = None,
) -> Fit | None:
    """Return the coefficient of `treated`, or `None` if the covariate leaves nothing to estimate it from.

    Each term is taken out of the others in turn (Frisch, Waugh and Lovell), so no matrix is needed.
    """
    import numpy

    _, block, sizes = numpy.unique(blocks, return_inverse=True, return_counts=True)
    norm = numpy.linalg.norm
    columns = numpy.array([outcomes, treated, covariate or [0] * len(blocks)], dtype=float)
    outcome, arm, other = (each - (numpy.bincount(block, each) / sizes)[block] for each in columns)
    leverage, terms = 1 / sizes[block], len(sizes) + 1
    if norm(other) > _NOISE * norm(columns[2]):
        other /= norm(other)
        outcome, arm = outcome - other * (other @ outcome), arm - other * (other @ arm)
        leverage, terms = leverage + other**2, terms + 1
    if (spread := arm @ arm) <= _NOISE:
        return None
    weights = arm / spread
    effect = float(weights @ outcome)
    residuals, room = outcome - effect * arm, 1 - leverage - arm * weights
    # The model passes through a subject with no room, so nothing shows how far off that subject may be.
    free = room > _NOISE
    if numpy.any(abs(weights[~free]) > math.sqrt(_NOISE)):
        return None
    if norm(residuals) <= _NOISE * norm(columns[0]):
        return Fit(effect, 0.0, 0.0)
    error = norm((weights * residuals)[free] / numpy.sqrt(room[free]))
    return Fit(effect, float(error), float(norm(residuals) / math.sqrt((len(blocks) - terms) * spread)))


def anytime_z(subjects: float, alpha: float) -> float:
    """Return the standard errors each side of an asymptotic confidence sequence."""
    log_alpha = math.log(alpha)
    m = subjects * (math.log(1 - 2 * log_alpha) - 2 * log_alpha) / _NARROWEST_AT
    return math.sqrt(2 * (m + 1) / m * (math.log(m + 1) / 2 - log_alpha))
