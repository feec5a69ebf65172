"""Where an engine and a person disagree, and who turned out to be right."""

from advice_ledger.analysis.divergence.compute import compute_divergence
from advice_ledger.analysis.divergence.prose import describe_divergence
from advice_ledger.analysis.divergence.report import Divergence, DivergenceReport, DivergenceSettings

__all__ = [
    "Divergence",
    "DivergenceReport",
    "DivergenceSettings",
    "compute_divergence",
    "describe_divergence",
]
