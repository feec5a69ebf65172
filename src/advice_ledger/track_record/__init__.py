"""Turn past successes and failures into a confidence. The behaviour follows confidence-kernel 0.2.0.

A run is a mapping of `id`, `timestamp` and `outcome`, and optionally `steps`, `tags` and `metadata`.
"""

from advice_ledger.track_record.groups import GroupRanking, PooledScore, TrackRecord
from advice_ledger.track_record.health import (
    Drift,
    DriftSettings,
    DriftSettingsDict,
    Probation,
    ProbationSettings,
    ProbationSettingsDict,
    RetirementSettings,
    RetirementSettingsDict,
    apply_probation,
    detect_drift,
    should_retire,
)
from advice_ledger.track_record.journals import InMemoryJournal, Journal, JsonlJournal
from advice_ledger.track_record.oracle import (
    CombineStrategy,
    HistoryOracle,
    OracleSettings,
    OracleSettingsDict,
    Signal,
    combine,
    make_history_oracle,
)
from advice_ledger.track_record.runs import Run, pool
from advice_ledger.track_record.scoring import (
    DecayBase,
    HistoryScore,
    Posture,
    ScoreSettings,
    ScoreSettingsDict,
    age_decay_weight,
    efficiency_factor,
    score_history,
)
from advice_ledger.track_record.settings import TrackRecordSettings, TrackRecordSettingsDict

__all__ = [
    "CombineStrategy",
    "DecayBase",
    "Drift",
    "DriftSettings",
    "DriftSettingsDict",
    "GroupRanking",
    "HistoryOracle",
    "HistoryScore",
    "InMemoryJournal",
    "Journal",
    "JsonlJournal",
    "OracleSettings",
    "OracleSettingsDict",
    "PooledScore",
    "Posture",
    "Probation",
    "ProbationSettings",
    "ProbationSettingsDict",
    "RetirementSettings",
    "RetirementSettingsDict",
    "Run",
    "ScoreSettings",
    "ScoreSettingsDict",
    "Signal",
    "TrackRecord",
    "TrackRecordSettings",
    "TrackRecordSettingsDict",
    "age_decay_weight",
    "apply_probation",
    "combine",
    "detect_drift",
    "efficiency_factor",
    "make_history_oracle",
    "pool",
    "score_history",
    "should_retire",
]
