"""The settings under which graded decisions become a track record."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TypedDict

from advice_ledger.options import check_fields, option
from advice_ledger.results import Result
from advice_ledger.track_record.health import DriftSettings, ProbationSettings, RetirementSettings
from advice_ledger.track_record.scoring import Posture, PostureLike, ScoreSettings
from advice_ledger.values import check_number, check_share

# These bear on a record's health, and so not on its score or rank.
HEALTH_OPTIONS = (
    "recent_n",
    "drift_threshold",
    "probation_runs",
    "success_bonus",
    "failure_ceiling",
    "retire_threshold",
    "retire_min_runs",
)
_check_amount = partial(check_number, minimum=0)


@dataclass(frozen=True, kw_only=True, slots=True)
class TrackRecordSettings(Result):
    """Every setting has a default, and none may be negative. A half-life of 0 turns decay off."""

    posture: PostureLike = option(
        Posture.SKIP, "Posture", "With skip, a short record scores low; with suppress, it scores high."
    )
    half_life_days: float = option(
        180, "Half-life", "A verdict's half-life in days; 0 for none.", check=_check_amount
    )
    saturation_runs: float = option(
        10, "Enough verdicts", "New verdicts that are evidence enough.", check=_check_amount
    )
    min_runs: int = option(3, "Verdicts needed", "Verdicts needed for a score.")
    recent_n: int = option(10, "Recent verdicts", "Verdicts that count as recent.")
    drift_threshold: float = option(0.2, "Drift", "A greater fall in success is drift.", check=check_share)
    probation_runs: int = option(5, "Probation", "Verdicts that end probation.")
    success_bonus: float = option(
        0.1, "Bonus", "On probation, a success adds this to health.", check=check_share
    )
    failure_ceiling: float = option(
        0.5, "Ceiling", "On probation, a failure caps health at this.", check=check_share
    )
    retire_threshold: float = option(
        0.3, "Retire below", "Suggest retiring below this health.", check=check_share
    )
    retire_min_runs: int = option(10, "Verdicts to retire", "Verdicts needed to suggest that.")

    def __post_init__(self) -> None:
        check_fields(self)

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
