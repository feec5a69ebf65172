"""The settings under which graded decisions become a track record."""

from dataclasses import dataclass
from datetime import datetime
from typing import TypedDict

from advice_ledger.analysis.numbers import fill_defaults
from advice_ledger.results import Result
from advice_ledger.track_record.health import DriftSettings, ProbationSettings, RetirementSettings
from advice_ledger.track_record.scoring import Posture, PostureLike, ScoreSettings
from advice_ledger.values import check_integer, check_number, check_share, check_word, set_fields


@dataclass(frozen=True, kw_only=True, slots=True)
class TrackRecordSettings(Result):
    """Every setting has a default, and none may be negative. A half-life of 0 turns decay off."""

    posture: PostureLike = Posture.SKIP
    half_life_days: float = 180
    saturation_runs: float = 10
    min_runs: int = 3
    recent_n: int = 10
    drift_threshold: float = 0.2
    probation_runs: int = 5
    success_bonus: float = 0.1
    failure_ceiling: float = 0.5
    retire_threshold: float = 0.3
    retire_min_runs: int = 10

    def __post_init__(self) -> None:
        fill_defaults(self)
        set_fields(self, posture=check_word(self.posture, "posture", Posture))
        for name in ("half_life_days", "saturation_runs"):
            set_fields(self, **{name: check_number(getattr(self, name), name, minimum=0)})
        for name in ("min_runs", "recent_n", "probation_runs", "retire_min_runs"):
            set_fields(self, **{name: check_integer(getattr(self, name), name)})
        for name in ("drift_threshold", "success_bonus", "failure_ceiling", "retire_threshold"):
            set_fields(self, **{name: check_share(getattr(self, name), name)})

    def scoring(self, now: datetime) -> ScoreSettings:
        return ScoreSettings(
            posture=self.posture,
            half_life_days=self.half_life_days,
            saturation_runs=self.saturation_runs,
            min_runs=self.min_runs,
            now=now,
        )

    @property
    def drift(self) -> DriftSettings:
        return DriftSettings(recent_n=self.recent_n, drift_threshold=self.drift_threshold)

    @property
    def probation(self) -> ProbationSettings:
        return ProbationSettings(
            probation_runs=self.probation_runs,
            success_bonus=self.success_bonus,
            failure_ceiling=self.failure_ceiling,
        )

    @property
    def retirement(self) -> RetirementSettings:
        return RetirementSettings(retire_threshold=self.retire_threshold, min_runs=self.retire_min_runs)


class TrackRecordSettingsDict(TypedDict, total=False):
    posture: PostureLike | None
    half_life_days: float | None
    saturation_runs: float | None
    min_runs: int | None
    recent_n: int | None
    drift_threshold: float | None
    probation_runs: int | None
    success_bonus: float | None
    failure_ceiling: float | None
    retire_threshold: float | None
    retire_min_runs: int | None
