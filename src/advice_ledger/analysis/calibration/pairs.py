"""Calibration from judgment pairs: which rows were used, and whether their outcomes are a fair sample."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal, NamedTuple

from advice_ledger.analysis.accuracy.calls import gather
from advice_ledger.analysis.accuracy.intervals import wilson
from advice_ledger.analysis.breakdown import Breakdown, Figure, Slice, Trend, trend_of
from advice_ledger.analysis.calibration.bins import Bins, Sums, wilson_lower_bound
from advice_ledger.analysis.calibration.measure import (
    BinTotals,
    Calibration,
    CalibrationGroup,
    report_calibration,
    report_group,
)
from advice_ledger.analysis.calibration.samples import UNKNOWN
from advice_ledger.analysis.calibration.settings import CalibrationSettings
from advice_ledger.analysis.groups import fields_of
from advice_ledger.analysis.labels import LabelCell, check_pairs
from advice_ledger.analysis.numbers import rounded_rate
from advice_ledger.errors import InvalidValueError
from advice_ledger.options import option
from advice_ledger.results import Caveat, Result
from advice_ledger.text import plural, show

_EVEN_COVERAGE_RATIO = 0.8
# Every group lists every bin. Any ledger may have a few bins, however many groups it has.
_MOST_BINS_IN_ALL, FEW_BINS = 300_000, 20


class Label(StrEnum):
    """What the engine's judgment must equal to count as correct: the human's, or the later outcome."""

    AGREEMENT = "agreement"
    OUTCOME = "outcome"


LabelLike = Label | Literal["agreement", "outcome"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Labelling:
    label: Label = option(
        Label.AGREEMENT,
        "What counts as right",
        "Right means that a person agreed, or that the later outcome did.",
    )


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
    name: str | None
    period: str | None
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
    """A `Calibration` whose samples are pairs, and whose `field` is the pairs' group.

    `groups` pools the sources, and is filled if a `group_by` or a period was asked for.
    """

    label: Label
    skipped: dict[Skip, int]
    outcome_coverage: OutcomeCoverage
    warnings: tuple[Caveat, ...]
    warnings_by_source: dict[str, tuple[Caveat, ...]] = dataclasses.field(default_factory=dict)
    groups: tuple[CalibrationGroup, ...] = ()
    trend: Trend | None = None


class Selection(NamedTuple):
    """The warnings that the labelled calls are unlike the rest: all of them, and each source's."""

    overall: tuple[Caveat, ...]
    by_source: Mapping[str | None, tuple[Caveat, ...]]

    def first(self) -> tuple[Caveat, ...]:
        """Return the warning about all of the calls, or else the first about one source."""
        warned = sorted((source for source, own in self.by_source.items() if own), key=_named)
        return self.overall or tuple(
            about_source(_named(source), self.by_source[source][0]) for source in warned[:1]
        )


def about_source(source: str | None, warning: Caveat) -> Caveat:
    return Caveat(code=warning.code, message=f"For source {show(source)}: {warning.message}")


def report_pair_calibration(
    cells: Sequence[PairCell],
    words: Sequence[LabelCell],
    selection: Selection,
    *,
    bins: Bins,
    label: Label,
    settings: CalibrationSettings,
    breakdown: Breakdown,
) -> PairCalibration:
    kept = [(cell, cell.place) for cell in cells if isinstance(cell.place, int)]
    tally = BinTotals(bins)
    slices: defaultdict[Slice, list[Sums]] = defaultdict(tally.empty_row)
    for cell, index in kept:
        tally.count(
            _named(cell.source),
            _named(cell.group),
            index,
            cell.sums,
            cell.first_judged_at,
            cell.last_judged_at,
        )
        if place := breakdown.slice_of(cell.name, cell.period):
            slices[place][index] += cell.sums
    skipped: Counter[Skip] = Counter()
    for cell in cells:
        if isinstance(cell.place, Skip):
            skipped[cell.place] += cell.sums.samples
    tally.skipped = skipped.total()
    result = report_calibration(tally, settings)
    groups = {
        place: dataclasses.replace(
            report_group("*", place.group, slices[place], bins, settings), period=place.period
        )
        for place in sorted(slices)
    }
    by_source = _warnings_by_source(cells, words, selection, label)
    warnings = {each.code: each for each in _warnings(cells, words, selection.overall, label)}
    for source, own in by_source.items():
        for each in own:
            warnings.setdefault(each.code, about_source(source, each))
    missing = breakdown.warn_of_missing(
        unnamed=sum(cell.sums.samples for cell, _ in kept if cell.name is None),
        undated=sum(cell.sums.samples for cell, _ in kept if cell.period is None),
        total=result.sample_count,
    )
    return PairCalibration(
        **fields_of(result),
        label=label,
        skipped={reason: skipped[reason] for reason in Skip if skipped[reason]},
        outcome_coverage=_outcome_coverage(cells),
        warnings=(*warnings.values(), *missing),
        warnings_by_source=by_source,
        groups=tuple(groups.values()),
        trend=trend_of("accuracy", breakdown, (_figure(*each) for each in groups.items())),
    )


def _named(name: str | None) -> str:
    return UNKNOWN if name is None else name


def check_bin_total(bins: int, groups: int) -> None:
    if bins > (most := max(FEW_BINS, _MOST_BINS_IN_ALL // max(groups, 1))):
        raise InvalidValueError(
            f"bin_count {bins:,} is too many for {plural(groups, 'group')}, each of which lists every bin; "
            f"use at most {most:,}, or choose one source or group",
            field="bin_count",
        )


def _figure(place: Slice, group: CalibrationGroup) -> Figure:
    share = group.correct_count / group.sample_count
    return Figure(
        place, group.sample_count, share, wilson(share, group.sample_count), group.mean_predicted_confidence
    )


def _warnings(
    cells: Sequence[PairCell], words: Sequence[LabelCell], selection: tuple[Caveat, ...], label: Label
) -> tuple[Caveat, ...]:
    uneven = _uneven_coverage(_outcome_coverage(cells)) if label is Label.OUTCOME else ()
    return (uneven or selection) + check_pairs(words)


def _warnings_by_source(
    cells: Iterable[PairCell], words: Iterable[LabelCell], selection: Selection, label: Label
) -> dict[str, tuple[Caveat, ...]]:
    cells_of, words_of = gather(cells, lambda cell: cell.source), gather(words, lambda cell: cell.source)
    return {
        _named(each): found
        for each in sorted(cells_of, key=_named)
        if (found := _warnings(cells_of[each], words_of[each], selection.by_source.get(each, ()), label))
    }


def _outcome_coverage(cells: Iterable[PairCell]) -> OutcomeCoverage:
    eligible = [cell for cell in cells if isinstance(cell.place, int) or cell.place is Skip.NO_OUTCOME]
    return OutcomeCoverage(
        agreements=_coverage([cell for cell in eligible if cell.agreed is True]),
        disagreements=_coverage([cell for cell in eligible if cell.agreed is False]),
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
