"""What `compute_divergence` returns."""

from dataclasses import dataclass, field
from enum import StrEnum

from advice_ledger.analysis.caveats import Caveat
from advice_ledger.analysis.divergence.settings import Thresholds
from advice_ledger.analysis.divergence.statistics import Baseline, SignTest
from advice_ledger.records import JudgmentPair
from advice_ledger.results import Result


class ReportStatus(StrEnum):
    REPORTABLE = "reportable"
    REFUSED = "refused"


class Floor(StrEnum):
    """The refusal code for each floor."""

    COMPARABLE_PAIRS = "comparable_pairs_below_minimum"
    DIVERGENT_COUNT = "divergent_count_below_minimum"
    DIVERGENT_RATE = "divergent_rate_below_minimum"
    RESOLVED_DIVERGENT = "resolved_divergent_below_minimum"


@dataclass(frozen=True, kw_only=True, slots=True)
class WhoWasRight(Result):
    """The disagreements that have an outcome, under a floor of their own."""

    resolved_divergent: int
    engine_right: int
    human_right: int
    neither_right: int
    engine_right_rate: float | None
    human_right_rate: float | None
    neither_right_rate: float | None
    status: ReportStatus
    refusal_codes: tuple[Floor, ...]
    note: str = "engine_and_human_accuracy_reported_separately_never_merged"


@dataclass(frozen=True, kw_only=True, slots=True)
class Cell(Result):
    """One cell of the table of engine by human by outcome."""

    engine_judgment: str
    human_judgment: str
    later_outcome: str | None
    pairs: int


@dataclass(frozen=True, kw_only=True, slots=True)
class DivergenceReport(Result):
    """One group's figures, or everyone's when `group` is `None`. A refused report still has its counts."""

    group: str | None
    total_pairs: int
    comparable_pairs: int
    agreements: int
    divergent_count: int
    divergent_rate: float | None
    status: ReportStatus
    refusal_codes: tuple[Floor, ...]
    calibration: WhoWasRight
    kappa: float | None
    sign_test: SignTest | None
    baseline_on_disagreements: Baseline | None
    baseline_on_all_pairs: Baseline | None
    table: tuple[Cell, ...]
    examples: tuple[JudgmentPair, ...]
    interpretation: str = "disagreement_is_a_signal_not_a_verdict"
    # Carried along so that one report, taken alone, can be described.
    _thresholds: Thresholds = field(repr=False)

    @property
    def thresholds(self) -> Thresholds:
        return self._thresholds

    @property
    def says_who_was_right(self) -> bool:
        """Whether both the report and its outcomes cleared their floors."""
        return not self.refusal_codes and not self.calibration.refusal_codes


@dataclass(frozen=True, kw_only=True, slots=True)
class Divergence(Result):
    overall: DivergenceReport
    groups: tuple[DivergenceReport, ...]
    thresholds: Thresholds
    warnings: tuple[Caveat, ...]
