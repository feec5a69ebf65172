"""Whether the bad rate really changed across one decision, by a test that survives re-grading.

The test is an e-value: the likelihood of two free rates, each averaged over Jeffreys' prior, divided by the
best likelihood of one shared rate. By Ville's inequality it ever reaches `1 / alpha` with a chance of at most
`alpha` when nothing changed, however often it is looked at.
"""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Literal

from advice_ledger.analysis.numbers import FLOAT_NOISE
from advice_ledger.errors import InvalidValueError
from advice_ledger.results import Result
from advice_ledger.text import show
from advice_ledger.values import check_integer, check_number

DEFAULT_ALPHA = 0.05

# Beyond this, rounding in the log-gamma terms could amount to a finding.
_MAX_READINGS = 10**12
_MAX_NEWTON_STEPS = 100
_LOG_ROOT_TAU = math.log(math.tau) / 2


class Finding(StrEnum):
    IMPROVED = "improved"
    WORSENED = "worsened"
    INCONCLUSIVE = "inconclusive"


FindingLike = Finding | Literal["improved", "worsened", "inconclusive"]

FINDING_SENTENCES = {
    Finding.IMPROVED: "The fall is more than chance explains, though a season or a trend could cause it.",
    Finding.WORSENED: "The rise is more than chance explains, though a season or a trend could cause it.",
    Finding.INCONCLUSIVE: "Whether the bad rate changed is not known yet, which does not mean that it did not.",
}


def in_words(finding: str) -> str:
    """People read one phrase, about a grade or an answer, for what programs get as `inconclusive`."""
    return "not known yet" if finding == Finding.INCONCLUSIVE else finding


@dataclass(frozen=True, kw_only=True, slots=True)
class ChangeEvidence(Result):
    """The strength of the case that the bad rate changed, and the rates that each window still allows."""

    log_e_value: float
    finding: Finding
    baseline_interval: tuple[float, float]
    result_interval: tuple[float, float]

    def describe(self) -> str:
        return FINDING_SENTENCES[self.finding]


def weigh_evidence(
    baseline_bad: int, baseline_total: int, result_bad: int, result_total: int, alpha: float = DEFAULT_ALPHA
) -> ChangeEvidence:
    """Test the baseline's bad rate against the result's.

    It assumes independent readings with one rate per window, so a season or a trend also shows up as a
    change. `inconclusive` never means "no effect".
    """
    baseline = _check_window(baseline_bad, baseline_total, "baseline")
    result = _check_window(result_bad, result_total, "result")
    alpha = check_alpha(alpha)
    return ChangeEvidence(
        log_e_value=_log_e_value(*baseline, *result),
        finding=find_change(*baseline, *result, alpha),
        baseline_interval=_plausible_rates(*baseline, alpha),
        result_interval=_plausible_rates(*result, alpha),
    )


def find_change(
    baseline_bad: int, baseline_total: int, result_bad: int, result_total: int, alpha: float = DEFAULT_ALPHA
) -> Finding:
    """Return the finding alone, from counts that are already trusted."""
    # Cross-multiplied, so it is exact, and zero when a window is empty.
    rise = result_bad * baseline_total - baseline_bad * result_total
    if rise == 0:
        return Finding.INCONCLUSIVE
    if _log_e_value(baseline_bad, baseline_total, result_bad, result_total) < -math.log(alpha) - FLOAT_NOISE:
        return Finding.INCONCLUSIVE
    return Finding.WORSENED if rise > 0 else Finding.IMPROVED


def can_be_conclusive(baseline_total: int, result_total: int) -> bool:
    """Say whether any outcome at all, in windows of these sizes, would be a finding."""
    # The e-value is greatest when one window is all bad and the other all good.
    return find_change(baseline_total, baseline_total, 0, result_total) is Finding.IMPROVED


def check_alpha(value: object) -> float:
    """Accept an error rate, which can be neither 0 nor 1."""
    alpha = check_number(DEFAULT_ALPHA if value is None else value, "alpha")
    if not 0 < alpha < 1:
        raise InvalidValueError(f"alpha must be above 0 and below 1, not {show(value)}", field="alpha")
    return alpha


def _check_window(bad: object, total: object, name: str) -> tuple[int, int]:
    readings = check_integer(total, f"{name}_total", maximum=_MAX_READINGS)
    return check_integer(bad, f"{name}_bad", maximum=readings), readings


def _log_e_value(baseline_bad: int, baseline_total: int, result_bad: int, result_total: int) -> float:
    apart = _log_mixture(baseline_bad, baseline_total) + _log_mixture(result_bad, result_total)
    return apart - _log_best_likelihood(baseline_bad + result_bad, baseline_total + result_total)


def _log_mixture(bad: int, total: int) -> float:
    """The likelihood of a window, averaged over Jeffreys' prior for its rate."""
    return _log_beta(bad + 0.5, total - bad + 0.5) - _LOG_PRIOR_MASS


def _log_beta(a: float, b: float) -> float:
    return _log_gamma(max(a, b)) + (_log_gamma(min(a, b)) - _log_gamma(a + b))


def _log_gamma(x: float) -> float:
    if x < 1000:
        return math.lgamma(x)
    # Stirling's series rounds as SciPy does. With math.lgamma, an auditor who checks a million readings
    # against scipy.special.betaln would find a difference in the ninth decimal.
    return (x - 0.5) * math.log(x) - x + _LOG_ROOT_TAU + (1 / 12 - 1 / (360 * x * x)) / x


_LOG_PRIOR_MASS = _log_beta(0.5, 0.5)


def _log_best_likelihood(bad: int, total: int) -> float:
    if bad in (0, total):
        return 0.0
    rate = bad / total
    return bad * math.log(rate) + (total - bad) * math.log(1 - rate)


@lru_cache(maxsize=16_384)
def _plausible_rates(bad: int, total: int, alpha: float) -> tuple[float, float]:
    """The rates whose likelihood is more than `alpha` times the mixture's."""
    floor = _log_mixture(bad, total) + math.log(alpha)
    return _lowest_rate(bad, total, floor), 1 - _lowest_rate(total - bad, total, floor)


def _lowest_rate(count: int, total: int, floor: float) -> float:
    """The lowest rate at which `count` of `total` has a log-likelihood of `floor`."""
    if count == 0:
        return 0.0
    # The log-likelihood is concave in the log-odds, so from this start, which is below the root, Newton's
    # method climbs to it and never overshoots.
    log_odds = floor / count
    for _ in range(_MAX_NEWTON_STEPS):
        odds = math.exp(log_odds)
        rate = odds / (1 + odds)
        shortfall = floor - count * log_odds + total * math.log1p(odds)
        step = shortfall / (count - total * rate)
        if step < FLOAT_NOISE:
            break
        log_odds += step
    return rate
