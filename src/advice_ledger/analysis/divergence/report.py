"""What `compute_divergence` takes and returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import TypedDict

from advice_ledger.analysis.breakdown import Trend, as_name, check_key_field, metadata_key
from advice_ledger.analysis.divergence.counts import Baseline, SignTest
from advice_ledger.errors import InvalidTypeError
from advice_ledger.options import check_fields, option
from advice_ledger.records import JudgmentPair
from advice_ledger.results import Caveat, Result
from advice_ledger.text import show
from advice_ledger.values import INTERNAL, check_integer, check_share

GROUP_FIELDS = ("group", "source", "engine_judgment", "human_judgment", "later_outcome", "id")
_check_floor = partial(check_integer, minimum=1)


def _check_group_by(value: object, field: str) -> object:
    return value if callable(value) else check_key_field(value, field, GROUP_FIELDS)


@dataclass(frozen=True, kw_only=True, slots=True)
class Thresholds(Result):
    """The settings that a result echoes."""

    min_comparable_pairs: int = option(
        10, "Pairs needed", "Pairs with both judgments needed.", check=_check_floor
    )
    min_divergent_count: int = option(3, "Disagreements needed", "Disagreements needed.", check=_check_floor)
    min_divergent_rate: float = option(0.05, "Rate needed", "Rate of disagreement needed.", check=check_share)
    min_resolved_divergent: int = option(
        3, "Outcomes needed", "Outcomes needed to say who was right.", check=_check_floor
    )
    example_limit: int = option(10, "Examples", "Disagreements to list.")


@dataclass(frozen=True, kw_only=True, slots=True)
class DivergenceSettings(Thresholds):
    """`group_by` is a text field's name, `metadata.KEY`, or a function of a `JudgmentPair`."""

    group_by: str | Callable[[JudgmentPair], str | None] = option(
        "group", "Split by", "What to split by.", check=_check_group_by
    )

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(**{name: getattr(self, name) for name in Thresholds().to_dict()})

    def group_of(self, pair: JudgmentPair) -> str | None:
        if not isinstance(self.group_by, str):
            group = self.group_by(pair)
        elif self.group_by in GROUP_FIELDS:
            group = getattr(pair, self.group_by)
        else:
            group = as_name(pair.metadata.get(metadata_key(self.group_by)))
        if group is not None and not isinstance(group, str):
            raise InvalidTypeError(f"group_by must give text or None, not {show(group)}", field="group_by")
        return group


class DivergenceSettingsDict(TypedDict, total=False):
    min_comparable_pairs: int | None
    min_divergent_count: int | None
    min_divergent_rate: float | None
    min_resolved_divergent: int | None
    example_limit: int | None
    group_by: str | Callable[[JudgmentPair], str | None] | None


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
    period: str | None = None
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
    _thresholds: Thresholds = field(repr=False, metadata=INTERNAL)

    @property
    def thresholds(self) -> Thresholds:
        return self._thresholds

    def describe(self) -> str:
        from advice_ledger.analysis.divergence.prose import describe_divergence

        return describe_divergence(self)

    @property
    def one_side_is_constant(self) -> bool:
        """Kappa is then 0 however often the two agree, and says nothing."""
        engine, human = (
            {each.engine_judgment for each in self.table},
            {each.human_judgment for each in self.table},
        )
        return 1 in (len(engine), len(human))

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
    trend: Trend | None = None

    def describe(self) -> str:
        from advice_ledger.analysis.divergence.prose import describe_divergence

        return describe_divergence(self)
