"""The estimates as statsmodels gives them."""

import math
from collections import namedtuple

import numpy

from advice_ledger.analysis.effect.occasions import Occasions, to_ticks

Subject = namedtuple("Subject", "treated at before after readings_before readings")


def least_squares(outcomes, treated, blocks, covariate=None):
    """Return the coefficient of `treated` and its HC2 standard error."""
    import numpy
    from statsmodels.regression.linear_model import OLS

    terms = [[each == block for each in blocks] for block in set(blocks)]
    design = numpy.array([treated, *terms, *([covariate] if covariate else [])], dtype=float).T
    fitted = OLS(numpy.array(outcomes), design).fit(cov_type="HC2")
    return fitted.params[0], fitted.bse[0]


def z_for(subjects, alpha=0.05):
    m = subjects * (math.log(1 - 2 * math.log(alpha)) - 2 * math.log(alpha)) / 100
    return math.sqrt(2 * (m + 1) / m * math.log(math.sqrt(m + 1) / alpha))


def as_occasions(subjects):
    rows = [each._replace(at=to_ticks(each.at)) for each in subjects]
    return Occasions(**dict(zip(Subject._fields, map(numpy.array, zip(*rows, strict=True)), strict=True)))
