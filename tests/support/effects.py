"""The estimates as statsmodels gives them."""

import math
from collections import namedtuple

import numpy

from advice_ledger.analysis.effect.occasions import Occasions, to_ticks

Subject = namedtuple("Subject", "treated at before after readings_before readings")


def least_squares(outcomes, treated, blocks, *covariates, clusters=None):
    """Return the coefficient of `treated` and its standard error, which is HC2 unless it is clustered."""
    from statsmodels.regression.linear_model import OLS

    terms = [[each == block for each in blocks] for block in set(blocks)]
    model = OLS(numpy.array(outcomes), numpy.array([treated, *terms, *covariates], dtype=float).T)
    if clusters is None:
        fitted = model.fit(cov_type="HC2")
    else:
        groups = numpy.unique(clusters, return_inverse=True)[1]
        fitted = model.fit(cov_type="cluster", cov_kwds={"groups": groups})
    return fitted.params[0], fitted.bse[0]


def z_for(subjects, alpha=0.05):
    m = subjects * (math.log(1 - 2 * math.log(alpha)) - 2 * math.log(alpha)) / 100
    return math.sqrt(2 * (m + 1) / m * math.log(math.sqrt(m + 1) / alpha))


def as_occasions(subjects):
    rows = [each._replace(at=to_ticks(each.at)) for each in subjects]
    return Occasions(**dict(zip(Subject._fields, map(numpy.array, zip(*rows, strict=True)), strict=True)))
