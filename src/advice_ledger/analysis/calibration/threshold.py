"""The confidence above which proposals have proved accurate enough, or what is missing for one."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from advice_ledger.analysis.calibration.bins import Sums, wilson_lower_bound
from advice_ledger.analysis.calibration.settings import CalibrationSettings
from advice_ledger.results import Result

_MOST_SAMPLES = 10**12


class Lack(StrEnum):
    EMPTY = "top_bin_empty"
    THIN = "top_bin_below_minimum"
    UNPROVEN = "top_bin_bound_below_target"
    INACCURATE = "top_bin_accuracy_below_target"


@dataclass(frozen=True, kw_only=True, slots=True)
class Shortfall(Result):
    """Why the top bin fails, and how many more samples it needs. `None` means that no number would do."""

    code: Lack
    more_if_all_correct: int | None
    more_at_this_accuracy: int | None


def lowest_passing_bin(bins: Sequence[Sums], settings: CalibrationSettings) -> int | None:
    """Walk down from the top bin, and stop at the first that fails."""
    lowest = None
    for index in reversed(range(len(bins))):
        if not _passes(bins[index].correct, bins[index].samples, settings):
            break
        lowest = index
    return lowest


@lru_cache(1024)  # small groups have much the same counts
def find_shortfall(correct: int, samples: int, settings: CalibrationSettings) -> Shortfall:
    top = Sums(samples, correct)
    return Shortfall(
        code=_lack(top, settings),
        more_if_all_correct=_samples_needed(top, 1, settings),
        more_at_this_accuracy=_samples_needed(top, top.correct / top.samples, settings)
        if top.samples
        else None,
    )


def _passes(correct: float, samples: int, settings: CalibrationSettings) -> bool:
    enough = samples > 0 and samples >= settings.min_bin_samples
    return enough and wilson_lower_bound(correct, samples) >= settings.target_accuracy


def _lack(top: Sums, settings: CalibrationSettings) -> Lack:
    if not top.samples:
        return Lack.EMPTY
    if top.samples < settings.min_bin_samples:
        return Lack.THIN
    return Lack.INACCURATE if top.correct / top.samples < settings.target_accuracy else Lack.UNPROVEN


def _samples_needed(top: Sums, accuracy: float, settings: CalibrationSettings) -> int | None:
    def suffices(more: int) -> bool:
        return _passes(top.correct + more * accuracy, top.samples + more, settings)

    return bisect_left(range(_MOST_SAMPLES), True, key=suffices) if suffices(_MOST_SAMPLES) else None
