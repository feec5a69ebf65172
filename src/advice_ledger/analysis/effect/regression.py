"""Least squares with a term for every block, and the width of an interval for one look or for endless ones."""

import math
from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy
from numpy.linalg import norm

from advice_ledger.analysis.effect.occasions import Column, count_distinct

# Relative to the numbers that went in, anything smaller is float noise.
_NOISE = 1e-10
_NARROWEST_AT = 100
_CELLS_AT_ONCE = 1_000_000
_ENOUGH_FREEDOM = 30
# An estimate is driven by a few outcomes when they make up this share of its variance.
_FEW, _DRIVING_SHARE = 3, 0.9


class Fit(NamedTuple):
    """`pooled_error` is the classical one, which gives both arms the same spread.

    `driver` is the row that adds most to the error, if a few make up nearly all of it.
    """

    effect: float
    standard_error: float
    pooled_error: float
    driver: int | None = None


def fit(
    outcomes: Column,
    treated: Column,
    blocks: Column,
    terms: Sequence[Column] = (),
    clusters: Column | None = None,
) -> Fit | None:
    """Return the coefficient of `treated`, or `None` if the terms leave nothing to estimate it from.

    The error is HC2 or, with `clusters`, CR1. The blocks and then the terms are taken out of the outcome and
    the arm (Frisch, Waugh and Lovell), so the whole design is never in memory.
    """
    sizes = numpy.bincount(blocks)
    outcome, arm = (each - _means(each, blocks, sizes)[blocks] for each in (outcomes, treated))
    leverage = 1 / sizes[blocks]
    rank = _take_out(terms, blocks, sizes, (outcome, arm), leverage)
    if (spread := arm @ arm) <= _NOISE * len(arm):
        return None
    weights = arm / spread
    effect = float(weights @ outcome)
    residuals, room = outcome - effect * arm, 1 - leverage - arm * weights
    # The model passes through a row with no room, so nothing shows how far off that row may be.
    free = room > _NOISE
    if numpy.any(abs(weights[~free]) > math.sqrt(_NOISE)):
        return None
    if norm(residuals) <= _NOISE * norm(outcomes):
        return Fit(effect, 0.0, 0.0)
    freedom = len(arm) - numpy.count_nonzero(sizes) - rank - 1
    scores = weights * residuals
    if clusters is None:
        error = norm(scores[free] / numpy.sqrt(room[free]))
    else:
        count = count_distinct(clusters)
        correction = count / (count - 1) * (len(arm) - 1) / freedom
        error = norm(numpy.bincount(clusters, scores)) * math.sqrt(correction)
    return Fit(effect, float(error), float(norm(residuals) / math.sqrt(freedom * spread)), _driver(scores))


def _means(column: Column, blocks: Column, sizes: Column) -> Column:
    means: Column = numpy.bincount(blocks, column) / numpy.maximum(sizes, 1)
    return means


def _take_out(
    terms: Sequence[Column], blocks: Column, sizes: Column, columns: Sequence[Column], leverage: Column
) -> int:
    """Leave in `columns` what the terms do not explain, add to `leverage`, and return the terms' rank."""
    if not terms:
        return 0
    means = numpy.array([_means(each, blocks, sizes) for each in terms])

    def pieces() -> Iterator[tuple[slice, Column]]:
        step = _CELLS_AT_ONCE // len(terms)
        for rows in (slice(start, start + step) for start in range(0, len(blocks), step)):
            yield rows, numpy.array([each[rows] for each in terms], dtype=float) - means[:, blocks[rows]]

    products, moments = numpy.zeros((len(terms), len(terms))), numpy.zeros((len(columns), len(terms)))
    for rows, piece in pieces():
        products += piece @ piece.T
        moments += [piece @ each[rows] for each in columns]
    lengths = numpy.sqrt(products.diagonal())
    varies = lengths > _NOISE * numpy.sqrt(means**2 @ sizes)
    scale = numpy.divide(1, lengths, out=numpy.zeros(len(terms)), where=varies)
    strengths, directions = numpy.linalg.eigh(products * scale * scale[:, None])
    kept = strengths > _NOISE
    to_basis = (directions[:, kept] / numpy.sqrt(strengths[kept])).T * scale
    for rows, piece in pieces():
        basis = to_basis @ piece
        leverage[rows] += numpy.einsum("ij,ij->j", basis, basis)
        for column, moment in zip(columns, moments, strict=True):
            column[rows] -= (to_basis @ moment) @ basis
    return int(kept.sum())


def _driver(scores: Column) -> int | None:
    if len(scores) < 20:  # among fewer, any three make up most of it
        return None
    squares = scores**2
    largest = numpy.partition(squares, -_FEW)[-_FEW:]
    return int(squares.argmax()) if largest.sum() > _DRIVING_SHARE * squares.sum() else None


def anytime_z(subjects: float, alpha: float) -> float:
    """Return the standard errors each side of an asymptotic confidence sequence."""
    log_alpha = math.log(alpha)
    m = subjects * (math.log(1 - 2 * log_alpha) - 2 * log_alpha) / _NARROWEST_AT
    return math.sqrt(2 * (m + 1) / m * (math.log(m + 1) / 2 - log_alpha))


def one_look_z(treated: int, others: int, alpha: float) -> float:
    """Return the standard errors each side of an ordinary interval. Small arms' own errors are uncertain."""
    # Welch's degrees of freedom, for arms of equal spread.
    freedom = (1 / treated + 1 / others) ** 2 / sum(1 / (arm**2 * (arm - 1)) for arm in (treated, others))
    if freedom >= _ENOUGH_FREEDOM:
        return -NormalDist().inv_cdf(alpha / 2)
    from scipy.special import stdtrit

    return abs(float(stdtrit(freedom, alpha / 2)))
