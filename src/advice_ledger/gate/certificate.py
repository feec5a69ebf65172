"""What it takes to certify an error rate, and the watch that withdraws the certificate."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

from advice_ledger.errors import InvalidValueError
from advice_ledger.results import Result
from advice_ledger.text import show
from advice_ledger.values import check_boolean, check_integer, check_items, check_number

SIGNIFICANCE = 0.05
ALARM_LEVEL = 20.0  # by Ville's inequality, a fair bet ever reaches it with a chance of at most 1 in 20
MIN_RISK = 1e-6

# The watch bets on four true risks at once: these shares of the way from the certified one to 1.
_EXCESSES = (0.02, 0.05, 0.15, 0.4)
_LARGEST_EXPONENT = 700.0
_MOST_CASES = 10**7
_MAX_ATTEMPT = 10**6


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


def check_attempt(value: object) -> int:
    return check_integer(value, "attempt", minimum=1, maximum=_MAX_ATTEMPT)


def significance(attempt: int) -> float:
    """Return the chance of a false certificate that one attempt may take. All together stay under 8.3 %."""
    return SIGNIFICANCE / attempt**2


def confidence_after(attempt: int) -> float:
    """Return the confidence that none of the attempts so far gave a false certificate."""
    return 1 - sum(map(significance, range(1, attempt + 1)))


def percent(share: float) -> str:
    return f"{share * 100:.3g} %"


def risk_p_value(*, acts: float, wrong: float, max_risk: float) -> float:
    """Return P(Binomial(acts, max_risk) <= wrong): the chance of doing this well at the limit itself."""
    from scipy.special import betainc

    return float(betainc(acts - wrong, wrong + 1, 1 - max_risk)) if wrong < acts else 1.0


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
    verdicts = (check_boolean(each, "an outcome") for each in check_items(outcomes, "outcomes"))
    return advance_watch(((None, each) for each in verdicts), max_risk, right=0, wrong=0)


def advance_watch(
    changes: Iterable[tuple[bool | None, bool | None]], max_risk: float, *, right: int, wrong: int
) -> Watch:
    """Go on from these counts. Each change is what an audited act counted as, and what it counts as now."""
    broken = False
    for before, now in changes:
        right += (now is True) - (before is True)
        wrong += (now is False) - (before is False)
        if now is False or before is True:  # nothing else can raise the level
            broken = broken or alarm_level(right=right, wrong=wrong, max_risk=max_risk) >= ALARM_LEVEL
    level = alarm_level(right=right, wrong=wrong, max_risk=max_risk)
    return Watch(max_risk=max_risk, right=right, wrong=wrong, level=level, broken=broken)


def errors_to_break(watch: Watch) -> int:
    """Return how many wrong audits in a row would break the certificate."""

    def breaks(more: int) -> bool:
        return (
            alarm_level(right=watch.right, wrong=watch.wrong + more, max_risk=watch.max_risk) >= ALARM_LEVEL
        )

    return 0 if watch.broken else bisect_left(range(2**53), True, key=breaks)
