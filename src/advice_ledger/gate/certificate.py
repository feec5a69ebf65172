"""What it takes to certify an error rate."""

import math
from bisect import bisect_left
from itertools import count

from advice_ledger.errors import InvalidValueError
from advice_ledger.text import show, unrounded_percent
from advice_ledger.values import check_integer, check_number

SIGNIFICANCE = 0.05
MIN_RISK = 1e-6

_MOST_CASES = 10**7
_MAX_ATTEMPT = 10**6


def check_max_risk(value: object, field: str = "max_risk") -> float:
    risk = check_number(value, field)
    if not MIN_RISK <= risk < 1:
        raise InvalidValueError(
            f"{field} must be a share from {MIN_RISK:f} to below 1, such as 0.05, not {show(value)}",
            field=field.partition("[")[0],
        )
    return risk


def check_attempt(value: object) -> int:
    return check_integer(value, "attempt", minimum=1, maximum=_MAX_ATTEMPT)


def significance(attempt: int) -> float:
    """Return the chance of a false certificate that one attempt may take. All together stay under 8.3%."""
    return SIGNIFICANCE / attempt**2


def confidence_after(attempt: int) -> float:
    """Return the confidence that none of the attempts so far gave a false certificate."""
    return 1 - sum(map(significance, range(1, attempt + 1)))


def percent(share: float) -> str:
    text = f"{share * 100:.3g}%"
    return unrounded_percent(share) if text == "100%" else text


def round_threshold(threshold: float) -> str:
    """Six decimals, or more near 0 and 1, where a model's confidences crowd."""
    gap = min(threshold, 1 - threshold) or 1
    return f"{threshold:.{min(17, max(6, 2 - math.floor(math.log10(gap))))}f}".rstrip("0")


def show_threshold(threshold: float) -> str:
    """Calls can tie with a threshold, so a rounded one must not pass for the rule itself."""
    rounded = float(round_threshold(threshold))
    return str(threshold) if rounded == threshold else f"about {rounded}"


def risk_p_value(*, acts: float, wrong: float, max_risk: float) -> float:
    """Return P(Binomial(acts, max_risk) <= wrong): the chance of doing this well at the limit itself."""
    from scipy.special import betainc

    return float(betainc(acts - wrong, wrong + 1, 1 - max_risk)) if wrong < acts else 1.0


def excess_p_value(*, acts: int, wrong: int, max_risk: float) -> float:
    """Return P(Binomial(acts, max_risk) >= wrong): the chance of doing this badly at the limit itself."""
    return 1 - risk_p_value(acts=acts, wrong=wrong - 1, max_risk=max_risk) if wrong else 1.0


def acts_needed(max_risk: float, *, error_rate: float = 0.0, level: float = SIGNIFICANCE) -> int:
    """Return the fewest acts that certify `max_risk` when a smaller share of them, rounded down, is wrong."""
    for wrong in count():
        acts = _fewest_acts(wrong, max_risk, level)
        if math.floor(acts * error_rate) <= wrong:
            break
    return acts


def _fewest_acts(wrong: int, max_risk: float, level: float) -> int:
    def certifies(acts: int) -> bool:
        return risk_p_value(acts=acts, wrong=wrong, max_risk=max_risk) <= level

    return bisect_left(range(math.ceil(3 * (wrong + 1 - math.log(level)) / max_risk)), True, key=certifies)


def cases_needed(act_rate: float, error_rate: float, max_risk: float, level: float) -> int | None:
    """Return how many cases would certify `max_risk` if these rates held, or `None` if no number in reach would."""

    def certifies(cases: int) -> bool:
        acts = cases * act_rate
        return risk_p_value(acts=acts, wrong=acts * error_rate, max_risk=max_risk) <= level

    return bisect_left(range(_MOST_CASES), True, key=certifies) if certifies(_MOST_CASES) else None
