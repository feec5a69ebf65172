"""Whether a source's confidence means anything. Purely descriptive: nothing here accepts anything."""

from advice_ledger.analysis.calibration.measure import Calibration, CalibrationGroup, measure_calibration
from advice_ledger.analysis.calibration.prose import describe_calibration
from advice_ledger.analysis.calibration.settings import CalibrationSettings

__all__ = [
    "Calibration",
    "CalibrationGroup",
    "CalibrationSettings",
    "describe_calibration",
    "measure_calibration",
]
