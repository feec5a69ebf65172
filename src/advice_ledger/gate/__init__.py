"""The gate: a model proposes an action, and six checks or a certified threshold decide: act, or hold."""

from advice_ledger.gate.chart import Arrow, Chart, ChartState
from advice_ledger.gate.checks import Check, Trust
from advice_ledger.gate.evidence import CalibrationScores, Evidence, PastCase
from advice_ledger.gate.gate import Gate
from advice_ledger.gate.graph import CaseGraph, GraphMeasures
from advice_ledger.gate.learning import CandidateTest, LearnedSettings, Provenance, learn_settings
from advice_ledger.gate.limits import Limit
from advice_ledger.gate.ruling import Cause, EntityState, Outcome, Ruling, Step
from advice_ledger.gate.scope import Certificate, PolicyTerms, Truth
from advice_ledger.gate.settings import GateSettings, GateSettingsDict
from advice_ledger.gate.threshold import CertifiedThreshold, certify_threshold
from advice_ledger.gate.trial import Proposal, Trial, try_gate
from advice_ledger.gate.watch import ActRate, Watch, watch_certificate

__all__ = [
    "ActRate",
    "Arrow",
    "CalibrationScores",
    "CandidateTest",
    "CaseGraph",
    "Cause",
    "Certificate",
    "CertifiedThreshold",
    "Chart",
    "ChartState",
    "Check",
    "EntityState",
    "Evidence",
    "Gate",
    "GateSettings",
    "GateSettingsDict",
    "GraphMeasures",
    "LearnedSettings",
    "Limit",
    "Outcome",
    "PastCase",
    "PolicyTerms",
    "Proposal",
    "Provenance",
    "Ruling",
    "Step",
    "Trial",
    "Trust",
    "Truth",
    "Watch",
    "certify_threshold",
    "learn_settings",
    "try_gate",
    "watch_certificate",
]
