"""The gate: a model proposes an action, and six checks decide whether it is taken or held for a person."""

from advice_ledger.gate.certificate import Watch, watch_certificate
from advice_ledger.gate.chart import Chart, ChartState
from advice_ledger.gate.checks import Check
from advice_ledger.gate.evidence import CalibrationScores, Evidence, PastCase
from advice_ledger.gate.gate import Gate
from advice_ledger.gate.graph import CaseGraph
from advice_ledger.gate.learning import LearnedSettings, learn_settings
from advice_ledger.gate.ruling import Ruling
from advice_ledger.gate.settings import GateSettings
from advice_ledger.gate.trial import Trial, try_gate

__all__ = [
    "CalibrationScores",
    "CaseGraph",
    "Chart",
    "ChartState",
    "Check",
    "Evidence",
    "Gate",
    "GateSettings",
    "LearnedSettings",
    "PastCase",
    "Ruling",
    "Trial",
    "Watch",
    "learn_settings",
    "try_gate",
    "watch_certificate",
]
