"""What it takes to certify an error rate, and the watch that withdraws the certificate."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

from advice_ledger.errors import InvalidValueError
from advice_ledger.results import Result
from advice_ledger.text import show
from advice_ledger.values import check_boolean, check_items, check_number

SIGNIFICANCE = 0.05
ALARM_LEVEL = 20.0  # by Ville's inequality, a fair bet ever reaches it with a chance of at most 1 in 20
MIN_RISK = 1e-6

# The watch bets on four true risks at once: these shares of the way from the certified one to 1.
_EXCESSES = (0.02, 0.05, 0.15, 0.4)
_LARGEST_EXPONENT = 700.0


@dataclass(frozen=True, kw_only=True, slots=True)
class Watch(Result):
    """How a certificate has fared. It is `broken` once `level` has reached 20, even if it fell again."""

    max_risk: float
    right: int
    wrong: int
    level: float
    broken: bool


def check_max_risk(value: object) -> float:
    risk = check_number(value, "max_risk")
    if not MIN_RISK <= risk < 1:
        raise InvalidValueError(
            f"max_risk must be a share from {MIN_RISK:f} to below 1, such as 0.05, not {show(value)}",
            field="max_risk",
        )
    return risk


def risk_p_value(*, acts: int, wrong: int, max_risk: float) -> float:
    """Return P(Binomial(acts, max_risk) <= wrong): the chance of doing this well at the limit itself."""
    from scipy.special import betainc

    return float(betainc(acts - wrong, wrong + 1, 1 - max_risk)) if wrong < acts else 1.0


def acts_needed(max_risk: float, *, error_rate: float = 0.0) -> int:
    """Return the fewest acts that certify `max_risk` when a smaller share of them, rounded down, is wrong."""
    for wrong in count():
        acts = _fewest_acts(wrong, max_risk)
        if math.floor(acts * error_rate) <= wrong:
            break
    return acts


def _fewest_acts(wrong: int, max_risk: float) -> int:
    def certifies(acts: int) -> bool:
        return risk_p_value(acts=acts, wrong=wrong, max_risk=max_risk) <= SIGNIFICANCE

    return bisect_left(range(math.ceil(10 * (wrong + 1) / max_risk)), True, key=certifies)


def alarm_level(*, right: int, wrong: int, max_risk: float) -> float:
    """Return how many times better a higher risk explains these outcomes than the certified one does."""
    exponents = (
        wrong * math.log1p((1 - max_risk) * excess / max_risk) + right * math.log1p(-excess)
        for excess in _EXCESSES
    )
    return sum(math.exp(min(each, _LARGEST_EXPONENT)) for each in exponents) / len(_EXCESSES)


def watch_certificate(outcomes: Iterable[bool], max_risk: float) -> Watch:
    """Watch audited acts, each true if it was correct, in the order in which their outcomes became known."""
    max_risk = check_max_risk(max_risk)
    right = wrong = 0
    broken = False
    for correct in check_items(outcomes, "outcomes"):
        if check_boolean(correct, "an outcome"):
            right += 1
        else:  # only a wrong act can raise the level
            wrong += 1
            broken = broken or alarm_level(right=right, wrong=wrong, max_risk=max_risk) >= ALARM_LEVEL
    level = alarm_level(right=right, wrong=wrong, max_risk=max_risk)
    return Watch(max_risk=max_risk, right=right, wrong=wrong, level=level, broken=broken)
