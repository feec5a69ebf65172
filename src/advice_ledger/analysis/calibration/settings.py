"""How confidences are binned, which reviews count, and what a threshold must prove."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from functools import partial
from inspect import signature
from typing import Literal, TypedDict, Unpack

from advice_ledger.analysis.calibration.samples import parse_time
from advice_ledger.errors import InvalidValueError
from advice_ledger.instants import EARLIEST, InstantLike
from advice_ledger.options import check_fields, option, options_of, with_keywords
from advice_ledger.results import Result
from advice_ledger.values import check_integer, check_number, check_share, set_fields

MAX_BINS = 10_000  # bounds are shown to four decimals


class Binning(StrEnum):
    EQUAL_WIDTH = "equal-width"
    EQUAL_COUNT = "equal-count"


BinningLike = Binning | Literal["equal-width", "equal-count"]


def _amount(value: object, field: str) -> float:
    number = check_number(value, field, minimum=0)
    return int(number) if number.is_integer() else number


class CalibrationSettingsDict(TypedDict, total=False):
    bin_count: int | None
    binning: BinningLike | None
    target_accuracy: float | None
    min_bin_samples: float | None
    include_auto_accepted: bool | None
    window_days: float | None
    now: InstantLike | None


@with_keywords
@dataclass(frozen=True, kw_only=True, slots=True, init=False)
class CalibrationSettings(Result):
    """`None` means the default. `window_days` keeps the reviews of that many days up to `now`."""

    bin_count: int = option(
        10, "Bins", "How many bins.", check=partial(check_integer, minimum=1, maximum=MAX_BINS)
    )
    binning: Binning = option(Binning.EQUAL_WIDTH, "Binning", "How to cut them.")
    target_accuracy: float = option(
        0.95,
        "Target accuracy",
        "The accuracy that each bin above the uncertified threshold must show.",
        check=check_share,
    )
    min_bin_samples: float = option(
        30, "Pairs needed in a bin", "Pairs needed in each such bin.", check=_amount, metavar="N"
    )
    include_auto_accepted: bool = option(
        False, "Count automatic accepts", "Count automatic accepts, which no person checked."
    )
    window_days: float | None = option(
        None, "Only the last days", "Only pairs judged in this many days up to now.", check=_amount
    )
    now: datetime | None = option(
        None, "Up to", "Where that window ends, if not at the present.", check=parse_time, metavar="INSTANT"
    )

    def __init__(self, **options: Unpack[CalibrationSettingsDict]) -> None:
        signature(CalibrationSettings).bind(**options)
        if options.get("window_days") is not None and options.get("now") is None:
            raise InvalidValueError(
                "window_days needs now, the instant at which the window ends", field="now"
            )
        set_fields(self, **{name: options.get(name) for name in options_of(CalibrationSettings)})
        check_fields(self)

    @property
    def window(self) -> tuple[datetime, datetime] | None:
        """The first and last instants that count, both included."""
        if self.window_days is None or self.now is None:
            return None
        try:
            return self.now - timedelta(days=self.window_days), self.now
        except OverflowError:
            return EARLIEST, self.now
