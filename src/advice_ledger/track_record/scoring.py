"""A confidence from a history, in which old runs count for less and a short history for little."""

import math
import numbers
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, Required, TypedDict

from advice_ledger.analysis.numbers import check_comparable, check_float, fill_defaults, read_field
from advice_ledger.instants import InstantLike
from advice_ledger.results import Result
from advice_ledger.text import plural, unrounded_percent
from advice_ledger.track_record.runs import Attempt, Run, parse_timestamp, read_runs
from advice_ledger.values import check_integer, check_items, check_word, convert, set_fields

_SECONDS_A_DAY = 86_400


class Posture(StrEnum):
    """What little evidence tends to: 0 when a score lets a check be skipped, 1 when it suppresses advice."""

    SKIP = "skip"
    SUPPRESS = "suppress"


PostureLike = Posture | Literal["skip", "suppress"]


class DecayBase(StrEnum):
    TWO = "2"
    E = "e"


DecayBaseLike = DecayBase | Literal["2", "e"]


@dataclass(frozen=True, kw_only=True, slots=True)
class ScoreSettings:
    """`now` is an instant, or a clock to ask each time. `efficiency` defaults to `efficiency_factor`."""

    posture: PostureLike
    half_life_days: float
    saturation_runs: float
    now: InstantLike | Callable[[], InstantLike]
    min_runs: int = 0
    decay_base: DecayBaseLike = DecayBase.TWO
    efficiency: float | Callable[[list[Run]], float] | None = None

    def __post_init__(self) -> None:
        fill_defaults(self)
        set_fields(
            self,
            posture=check_word(self.posture, "posture", Posture),
            half_life_days=check_float(self.half_life_days, "half_life_days"),
            saturation_runs=check_comparable(self.saturation_runs, "saturation_runs"),
            now=self.now if callable(self.now) else parse_timestamp(self.now, "now"),
            min_runs=check_integer(self.min_runs, "min_runs"),
            decay_base=check_word(self.decay_base, "decay_base", DecayBase),
        )
        if self.efficiency is not None and not callable(self.efficiency):
            set_fields(self, efficiency=check_comparable(self.efficiency, "efficiency"))


class ScoreSettingsDict(TypedDict, total=False):
    posture: Required[PostureLike]
    half_life_days: Required[float]
    saturation_runs: Required[float]
    now: Required[InstantLike | Callable[[], InstantLike]]
    min_runs: int | None
    decay_base: DecayBaseLike | None
    efficiency: float | Callable[[list[Run]], float] | None


@dataclass(frozen=True, kw_only=True, slots=True)
class HistoryScore(Result):
    """`raw` is the weighted success rate times the efficiency; `sample` is how far the evidence suffices."""

    confidence: float
    raw: float
    sample: float
    weight_sum: float
    detail: str

    def describe(self) -> str:
        return (
            f"The score is {self.confidence:.3f}, from a weighted success rate of {unrounded_percent(self.raw)} "
            f"and {unrounded_percent(self.sample)} of the evidence that a full record needs."
        )


def age_decay_weight(age_days: float, half_life_days: float, base: str = "2") -> float:
    """Return a weight that halves with each half-life. Without a positive, finite one, nothing decays."""
    return _decay(
        check_comparable(age_days, "age_days"),
        check_float(half_life_days, "half_life_days"),
        DecayBase.TWO if base is None else check_word(base, "base", DecayBase),
    )


def efficiency_factor(successful_runs: Iterable[Run]) -> float:
    """Return the fewest steps that a run took over the mean, or 1 when no run gives its steps."""
    given = (
        read_field(run, "steps", f"successful_runs[{index}]")
        for index, run in enumerate(check_items(successful_runs, "successful_runs"))
    )
    steps = [check_float(each, "steps") for each in given if _is_number(each)]
    steps = [each for each in steps if 0 < each < math.inf]
    if not steps:
        return 1.0
    fewest = min(steps)
    return len(steps) / sum(each / fewest for each in steps)


def score_history(runs: Iterable[Run], settings: ScoreSettings | ScoreSettingsDict) -> HistoryScore | None:
    """Score a history, or return `None` when it has fewer than `min_runs` runs or none with any weight."""
    settings = convert(ScoreSettings, settings, "settings")
    attempts = read_runs(runs)
    weights = _weigh(attempts, settings)
    weight_sum = math.fsum(weights)
    if len(attempts) < settings.min_runs or weight_sum == 0:
        return None
    successes = [attempt.run for attempt in attempts if attempt.succeeded]
    won = math.fsum(weight for weight, attempt in zip(weights, attempts, strict=True) if attempt.succeeded)
    raw = clamp(won / weight_sum * clamp(_find_efficiency(successes, settings)))
    sample = min(weight_sum / settings.saturation_runs, 1.0) if settings.saturation_runs > 0 else 1.0
    confidence = raw * sample if settings.posture is Posture.SKIP else 1 - sample * (1 - raw)
    return HistoryScore(
        confidence=clamp(confidence),
        raw=raw,
        sample=sample,
        weight_sum=weight_sum,
        detail=f"{len(successes):,} of {plural(len(attempts), 'run')} succeeded; "
        f"with age counted, they weigh as much as {weight_sum:.3g} new ones",
    )


def clamp(number: float) -> float:
    return max(0.0, min(number, 1.0))


def _weigh(attempts: Sequence[Attempt], settings: ScoreSettings) -> list[float]:
    now = parse_timestamp(settings.now() if callable(settings.now) else settings.now, "now")
    ages = ((now - attempt.at).total_seconds() / _SECONDS_A_DAY for attempt in attempts)
    return [_decay(age, settings.half_life_days, settings.decay_base) for age in ages]


def _decay(age_days: float, half_life_days: float, base: str) -> float:
    if not 0 < half_life_days < math.inf or age_days <= 0:
        return 1.0
    if base == DecayBase.E:
        return math.exp(-age_days * math.log(2) / half_life_days)
    return math.pow(2, -age_days / half_life_days)


def _find_efficiency(successes: list[Run], settings: ScoreSettings) -> float:
    efficiency = efficiency_factor if settings.efficiency is None else settings.efficiency
    return check_comparable(efficiency(successes) if callable(efficiency) else efficiency, "efficiency")


def _is_number(value: object) -> bool:
    return value is not None and isinstance(value, numbers.Real) and not isinstance(value, bool)
