"""How confidences are binned, which reviews count, and what a threshold must prove."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal, TypedDict

from advice_ledger.analysis.calibration.samples import parse_time
from advice_ledger.errors import InvalidValueError
from advice_ledger.instants import EARLIEST, InstantLike
from advice_ledger.results import Result
from advice_ledger.values import (
    check_boolean,
    check_integer,
    check_number,
    check_share,
    check_word,
    set_fields,
)

MAX_BINS = 10_000  # bounds are shown to four decimals


class Binning(StrEnum):
    EQUAL_WIDTH = "equal-width"
    EQUAL_COUNT = "equal-count"


BinningLike = Binning | Literal["equal-width", "equal-count"]


@dataclass(frozen=True, kw_only=True, slots=True, init=False)
class CalibrationSettings(Result):
    """`None` means the default. `window_days` keeps the reviews of that many days up to `now`."""

    bin_count: int = 10
    binning: Binning = Binning.EQUAL_WIDTH
    target_accuracy: float = 0.95
    min_bin_samples: float = 30
    include_auto_accepted: bool = False
    window_days: float | None = None
    now: datetime | None = None

    def __init__(
        self,
        *,
        bin_count: int | None = None,
        binning: BinningLike | None = None,
        target_accuracy: float | None = None,
        min_bin_samples: float | None = None,
        include_auto_accepted: bool | None = None,
        window_days: float | None = None,
        now: InstantLike | None = None,
    ) -> None:
        if window_days is not None and now is None:
            raise InvalidValueError(
                "window_days needs now, the instant at which the window ends", field="now"
            )
        set_fields(
            self,
            bin_count=10
            if bin_count is None
            else check_integer(bin_count, "bin_count", minimum=1, maximum=MAX_BINS),
            binning=Binning.EQUAL_WIDTH if binning is None else check_word(binning, "binning", Binning),
            target_accuracy=0.95
            if target_accuracy is None
            else check_share(target_accuracy, "target_accuracy"),
            min_bin_samples=30 if min_bin_samples is None else _amount(min_bin_samples, "min_bin_samples"),
            include_auto_accepted=include_auto_accepted is not None
            and check_boolean(include_auto_accepted, "include_auto_accepted"),
            window_days=None if window_days is None else _amount(window_days, "window_days"),
            now=None if now is None else parse_time(now, "now"),
        )

    @property
    def window(self) -> tuple[datetime, datetime] | None:
        """The first and last instants that count, both included."""
        if self.window_days is None or self.now is None:
            return None
        try:
            return self.now - timedelta(days=self.window_days), self.now
        except OverflowError:
            return EARLIEST, self.now


class CalibrationSettingsDict(TypedDict, total=False):
    bin_count: int | None
    binning: BinningLike | None
    target_accuracy: float | None
    min_bin_samples: float | None
    include_auto_accepted: bool | None
    window_days: float | None
    now: InstantLike | None


def _amount(value: object, field: str) -> float:
    number = check_number(value, field, minimum=0)
    return int(number) if number.is_integer() else number
