"""From samples to sums by bin, and from those sums to what `measure_calibration` returns."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any

from advice_ledger.analysis.calibration.bins import (
    SCALE,
    Bins,
    Sums,
    equal_count_bins,
    equal_count_ranks,
    equal_width_bins,
    r4,
    wilson_lower_bound,
)
from advice_ledger.analysis.calibration.samples import ProposalReview, Sample
from advice_ledger.analysis.calibration.settings import Binning, CalibrationSettings, CalibrationSettingsDict
from advice_ledger.analysis.calibration.threshold import Shortfall, find_shortfall, lowest_passing_bin
from advice_ledger.errors import InvalidValueError
from advice_ledger.records import Resolution
from advice_ledger.results import Result
from advice_ledger.values import check_items, convert, convert_settings


@dataclass(frozen=True, kw_only=True, slots=True)
class Bin(Result):
    """One row of the reliability table. `accuracy_lower_bound` is Wilson's, one-sided at 95%."""

    lower_bound: float
    upper_bound: float
    sample_count: int
    correct_count: int
    empirical_accuracy: float | None
    mean_predicted_confidence: float | None
    accuracy_lower_bound: float | None


@dataclass(frozen=True, kw_only=True, slots=True)
class CalibrationGroup(Result):
    """A positive `calibration_gap` is overconfidence. `shortfall` is set when there is no threshold."""

    source: str
    field: str | None
    period: str | None = None
    sample_count: int
    correct_count: int
    empirical_accuracy: float | None
    mean_predicted_confidence: float | None
    calibration_gap: float | None
    brier_score: float | None
    expected_calibration_error: float | None
    suggested_threshold: float | None
    shortfall: Shortfall | None
    bins: tuple[Bin, ...]

    def describe(self) -> str:
        from advice_ledger.analysis.calibration.prose import describe_fit

        return describe_fit(self)


@dataclass(frozen=True, kw_only=True, slots=True)
class Calibration(Result):
    overall: CalibrationGroup
    by_source: tuple[CalibrationGroup, ...]
    by_source_field: tuple[CalibrationGroup, ...]
    sample_count: int
    skipped_count: int
    window_days: float | None
    window_start: str | None
    window_end: str | None
    settings: CalibrationSettings

    def describe(self) -> str:
        from advice_ledger.analysis.calibration.prose import describe_calibration

        return describe_calibration(self)


@dataclass(slots=True)
class BinTotals:
    """The kept samples' sums by source, field and bin, whether Python or a database made them."""

    bins: Bins
    skipped: int = 0
    sums: dict[tuple[str, str], list[Sums]] = field(default_factory=dict)
    review_times: list[datetime] = field(default_factory=list)

    def count(self, source: str, field: str, index: int, sums: Sums, *times: datetime | None) -> None:
        if (source, field) not in self.sums:
            self.sums[source, field] = self.empty_row()
        self.sums[source, field][index] += sums
        self.review_times += filter(None, times)

    def empty_row(self) -> list[Sums]:
        return [Sums()] * (len(self.bins.edges) + 1)


def measure_calibration(
    samples: Iterable[Mapping[str, Any]],
    settings: CalibrationSettings | CalibrationSettingsDict | None = None,
) -> Calibration:
    """Compare the confidence that each source stated with how often reviewers upheld its proposals."""
    chosen = convert_settings(CalibrationSettings, settings)
    given = [_read_sample(each, index) for index, each in enumerate(check_items(samples, "samples"))]
    kept = [
        (sample, prediction, sample.upholds(proposal))
        for sample in given
        if _counts(sample, chosen)
        and (proposal := sample.proposal)
        and (prediction := proposal.prediction) is not None
    ]
    bins = _choose_bins((prediction for _, prediction, _ in kept), chosen)
    tally = BinTotals(bins, skipped=len(given) - len(kept))
    for sample, prediction, correct in kept:
        sums = Sums.of(prediction, correct=correct)
        tally.count(sample.source, sample.field, bins.index(prediction), sums, sample.reviewed_at)
    return report_calibration(tally, chosen)


def _read_sample(given: object, index: int) -> Sample:
    try:
        return convert(Sample, given, "a sample")
    except InvalidValueError as error:
        raise type(error)(f"samples[{index}]: {error}", field=error.field) from None


def _counts(sample: Sample, settings: CalibrationSettings) -> bool:
    if sample.resolution == Resolution.COULD_NOT_CONFIRM or sample.status is ProposalReview.PROPOSED:
        return False
    if sample.auto_accepted and not settings.include_auto_accepted:
        return False
    window = settings.window
    return window is None or (sample.reviewed_at is not None and window[0] <= sample.reviewed_at <= window[1])


def _choose_bins(predictions: Iterable[float], settings: CalibrationSettings) -> Bins:
    if settings.binning is Binning.EQUAL_WIDTH:
        return equal_width_bins(settings.bin_count)
    ordered = sorted(predictions)
    return equal_count_bins(ordered[rank] for rank in equal_count_ranks(len(ordered), settings.bin_count))


def report_calibration(tally: BinTotals, settings: CalibrationSettings) -> Calibration:
    """Turn sums into the result, wherever they were counted."""

    def pooled(source: str, field: str | None, rows: Iterable[list[Sums]]) -> CalibrationGroup:
        columns = zip(tally.empty_row(), *rows, strict=True)
        return report_group(source, field, [sum(column, Sums()) for column in columns], tally.bins, settings)

    by_source = defaultdict(list)
    for (source, _), row in tally.sums.items():
        by_source[source].append(row)
    overall = pooled("*", None, tally.sums.values())
    return Calibration(
        overall=overall,
        by_source=tuple(pooled(source, None, by_source[source]) for source in sorted(by_source)),
        by_source_field=tuple(pooled(*key, [tally.sums[key]]) for key in sorted(tally.sums)),
        sample_count=overall.sample_count,
        skipped_count=tally.skipped,
        window_days=settings.window_days,
        window_start=_in_milliseconds(min(tally.review_times, default=None)),
        window_end=_in_milliseconds(max(tally.review_times, default=None)),
        settings=settings,
    )


def report_group(
    source: str, field: str | None, row: Sequence[Sums], bins: Bins, settings: CalibrationSettings
) -> CalibrationGroup:
    total = sum(row, Sums())
    lowest = lowest_passing_bin(row, settings)
    return CalibrationGroup(
        source=source,
        field=field,
        sample_count=total.samples,
        correct_count=total.correct,
        empirical_accuracy=total.mean(total.correct * SCALE),
        mean_predicted_confidence=total.mean(total.confidence),
        calibration_gap=total.mean(total.overconfidence),
        brier_score=total.mean(total.squared_error),
        expected_calibration_error=total.mean(sum(abs(sums.overconfidence) for sums in row)),
        suggested_threshold=None if lowest is None else bins.bounds[lowest],
        shortfall=find_shortfall(row[-1].correct, row[-1].samples, settings) if lowest is None else None,
        bins=tuple(_bin(sums, *bins.bounds[index : index + 2]) for index, sums in enumerate(row)),
    )


@lru_cache(2**14)  # small groups have mostly empty bins, which they can share
def _bin(sums: Sums, lower: float, upper: float) -> Bin:
    return Bin(
        lower_bound=lower,
        upper_bound=upper,
        sample_count=sums.samples,
        correct_count=sums.correct,
        empirical_accuracy=sums.mean(sums.correct * SCALE),
        mean_predicted_confidence=sums.mean(sums.confidence),
        accuracy_lower_bound=r4(wilson_lower_bound(sums.correct, sums.samples)) if sums.samples else None,
    )


def _in_milliseconds(moment: datetime | None) -> str | None:
    return None if moment is None else moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
