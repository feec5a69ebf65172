"""The `Ledger` methods about judgment pairs: count in SQL, and hand the counts to the pure analyses."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Unpack

from advice_ledger.analysis.accuracy.calls import CallCell, gather
from advice_ledger.analysis.accuracy.estimate import warn_of_selection
from advice_ledger.analysis.breakdown import Breakdown, PeriodLike, check_breakdown
from advice_ledger.analysis.calibration.bins import equal_count_bins, equal_width_bins
from advice_ledger.analysis.calibration.pairs import (
    FEW_BINS,
    Label,
    LabelLike,
    PairCalibration,
    Selection,
    Skip,
    check_bin_total,
    report_pair_calibration,
)
from advice_ledger.analysis.calibration.settings import Binning, CalibrationSettings, CalibrationSettingsDict
from advice_ledger.analysis.divergence.compute import report_divergence, tally_in_python
from advice_ledger.analysis.divergence.report import (
    GROUP_FIELDS,
    Divergence,
    DivergenceSettings,
    DivergenceSettingsDict,
)
from advice_ledger.analysis.filters import PairFilter, PairFilters
from advice_ledger.ledger.context import HasContext
from advice_ledger.results import Caveat
from advice_ledger.store.calls import CallQuery, count_calls, gate_has_acted, load_sources
from advice_ledger.store.pairs import (
    Sampling,
    count_groups,
    iter_pairs,
    load_bin_starts,
    sum_confidences,
    tally_pairs,
)
from advice_ledger.text import show, suggest
from advice_ledger.values import check_word, convert, convert_settings

if TYPE_CHECKING:
    from sqlalchemy import Connection

_NOW_IGNORED = Caveat(
    code="now_ignored",
    message="A window was given an end but no length, so it was ignored, and later calls count too. "
    "Give its length in days, or filter by date.",
)


class PairMethods(HasContext):
    def divergence(
        self,
        settings: DivergenceSettings | DivergenceSettingsDict | None = None,
        *,
        by: str | None = None,
        every: PeriodLike | None = None,
        group_by: str | None = None,
        **filters: Unpack[PairFilters],
    ) -> Divergence:
        """Return what `compute_divergence` gives for the ledger's pairs, taken in id order.

        With `every`, the groups are periods, split further only if `by` is given. Grouping by a
        function in the settings reads every pair; any other grouping counts in the database.
        """
        chosen = convert_settings(DivergenceSettings, settings)
        function = group_by if callable(group_by) else None
        field, period = check_breakdown(by, every, None if function else group_by, GROUP_FIELDS)
        chosen = replace(chosen, group_by=function or field or chosen.group_by)
        asked = field or (
            settings.get("group_by") if isinstance(settings, Mapping) else chosen.group_by != "group"
        )
        wanted = convert(PairFilter, filters, "the filter")

        def work(connection: "Connection") -> Divergence:
            if isinstance(chosen.group_by, str):
                breakdown = Breakdown(chosen.group_by if asked or not period else None, period)
                tally = tally_pairs(connection, wanted, breakdown, example_limit=chosen.example_limit)
            else:
                tally = tally_in_python(iter_pairs(connection, wanted), chosen, period)
            unlabelled = tally.overall.total - tally.overall.table.total()
            calls = _calls_to_check(connection, CallQuery(wanted, Label.AGREEMENT), unlabelled)
            unknown = () if tally.overall.total else warn_of_source(connection, wanted.source)
            return report_divergence(tally, chosen.thresholds, unknown + _selection(calls).first())

        return self._context.database.read(work, consistent=True)

    def calibration(
        self,
        settings: CalibrationSettings | CalibrationSettingsDict | None = None,
        *,
        label: LabelLike = Label.AGREEMENT,
        by: str | None = None,
        every: PeriodLike | None = None,
        group_by: str | None = None,
        **filters: Unpack[PairFilters],
    ) -> PairCalibration:
        """Compare the engine's confidence with how often it was correct, by source and group.

        Correct means that the human agreed or, with `label="outcome"`, that the later outcome did. In a
        mapping of settings, `window_days` with no `now` ends at the present. `by` and `every` fill
        the result's `groups`, as they do for `accuracy`.
        """
        if (
            isinstance(settings, Mapping)
            and settings.get("window_days") is not None
            and settings.get("now") is None
        ):
            settings = {**settings, "now": self._context.now()}
        sampling = Sampling(
            wanted=convert(PairFilter, filters, "the filter"),
            label=check_word(label, "label", Label),
            settings=convert_settings(CalibrationSettings, settings),
            breakdown=check_breakdown(by, every, group_by),
        )
        return self._context.database.read(partial(_calibrate, sampling=sampling), consistent=True)


def warn_of_source(connection: "Connection", source: str | None) -> tuple[Caveat, ...]:
    """An unknown source is no error, since its first call may be yet to come."""
    if source is None or source in (known := load_sources(connection)):
        return ()
    hint = suggest(source, known) or "."
    return (Caveat(code="unknown_source", message=f"No call has the source {show(source)}{hint}"),)


def _calibrate(connection: "Connection", sampling: Sampling) -> PairCalibration:
    settings = sampling.settings
    if settings.binning is Binning.EQUAL_WIDTH:
        bins = equal_width_bins(settings.bin_count)
    else:
        bins = equal_count_bins(load_bin_starts(connection, sampling))
    if len(bins.edges) >= FEW_BINS:
        check_bin_total(len(bins.edges) + 1, count_groups(connection, sampling))
    cells, words = sum_confidences(connection, sampling, bins)
    query = CallQuery(sampling.wanted, sampling.label, settings.include_auto_accepted, settings.window)
    unlabelled = sum(cell.sums.samples for cell in cells if isinstance(cell.place, Skip))
    selection = _selection(_calls_to_check(connection, query, unlabelled))
    if not cells:
        selection = selection._replace(overall=warn_of_source(connection, sampling.wanted.source))
    report = report_pair_calibration(
        cells,
        words,
        selection,
        bins=bins,
        label=sampling.label,
        settings=settings,
        breakdown=sampling.breakdown,
    )
    if settings.now is not None and settings.window_days is None:
        return replace(report, warnings=(_NOW_IGNORED, *report.warnings))
    return report


def _calls_to_check(connection: "Connection", query: CallQuery, unlabelled: int) -> list[CallCell]:
    """Save a second pass where every call is known to have a label. A time filter hides undated pairs."""
    if unlabelled or query.wanted.since or query.wanted.until or gate_has_acted(connection):
        return count_calls(connection, query, Breakdown()).cells
    return []


def _selection(calls: list[CallCell]) -> Selection:
    by_source = gather(calls, lambda cell: cell.source)
    return Selection(
        warn_of_selection(calls), {source: warn_of_selection(own) for source, own in by_source.items()}
    )
