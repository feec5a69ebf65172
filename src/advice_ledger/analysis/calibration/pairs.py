"""Calibration from judgment pairs: which rows were used, and whether their outcomes are a fair sample."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal, NamedTuple

from advice_ledger.analysis.calibration.bins import Bins, Sums, wilson_lower_bound
from advice_ledger.analysis.calibration.measure import BinTotals, Calibration, report_calibration
from advice_ledger.analysis.calibration.samples import UNKNOWN
from advice_ledger.analysis.calibration.settings import CalibrationSettings
from advice_ledger.analysis.numbers import rounded_rate
from advice_ledger.results import Caveat, Result

_EVEN_COVERAGE_RATIO = 0.8


class Label(StrEnum):
    """What the engine's judgment must equal to count as correct: the human's, or the later outcome."""

    AGREEMENT = "agreement"
    OUTCOME = "outcome"


LabelLike = Label | Literal["agreement", "outcome"]


class Skip(StrEnum):
    """Why a pair was not used. It is counted under the first that applies."""

    COULD_NOT_CONFIRM = "could_not_confirm"
    AUTO_ACCEPTED = "auto_accepted"
    OUTSIDE_WINDOW = "outside_window"
    NO_ENGINE_JUDGMENT = "no_engine_judgment"
    NO_CONFIDENCE = "no_confidence"
    NO_HUMAN_JUDGMENT = "no_human_judgment"
    NO_OUTCOME = "no_outcome"


class PairCell(NamedTuple):
    """Pairs that calibration cannot tell apart. `agreed` is `None` when a judgment is missing."""

    source: str | None
    group: str | None
    place: int | Skip  # the bin's index, or why they are in none
    agreed: bool | None
    with_outcome: int
    sums: Sums
    first_judged_at: datetime | None
    last_judged_at: datetime | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Coverage(Result):
    pairs: int
    with_outcome: int
    rate: float | None


@dataclass(frozen=True, kw_only=True, slots=True)
class OutcomeCoverage(Result):
    """How many pairs have a later outcome, among those that were used or lack only that."""

    agreements: Coverage
    disagreements: Coverage


@dataclass(frozen=True, kw_only=True, slots=True)
class PairCalibration(Calibration):
    """A `Calibration` whose samples are pairs, and whose `field` is the pairs' group."""

    label: Label
    skipped: dict[Skip, int]
    outcome_coverage: OutcomeCoverage
    warnings: tuple[Caveat, ...]


def report_pair_calibration(
    cells: Iterable[PairCell], bins: Bins, label: Label, settings: CalibrationSettings
) -> PairCalibration:
    tally = BinTotals(bins)
    skipped: Counter[Skip] = Counter()
    eligible = []
    for cell in cells:
        if isinstance(cell.place, Skip):
            skipped[cell.place] += cell.sums.samples
        else:
            source, group = (UNKNOWN if name is None else name for name in (cell.source, cell.group))
            tally.count(source, group, cell.place, cell.sums, cell.first_judged_at, cell.last_judged_at)
        if isinstance(cell.place, int) or cell.place is Skip.NO_OUTCOME:
            eligible.append(cell)
    tally.skipped = skipped.total()
    coverage = OutcomeCoverage(
        agreements=_coverage([cell for cell in eligible if cell.agreed is True]),
        disagreements=_coverage([cell for cell in eligible if cell.agreed is False]),
    )
    result = report_calibration(tally, settings)
    return PairCalibration(
        **{field.name: getattr(result, field.name) for field in dataclasses.fields(result)},
        label=label,
        skipped={reason: skipped[reason] for reason in Skip if skipped[reason]},
        outcome_coverage=coverage,
        warnings=_uneven_coverage(coverage) if label is Label.OUTCOME else (),
    )


def _coverage(cells: list[PairCell]) -> Coverage:
    pairs = sum(cell.sums.samples for cell in cells)
    with_outcome = sum(cell.with_outcome for cell in cells)
    return Coverage(pairs=pairs, with_outcome=with_outcome, rate=rounded_rate(with_outcome, pairs))


def describe_coverage(coverage: OutcomeCoverage) -> str:
    agreements, disagreements = (
        f"{side.with_outcome:,} of {side.pairs:,}" for side in (coverage.agreements, coverage.disagreements)
    )
    return f"Outcomes cover {agreements} agreements and {disagreements} disagreements."


def _uneven_coverage(coverage: OutcomeCoverage) -> tuple[Caveat, ...]:
    if _falls_short(coverage.agreements, of=coverage.disagreements):
        favoured = "disagreements"
    elif _falls_short(coverage.disagreements, of=coverage.agreements):
        favoured = "agreements"
    else:
        return ()
    message = (
        f"{describe_coverage(coverage)} The rows used are a selected sample that favours {favoured}, so "
        "these figures do not describe the engine as a whole. Compare them with the agreement label's, "
        "or get outcomes for a random sample of pairs."
    )
    return (Caveat(code="outcome_coverage_differs", message=message),)


def _falls_short(side: Coverage, *, of: Coverage) -> bool:
    """Whether one side's coverage is below the other's by enough to matter, and by more than chance."""
    if not side.pairs or not of.with_outcome:
        return False
    ratio = (side.with_outcome / side.pairs) / (of.with_outcome / of.pairs)
    at_most = 1 - wilson_lower_bound(side.pairs - side.with_outcome, side.pairs)
    return ratio < _EVEN_COVERAGE_RATIO and at_most < wilson_lower_bound(of.with_outcome, of.pairs)
