"""Log advice, decisions and outcomes, and find out whether the advice worked.

The names here, in `advice_ledger.track_record` and in `advice_ledger.gate` are public. Other modules are not.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from advice_ledger.analysis.calibration import CalibrationSettings, measure_calibration
    from advice_ledger.analysis.divergence import DivergenceSettings, compute_divergence, describe_divergence
    from advice_ledger.analysis.effect import estimate_effect
    from advice_ledger.analysis.evidence import Finding, weigh_evidence
    from advice_ledger.analysis.grading import (
        Grade,
        GradePolicy,
        GradeSettings,
        Verdict,
        describe_grade,
        grade_decision,
    )
    from advice_ledger.analysis.grading.snapshot import Snapshot
    from advice_ledger.analysis.ranking import RankingSettings, ranking_confidence
    from advice_ledger.errors import (
        BusyError,
        ConflictError,
        InvalidValueError,
        LedgerError,
        NotFoundError,
        SchemaError,
    )
    from advice_ledger.files.config import read_grade_policy
    from advice_ledger.ledger import Ledger
    from advice_ledger.records import (
        Basis,
        Decision,
        JudgmentPair,
        Observation,
        Recommendation,
        State,
        Status,
    )
    from advice_ledger.store.db.schema import include_name

__version__ = "0.1.0"

__all__ = [
    "Basis", "BusyError", "CalibrationSettings", "ConflictError", "Decision", "DivergenceSettings", "Finding",
    "Grade", "GradePolicy", "GradeSettings", "InvalidValueError", "JudgmentPair", "Ledger", "LedgerError",
    "NotFoundError", "Observation", "RankingSettings", "Recommendation", "SchemaError", "Snapshot", "State",
    "Status", "Verdict", "compute_divergence", "describe_divergence", "describe_grade", "estimate_effect",
    "grade_decision", "include_name", "measure_calibration", "ranking_confidence", "read_grade_policy",
    "weigh_evidence",
]  # fmt: skip

# Each name is imported on first use, so that the pure functions and `--help` load no database library.
_NAMES_BY_MODULE = {
    "analysis.calibration": "CalibrationSettings measure_calibration",
    "analysis.divergence": "DivergenceSettings compute_divergence describe_divergence",
    "analysis.effect": "estimate_effect",
    "analysis.evidence": "Finding weigh_evidence",
    "analysis.grading": "Grade GradePolicy GradeSettings Verdict describe_grade grade_decision",
    "analysis.grading.snapshot": "Snapshot",
    "analysis.ranking": "RankingSettings ranking_confidence",
    "errors": "BusyError ConflictError InvalidValueError LedgerError NotFoundError SchemaError",
    "files.config": "read_grade_policy",
    "ledger": "Ledger",
    "records": "Basis Decision JudgmentPair Observation Recommendation State Status",
    "store.db.schema": "include_name",
}

if not TYPE_CHECKING:  # a type checker would accept any misspelt name if it saw this

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names.split():
                globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        if name in ("gate", "track_record"):
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
