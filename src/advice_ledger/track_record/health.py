"""What a history says besides its score: whether it is slipping, still on trial, or due to be retired."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Required, TypedDict

from advice_ledger.analysis.numbers import FLOAT_NOISE, check_comparable
from advice_ledger.results import Result
from advice_ledger.text import unrounded_percent
from advice_ledger.track_record.runs import Attempt, Run, newest_first, read_runs
from advice_ledger.track_record.scoring import clamp
from advice_ledger.values import check_integer, check_items, check_number, convert, set_fields


@dataclass(frozen=True, kw_only=True, slots=True)
class DriftSettings:
    """`min_runs` defaults to `recent_n`. A `recent_n` of 0 or less never finds drift."""

    recent_n: int
    drift_threshold: float
    min_runs: int | None = None

    def __post_init__(self) -> None:
        recent_n = max(check_comparable(self.recent_n, "recent_n"), 0)
        set_fields(
            self,
            recent_n=check_integer(recent_n, "recent_n"),
            drift_threshold=check_comparable(self.drift_threshold, "drift_threshold", minimum=0),
            min_runs=None if self.min_runs is None else check_integer(self.min_runs, "min_runs"),
        )


class DriftSettingsDict(TypedDict, total=False):
    recent_n: Required[int]
    drift_threshold: Required[float]
    min_runs: int | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Drift(Result):
    recent_score: float
    lifetime_score: float
    drifted: bool

    def describe(self) -> str:
        lead = "It is getting worse" if self.drifted else "It shows no drift"
        recent, lifetime = map(unrounded_percent, (self.recent_score, self.lifetime_score))
        return f"{lead}: {recent} of recent runs succeeded, against {lifetime} of all."


@dataclass(frozen=True, kw_only=True, slots=True)
class ProbationSettings:
    probation_runs: int
    success_bonus: float
    failure_ceiling: float

    def __post_init__(self) -> None:
        set_fields(
            self,
            probation_runs=check_integer(self.probation_runs, "probation_runs"),
            success_bonus=check_number(self.success_bonus, "success_bonus", minimum=0),
            failure_ceiling=check_comparable(self.failure_ceiling, "failure_ceiling", minimum=0),
        )


class ProbationSettingsDict(TypedDict):
    probation_runs: int
    success_bonus: float
    failure_ceiling: float


@dataclass(frozen=True, kw_only=True, slots=True)
class Probation(Result):
    health: float
    on_probation: bool

    def describe(self) -> str:
        return (
            f"Its health is {self.health:.3f}, and it is {'on' if self.on_probation else 'past'} probation."
        )


@dataclass(frozen=True, kw_only=True, slots=True)
class RetirementSettings:
    retire_threshold: float
    min_runs: int

    def __post_init__(self) -> None:
        set_fields(
            self,
            retire_threshold=check_comparable(self.retire_threshold, "retire_threshold", minimum=0),
            min_runs=check_integer(self.min_runs, "min_runs"),
        )


class RetirementSettingsDict(TypedDict):
    retire_threshold: float
    min_runs: int


def detect_drift(runs: Iterable[Run], settings: DriftSettings | DriftSettingsDict) -> Drift:
    """Say whether the newest runs succeed less often than all runs do, by more than the threshold."""
    settings = convert(DriftSettings, settings, "settings")
    attempts = read_runs(runs)
    min_runs = settings.recent_n if settings.min_runs is None else settings.min_runs
    lifetime = recent = _success_share(attempts)
    if len(attempts) >= min_runs and settings.recent_n > 0:
        recent = _success_share(newest_first(attempts)[: settings.recent_n])
    drifted = lifetime - recent > settings.drift_threshold + FLOAT_NOISE
    return Drift(recent_score=recent, lifetime_score=lifetime, drifted=drifted)


def apply_probation(
    health: float, runs: Iterable[Run], settings: ProbationSettings | ProbationSettingsDict
) -> Probation:
    """While a history is short, let its latest run raise `health` by a bonus or cap it at a ceiling."""
    settings = convert(ProbationSettings, settings, "settings")
    health = check_comparable(health, "health")
    attempts = read_runs(runs)
    on_probation = len(attempts) < settings.probation_runs
    if on_probation and attempts:
        # Reversed, so that of two runs at one instant the later in the list decides.
        latest = max(reversed(attempts), key=lambda attempt: attempt.at)
        health = (
            health + settings.success_bonus if latest.succeeded else min(health, settings.failure_ceiling)
        )
    return Probation(health=clamp(health), on_probation=on_probation)


def should_retire(
    health: float, runs: Iterable[Run], settings: RetirementSettings | RetirementSettingsDict
) -> bool:
    """Say whether `health` is below the threshold with enough runs to be sure of it."""
    settings = convert(RetirementSettings, settings, "settings")
    health = check_comparable(health, "health")
    return len(list(check_items(runs, "runs"))) >= settings.min_runs and health < settings.retire_threshold


def _success_share(attempts: Sequence[Attempt]) -> float:
    return sum(attempt.succeeded for attempt in attempts) / len(attempts) if attempts else 0.0
