"""What `measure_calibration` returns."""

from dataclasses import dataclass

from advice_ledger.analysis.calibration.settings import CalibrationSettings
from advice_ledger.analysis.calibration.threshold import Shortfall
from advice_ledger.results import Result


@dataclass(frozen=True, kw_only=True, slots=True)
class Bin(Result):
    """One row of the reliability table. `accuracy_lower_bound` is Wilson's, one-sided at 95%."""

    lower_bound: float
    upper_bound: float
    sample_count: int
    correct_count: int
    empirical_accuracy: float | None
    mean_predicted_confidence: float | None
    accuracy_lower_bound: float | None


@dataclass(frozen=True, kw_only=True, slots=True)
class CalibrationGroup(Result):
    """A positive `calibration_gap` is overconfidence. `shortfall` is set when there is no threshold."""

    source: str
    field: str | None
    sample_count: int
    correct_count: int
    empirical_accuracy: float | None
    mean_predicted_confidence: float | None
    calibration_gap: float | None
    brier_score: float | None
    expected_calibration_error: float | None
    suggested_threshold: float | None
    shortfall: Shortfall | None
    bins: tuple[Bin, ...]


@dataclass(frozen=True, kw_only=True, slots=True)
class Calibration(Result):
    overall: CalibrationGroup
    by_source: tuple[CalibrationGroup, ...]
    by_source_field: tuple[CalibrationGroup, ...]
    sample_count: int
    skipped_count: int
    window_days: float | None
    window_start: str | None
    window_end: str | None
    settings: CalibrationSettings
