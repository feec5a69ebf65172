"""What was known beforehand, as terms of a regression, and how far the arms differ on each."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy

from advice_ledger.analysis.effect.occasions import Column, Covariate, Occasions, count_distinct
from advice_ledger.analysis.effect.plain import EffectRefusal
from advice_ledger.text import plural, show

_SUBJECTS_A_TERM, _MOST_TERMS = 5, 200
_FEWEST_IDS = 10
BEYOND_CHANCE = 3  # standard errors
NAMED_AS_AN_ID = re.compile(r"(?i:(^|[\W_])(id|key|no|seqn))$|[a-z]I[dD]$")


class Gap(NamedTuple):
    """The treated arm's mean less the other's, in standard deviations and in standard errors."""

    deviations: float
    errors: float


def find_fault(occasions: Occasions) -> tuple[EffectRefusal, str] | None:
    """Return why these covariates cannot be allowed for, if they cannot."""
    subjects, counts = occasions.subjects, {}
    for name, covariate in occasions.covariates.items():
        if covariate.is_empty:
            return EffectRefusal.COVARIATE_NOT_FOUND, (
                f"Nothing has a value for {show(name)}, so it cannot be allowed for. "
                "Check its spelling, or take it out of adjust_for."
            )
        if _is_an_id(name, covariate, subjects):
            return EffectRefusal.COVARIATE_IS_AN_ID, (
                f"Nearly every subject has its own {show(name)}, like an id, so it cannot show which are alike. "
                "Take it out of adjust_for."
            )
        counts[name] = _count_terms(covariate)
    most = min(subjects // _SUBJECTS_A_TERM, _MOST_TERMS)
    if (terms := sum(counts.values())) <= most:
        return None
    widest = max(counts, key=counts.__getitem__)
    blame = f" ({counts[widest]:,} for the values of {show(widest)})" if counts[widest] > 2 else ""
    return EffectRefusal.TOO_MANY_TERMS, (
        f"adjust_for needs {plural(terms, 'term')}{blame}, and {plural(subjects, 'subject')} can bear only "
        f"{most:,}. Allow for fewer things, or merge rare values."
    )


def _is_an_id(name: str, covariate: Covariate, subjects: int) -> bool:
    if covariate.words is not None:
        return count_distinct(covariate.values) > max(subjects / 2, _FEWEST_IDS)
    values = covariate.values
    if subjects <= _FEWEST_IDS or numpy.any(values % 1) or len(numpy.unique(values)) < subjects:
        return False
    # Incomes too can be whole and all different, but they do not run on without gaps.
    return bool(NAMED_AS_AN_ID.search(name)) or bool(numpy.ptp(values) < 1.1 * subjects)


def _count_terms(covariate: Covariate) -> int:
    if covariate.words is None:
        return 1 + bool(numpy.isnan(covariate.values).any())
    return count_distinct(covariate.values) - 1


def as_terms(covariates: Mapping[str, Covariate]) -> dict[str, Column]:
    """A number is a term as it is. Each word is an indicator, and so is a missing value."""
    return {term: column for name, each in covariates.items() for term, column in _terms_of(name, each)}


def _terms_of(name: str, covariate: Covariate) -> Iterator[tuple[str, Column]]:
    values, words = covariate
    if words is not None:
        for code in numpy.flatnonzero(numpy.bincount(values)).tolist():
            yield f"{name} is {words[code] or 'missing'}", values == code
        return
    scaled = values / (numpy.nanmax(abs(values)) or 1)  # or its square might overflow
    yield name, filled(scaled)
    if (missing := numpy.isnan(values)).any():
        yield f"{name} is missing", missing


def filled(values: Column) -> Column:
    """Put the mean of the others in place of each unknown value."""
    if not (unknown := numpy.isnan(values)).any():
        return values
    return numpy.where(unknown, 0.0 if unknown.all() else values[~unknown].mean(), values)


def varies(values: Column) -> bool:
    return bool(numpy.ptp(values) > 1e-12 * abs(values).max())


def measure_gap(term: Column, treated: Column) -> Gap:
    values = term.astype(float, copy=False)
    if not varies(values):
        return Gap(0.0, 0.0)
    first, second = values[treated], values[~treated]
    gap, variances = float(first.mean() - second.mean()), (first.var(ddof=1), second.var(ddof=1))
    overall = float(values.std())
    # A term that tells the arms apart has no spread within them.
    within = math.sqrt(sum(variances) / 2)
    deviation = within if within > 1e-9 * overall else overall
    return Gap(gap / deviation, gap / (overall * math.sqrt(1 / len(first) + 1 / len(second))))


def differs_beyond_chance(term: Column, treated: Column) -> bool:
    has_spread = min(treated.sum(), (~treated).sum()) > 1
    return bool(has_spread and abs(measure_gap(term, treated).errors) > BEYOND_CHANCE)
