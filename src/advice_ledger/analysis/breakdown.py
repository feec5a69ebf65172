"""How figures about pairs are split up: by a field, a metadata key or a period, and the trend over periods."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Literal, NamedTuple

from advice_ledger.errors import InvalidValueError
from advice_ledger.options import option
from advice_ledger.results import Caveat, Result
from advice_ledger.text import listed, plural, show
from advice_ledger.values import canonical_json, check_name, check_word

METADATA = "metadata."
# What is known of a call before anyone has labelled it.
CALL_FIELDS = ("group", "source", "engine_judgment")


class Period(StrEnum):
    """Periods are in UTC. A month is named `2026-03`, a day `2026-03-02`, and a week by its Monday."""

    DAY = "day"
    WEEK = "week"
    MONTH = "month"

    def of(self, moment: datetime) -> str:
        day = moment.date() - timedelta(days=moment.weekday() if self is Period.WEEK else 0)
        return day.isoformat()[: 7 if self is Period.MONTH else 10]


PeriodLike = Period | Literal["day", "week", "month"]


class Slice(NamedTuple):
    """One group. When there are only periods, each is also its group's name."""

    group: str
    period: str | None = None


class Breakdown(NamedTuple):
    group_by: str | None = None
    every: Period | None = None

    def slice_of(self, name: str | None, period: str | None) -> Slice | None:
        """Return `None` for a pair that lacks the name or the date, and so counts only overall."""
        name = period if self.group_by is None else name
        return None if name is None or (self.every and period is None) else Slice(name, period)

    def warn_of_missing(self, *, unnamed: int, undated: int, total: int) -> tuple[Caveat, ...]:
        found = []
        if self.group_by and self.group_by.startswith(METADATA) and unnamed == total > 0:
            message = (
                f"No pair has the metadata key {show(metadata_key(self.group_by))}, so there are no groups."
            )
            found.append(Caveat(code="no_such_metadata_key", message=message))
        if self.every and undated:
            message = f"No {self.every} holds the {plural(undated, 'pair')} with no judged_at."
            found.append(Caveat(code="undated_pairs", message=message))
        return tuple(found)


def check_key_field(value: object, field: str, fields: Collection[str] = CALL_FIELDS) -> str:
    if isinstance(value, str) and (value in fields or value.startswith(METADATA)):
        return check_name(value, field)
    allowed = listed(map(show, [*fields, f"{METADATA}KEY"]), "or")
    raise InvalidValueError(f"{field} must be {allowed}, not {show(value)}", field=field)


@dataclass(frozen=True, kw_only=True, slots=True)
class Split:
    """The options that make a `Breakdown`."""

    by: str | None = option(
        None,
        "Split by",
        "Split by source, group, engine_judgment or metadata.KEY.",
        metavar="FIELD",
        check=check_name,
    )
    every: Period | None = option(None, "Periods", "Split by period, in UTC, and chart the trend.")
    group_by: str | None = option(None, "Split by", "An older name for by.", check=check_name)


def check_breakdown(
    by: object, every: object, group_by: object, fields: Collection[str] = CALL_FIELDS
) -> Breakdown:
    if by is not None and group_by not in (None, by):
        raise InvalidValueError("group_by is an older name for by; give only by", field="group_by")
    field, name = (group_by, "group_by") if by is None else (by, "by")
    return Breakdown(
        None if field is None else check_key_field(field, name, fields),
        None if every is None else check_word(every, "every", Period),
    )


def metadata_key(field: str) -> str:
    return field.removeprefix(METADATA)


def as_name(value: object) -> str | None:
    """A metadata value that is not text names its group by its JSON, so `3` and `"3"` are one group."""
    return value if value is None or isinstance(value, str) else canonical_json(value)


@dataclass(frozen=True, kw_only=True, slots=True)
class TrendPoint(Result):
    """A period's figure and its 95% interval, from `count` labelled pairs. `stated` is their mean confidence.

    `series` is the group, if the periods are split further. A point is `doubtful` if its figure has a warning.
    """

    series: str | None
    period: str
    start: datetime
    count: int
    value: float
    interval: tuple[float, float]
    stated: float | None = None
    doubtful: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class Trend(Result):
    """What a chart needs: the periods that have a figure, by series and then in time order."""

    measure: Literal["accuracy", "disagreement"]
    every: Period
    points: tuple[TrendPoint, ...]

    @property
    def scale(self) -> tuple[float, float]:
        """The range of an axis that holds every point and interval, in whole tenths."""
        shown = [end for each in self.points for end in (*each.interval, each.stated) if end is not None]
        bottom = min(9, math.floor(10 * min(shown, default=0)))
        return bottom / 10, max(bottom + 1, math.ceil(10 * max(shown, default=1))) / 10


class Figure(NamedTuple):
    place: Slice
    pairs: int
    value: float
    interval: tuple[float, float]
    stated: float | None = None
    doubtful: bool = False


def trend_of(
    measure: Literal["accuracy", "disagreement"], breakdown: Breakdown, figures: Iterable[Figure]
) -> Trend | None:
    if breakdown.every is None:
        return None
    points = (
        TrendPoint(
            series=each.place.group if breakdown.group_by else None,
            period=period,
            start=datetime.fromisoformat(f"{period}-01"[:10]).replace(tzinfo=UTC),
            count=each.pairs,
            value=each.value,
            interval=each.interval,
            stated=each.stated,
            doubtful=each.doubtful,
        )
        for each in figures
        if (period := each.place.period)
    )
    return Trend(measure=measure, every=breakdown.every, points=tuple(points))
