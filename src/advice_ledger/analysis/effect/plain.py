"""A plain difference in differences, adopters against dismissers, and the words for a finding."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from advice_ledger.analysis.evidence import DEFAULT_ALPHA, check_alpha
from advice_ledger.analysis.numbers import FLOAT_NOISE, read_field
from advice_ledger.errors import InvalidValueError
from advice_ledger.records import Status
from advice_ledger.results import Result
from advice_ledger.text import listed, plural
from advice_ledger.values import INTERNAL, check_integer, check_items, check_number, check_word

DEFAULT_MIN_PER_ARM = 10

_LARGEST_CHANGE = 1e100  # its square is still a float


class EffectFinding(StrEnum):
    """`raises` and `lowers` are for a value or a total, until someone says which way is better."""

    HELPS = "helps"
    HARMS = "harms"
    INCONCLUSIVE = "inconclusive"
    REFUSED = "refused"
    RAISES = "raises"
    LOWERS = "lowers"


class EffectRefusal(StrEnum):
    ADOPTED_BELOW_MINIMUM = "adopted_below_minimum"
    DISMISSED_BELOW_MINIMUM = "dismissed_below_minimum"
    NO_VARIATION = "no_variation"
    ADVISED_BELOW_MINIMUM = "advised_below_minimum"
    WITHHELD_BELOW_MINIMUM = "withheld_below_minimum"
    NO_FOLLOW_UP_ENDED = "no_follow_up_ended"
    NO_VALUES = "no_values"
    VALUES_TOO_LARGE = "values_too_large"
    NO_COMPARISON_AT_THE_TIME = "no_comparison_at_the_time"
    BASELINES_DO_NOT_OVERLAP = "baselines_do_not_overlap"
    SMALLER_ARM_TOO_UNIFORM = "smaller_arm_too_uniform"
    ARMS_NOT_ALIKE = "arms_not_alike"
    COVARIATE_NOT_FOUND = "covariate_not_found"
    COVARIATE_IS_AN_ID = "covariate_is_an_id"
    TOO_MANY_TERMS = "too_many_terms"
    NO_GOOD_READINGS = "no_good_readings"
    NO_FOLLOW_UP_DAYS = "no_follow_up_days"
    FOLLOW_UP_UNDER_WAY = "follow_up_under_way"
    NO_PROPOSED_AT = "no_proposed_at"
    MOST_WITHOUT_READINGS = "most_without_readings"
    CHECKS_DIFFER = "checks_differ"
    LOG_LACKS_AN_ARM = "log_lacks_an_arm"


@dataclass(frozen=True, kw_only=True, slots=True)
class Arm(Result):
    """The subjects that adopted the advice, or those that dismissed it."""

    subjects: int
    mean_change: float | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Effect(Result):
    """How much more the adopters' bad rate changed than the dismissers'. Below zero is good."""

    finding: EffectFinding
    effect: float | None
    interval: tuple[float, float] | None
    refusal_codes: tuple[EffectRefusal, ...]
    adopted: Arm
    dismissed: Arm
    _min_per_arm: int = field(repr=False, metadata=INTERNAL)
    _alpha: float = field(repr=False, metadata=INTERNAL)

    def describe(self) -> str:
        """Say in a sentence or two what was found, or what is missing."""
        if self.effect is None or self.interval is None:
            return f"No estimate: {self._describe_refusal()}."
        low, high = self.interval
        return (
            f"{_HEADLINES[self.finding]} The adopters' change in bad rate, minus the dismissers', is "
            f"{self.effect:+z.4f} ({100 * (1 - self._alpha):g}% range {low:+z.4f} to {high:+z.4f})."
        )

    def _describe_refusal(self) -> str:
        if EffectRefusal.NO_VARIATION in self.refusal_codes:
            return "within each arm every subject changed by the same amount, so the error cannot be measured"
        arms = {Status.ADOPTED: self.adopted, Status.DISMISSED: self.dismissed}
        missing = listed(
            f"{plural(self._min_per_arm - arm.subjects, 'more subject')} that {status} the advice"
            for status, arm in arms.items()
            if arm.subjects < self._min_per_arm
        )
        return f"it needs {missing}, to have {self._min_per_arm:,} in each arm"


_HEADLINES = {
    EffectFinding.HELPS: "The advice helps.",
    EffectFinding.HARMS: "The advice harms.",
    EffectFinding.INCONCLUSIVE: "An effect is neither shown nor ruled out.",
}


def estimate_effect(
    changes: Iterable[Mapping[str, Any]], min_per_arm: int = DEFAULT_MIN_PER_ARM, alpha: float = DEFAULT_ALPHA
) -> Effect:
    """Compare the mean change in bad rate of adopters and dismissers, with Welch's interval.

    `changes` has one `{status, change}` for each subject. The estimate assumes that both arms would have
    moved alike without the advice, and its interval holds for one look, not for repeated ones.
    """
    min_per_arm, alpha = check_min_per_arm(min_per_arm), check_alpha(alpha)
    return compare_changes(*_split_arms(changes), min_per_arm, alpha)


def compare_changes(
    adopted: Sequence[float], dismissed: Sequence[float], min_per_arm: int, alpha: float
) -> Effect:
    refusal_codes = _find_refusals(adopted, dismissed, min_per_arm)
    finding, effect, interval = EffectFinding.REFUSED, None, None
    if not refusal_codes:
        effect = _mean(adopted) - _mean(dismissed)
        reach = _welch_half_width(adopted, dismissed, alpha)
        interval = (effect - reach, effect + reach)
        finding = read_interval(*interval)
    return Effect(
        finding=finding,
        effect=effect,
        interval=interval,
        refusal_codes=refusal_codes,
        adopted=_summarise(adopted),
        dismissed=_summarise(dismissed),
        _min_per_arm=min_per_arm,
        _alpha=alpha,
    )


def check_min_per_arm(value: object) -> int:
    # One subject has no variance.
    return DEFAULT_MIN_PER_ARM if value is None else check_integer(value, "min_per_arm", minimum=2)


def _split_arms(changes: object) -> tuple[list[float], list[float]]:
    arms: dict[Status, list[float]] = {status: [] for status in Status}
    for index, entry in enumerate(check_items(changes, "changes")):
        place = f"changes[{index}]"
        status = check_word(read_field(entry, "status", place), f"{place}.status", Status)
        change = read_field(entry, "change", place)
        arms[status].append(
            check_number(change, f"{place}.change", minimum=-_LARGEST_CHANGE, maximum=_LARGEST_CHANGE)
        )
    return arms[Status.ADOPTED], arms[Status.DISMISSED]


def _find_refusals(
    adopted: Sequence[float], dismissed: Sequence[float], min_per_arm: int
) -> tuple[EffectRefusal, ...]:
    arms = {EffectRefusal.ADOPTED_BELOW_MINIMUM: adopted, EffectRefusal.DISMISSED_BELOW_MINIMUM: dismissed}
    if too_small := tuple(code for code, arm in arms.items() if len(arm) < min_per_arm):
        return too_small
    if all(max(arm) - min(arm) <= FLOAT_NOISE for arm in arms.values()):
        return (EffectRefusal.NO_VARIATION,)
    return ()


def _welch_half_width(first: Sequence[float], second: Sequence[float], alpha: float) -> float:
    from scipy.special import stdtrit

    first_variance, second_variance = _variance_of_mean(first), _variance_of_mean(second)
    variance = first_variance + second_variance
    share = first_variance / variance
    degrees_of_freedom = 1 / (share**2 / (len(first) - 1) + (1 - share) ** 2 / (len(second) - 1))
    half_width = abs(float(stdtrit(degrees_of_freedom, alpha / 2))) * math.sqrt(variance)
    if not math.isfinite(half_width):
        raise InvalidValueError(f"alpha {alpha:g} is too small to give an interval", field="alpha")
    return half_width


def _variance_of_mean(arm: Sequence[float]) -> float:
    mean = _mean(arm)
    return math.fsum((change - mean) ** 2 for change in arm) / (len(arm) - 1) / len(arm)


def _mean(arm: Sequence[float]) -> float:
    return math.fsum(arm) / len(arm)


def _summarise(arm: Sequence[float]) -> Arm:
    return Arm(subjects=len(arm), mean_change=_mean(arm) if arm else None)


def read_interval(low: float, high: float) -> EffectFinding:
    if high < 0:
        return EffectFinding.HELPS
    return EffectFinding.HARMS if low > 0 else EffectFinding.INCONCLUSIVE
