"""The `Ledger` methods about judgment pairs: count in SQL, and hand the counts to the pure analyses."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Unpack

from advice_ledger.analysis.calibration.bins import equal_count_bins, equal_width_bins
from advice_ledger.analysis.calibration.pairs import (
    Label,
    LabelLike,
    PairCalibration,
    report_pair_calibration,
)
from advice_ledger.analysis.calibration.settings import Binning, CalibrationSettings, CalibrationSettingsDict
from advice_ledger.analysis.divergence.compute import compute_divergence, report_divergence
from advice_ledger.analysis.divergence.report import (
    GROUP_FIELDS,
    Divergence,
    DivergenceSettings,
    DivergenceSettingsDict,
)
from advice_ledger.analysis.filters import PairFilter, PairFilters
from advice_ledger.ledger.context import HasContext
from advice_ledger.store.pairs import Sampling, iter_pairs, load_bin_starts, sum_confidences, tally_pairs
from advice_ledger.values import check_word, convert, convert_settings

if TYPE_CHECKING:
    from sqlalchemy import Connection


class PairMethods(HasContext):
    def divergence(
        self,
        settings: DivergenceSettings | DivergenceSettingsDict | None = None,
        **filters: Unpack[PairFilters],
    ) -> Divergence:
        """Return what `compute_divergence` gives for the ledger's pairs, taken in id order.

        Grouping by a function or a metadata key reads every pair; grouping by a field counts in the database.
        """
        chosen = convert_settings(DivergenceSettings, settings)
        wanted = convert(PairFilter, filters, "the filter")
        return self._context.database.read(partial(_diverge, wanted=wanted, settings=chosen), consistent=True)

    def calibration(
        self,
        settings: CalibrationSettings | CalibrationSettingsDict | None = None,
        *,
        label: LabelLike = Label.AGREEMENT,
        **filters: Unpack[PairFilters],
    ) -> PairCalibration:
        """Compare the engine's confidence with how often it was correct, by source and group.

        Correct means that the human agreed or, with `label="outcome"`, that the later outcome did. In a
        mapping of settings, `window_days` with no `now` ends at the present.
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
        )
        return self._context.database.read(partial(_calibrate, sampling=sampling), consistent=True)


def _diverge(connection: "Connection", wanted: PairFilter, settings: DivergenceSettings) -> Divergence:
    group_by = settings.group_by
    if not isinstance(group_by, str) or group_by not in GROUP_FIELDS:
        return compute_divergence(iter_pairs(connection, wanted), settings)
    overall, groups = tally_pairs(connection, wanted, group_by=group_by, example_limit=settings.example_limit)
    return report_divergence(overall, groups, settings.thresholds)


def _calibrate(connection: "Connection", sampling: Sampling) -> PairCalibration:
    settings = sampling.settings
    if settings.binning is Binning.EQUAL_WIDTH:
        bins = equal_width_bins(settings.bin_count)
    else:
        bins = equal_count_bins(load_bin_starts(connection, sampling))
    return report_pair_calibration(
        sum_confidences(connection, sampling, bins), bins, sampling.label, settings
    )
