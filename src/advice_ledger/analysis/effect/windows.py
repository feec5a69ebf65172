"""Readings in the windows around each occasion, counted from running totals so that overlap costs nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy

from advice_ledger.analysis.effect.conclusion import is_counted
from advice_ledger.analysis.effect.covariates import BEYOND_CHANCE, measure_gap
from advice_ledger.analysis.effect.curve import STEPS_A_SIDE
from advice_ledger.analysis.effect.estimation import LARGEST_MEAN
from advice_ledger.analysis.effect.occasions import DAY, Column, Table, to_ticks
from advice_ledger.analysis.effect.settings import EffectSettings, Measure
from advice_ledger.analysis.effect.value_doubts import Extremes
from advice_ledger.instants import EARLIEST, LATEST
from advice_ledger.results import Caveat

FIRST_TICK, LAST_TICK = to_ticks(EARLIEST), to_ticks(LATEST)
# So that a sum cannot overflow, but far above what an estimate will accept.
_CAP = LARGEST_MEAN * 1e20


@dataclass(frozen=True, kw_only=True, eq=False)
class Windows(Table):
    """For each occasion, the readings of one series from `first` to `last`, either side of `at`."""

    check: Column
    subject: Column
    at: Column
    first: Column
    last: Column


class Tally(NamedTuple):
    """Of a window's `readings`, those that could be `measured` add up to `total`."""

    readings: Column
    measured: Column
    total: Column

    @property
    def mean(self) -> Column:
        unknown = numpy.full(self.total.shape, numpy.nan)
        means: Column = numpy.divide(self.total, self.measured, out=unknown, where=self.measured > 0)
        return means


def empty_tally(count: int) -> Tally:
    return Tally(numpy.zeros(count, numpy.int32), numpy.zeros(count, numpy.int32), numpy.zeros(count))


class Readings:
    """Several series, one after another. An amount is whether a reading is bad, or else its value or NaN."""

    def __init__(self, sizes: Column, at: Column, amounts: Column) -> None:
        self.sizes, self._starts = sizes, numpy.concatenate([[0], sizes.cumsum()])
        if not numpy.isin(numpy.flatnonzero(at[1:] < at[:-1]) + 1, self._starts).all():
            order = numpy.lexsort((at, numpy.repeat(numpy.arange(len(sizes)), sizes)))
            at, amounts = at[order], amounts[order]
        self.at, self.amounts = at, amounts

    def place(self, series: Column, instants: Column) -> Column:
        """Return where each series' first reading at or after its instant is, by bisecting all at once."""
        low, high = self._starts[series], self._starts[series + 1]
        for _ in range(int(self.sizes.max(initial=0)).bit_length()):
            middle = (low + high) >> 1
            earlier = (self.at.take(middle, mode="clip") < instants) & (low < high)
            low, high = numpy.where(earlier, middle + 1, low), numpy.where(earlier, high, middle)
        return low

    def end_of_baseline(self, series: Column, at: Column) -> Column:
        """A bare date is stored as midnight, but is not known to be before anything else on that day."""
        at_midnight = _running(self.at % DAY == 0)
        is_dated = 2 * numpy.diff(at_midnight[self._starts]) > self.sizes
        return numpy.where(is_dated[series], at - at % DAY, at)

    def tally(self, series: Column, start: Column, end: Column) -> Tally:
        """Count from one place up to another."""
        end = numpy.maximum(start, end)
        if self.amounts.dtype == bool:
            return Tally(end - start, end - start, self._counts[end] - self._counts[start])
        total = self._sums[end + series] - self._sums[start + series]
        return Tally(end - start, self._counts[end] - self._counts[start], total)

    @cached_property
    def _counts(self) -> Column:
        return _running(self.amounts if self.amounts.dtype == bool else ~numpy.isnan(self.amounts))

    @cached_property
    def _sums(self) -> Column:
        """Each series starts again from zero, or one huge value would swamp the digits of all that follow."""
        values = numpy.nan_to_num(self.amounts).clip(-_CAP, _CAP)
        sums = numpy.zeros(len(values) + len(self.sizes))
        for series, (start, end) in enumerate(pairwise(self._starts.tolist()), start=1):
            if start < end:
                values[start:end].cumsum(out=sums[start + series : end + series])
        return sums


def _running(flags: Column) -> Column:
    return numpy.concatenate([[0], flags.cumsum()])


@dataclass(slots=True)
class LogSeen:
    """What has been seen of one check's readings. `marked` are the bad ones, or those that have a value."""

    readings: int = 0
    marked: int = 0
    first: int = LAST_TICK
    newest: int = FIRST_TICK
    extremes: Extremes = field(default_factory=Extremes)

    def add(self, page: Readings) -> None:
        if len(page.at):
            self.readings += len(page.at)
            self.marked += int(page._counts[-1])
            self.first = min(self.first, int(page.at.min()))
            self.newest = max(self.newest, int(page.at.max()))
            if page.amounts.dtype != bool:
                self.extremes.add(page.amounts)


class Sides:
    """Each occasion's readings. The `undated` are those that cannot be put on either side of it.

    Where an occasion has only a date, `same_day` is the part of `after` that fell on that date. `seen_from` and
    `seen_until` are the earliest and latest readings of its series, if it has any.
    """

    def __init__(self, count: int) -> None:
        self.before, self.recent, self.after, self.same_day = (empty_tally(count) for _ in range(4))
        self.seen_from, self.seen_until = (numpy.zeros(count, numpy.int64) for _ in range(2))
        self.undated, self.in_series = (numpy.zeros(count, numpy.int32) for _ in range(2))

    def count(self, rows: Column, series: Column, windows: Windows, page: Readings, days: int | None) -> None:
        """Fill in the `rows` of the windows, each of which is in that one of the page's `series`."""
        at = windows.at[rows]
        end = page.place(series, page.end_of_baseline(series, at))
        start = page.place(series, at + 1)
        found = [
            (self.before, page.tally(series, page.place(series, windows.first[rows]), end)),
            (self.after, page.tally(series, start, page.place(series, windows.last[rows] + 1))),
        ]
        if days is not None:
            found.append((self.recent, page.tally(series, page.place(series, at - days * DAY), end)))
        for whole, part in found:
            for column, cells in zip(whole, part, strict=True):
                column[rows] = cells
        self.undated[rows], self.in_series[rows] = start - end, page.sizes[series]
        if len(page.at):
            self.seen_from[rows] = page.at.take(page._starts[series], mode="clip")
            self.seen_until[rows] = page.at.take(page._starts[series + 1] - 1, mode="clip")
        if (bare := at % DAY == 0).any():
            stop = page.place(series[bare], numpy.minimum(at + DAY, windows.last[rows] + 1)[bare])
            for column, cells in zip(self.same_day, page.tally(series[bare], start[bare], stop), strict=True):
                column[rows[bare]] = cells


def outcome_of(tally: Tally, settings: EffectSettings, log: LogSeen) -> Column:
    measure, upwards = settings.measure, settings.higher_is_better
    if not is_counted(measure):
        return 1 - tally.mean if measure is Measure.BAD_RATE and upwards else tally.mean
    if measure is Measure.TOTAL or not upwards:
        return tally.total
    # A file of events needs no state. Its rows are then all stored as bad, and each is an event.
    return tally.total if log.marked == log.readings else tally.readings - tally.total


def drop_what_prompted(
    sides: Sides, rows: Column, adopted: Column, settings: EffectSettings, log: LogSeen, days: int | None
) -> Iterator[Caveat]:
    """Take the day of a decision that has only a date out of `after`, if adopters fared worse on it than later.

    The failure that prompted someone to adopt the advice would otherwise count as harm that the advice did.
    A day that is better than the rest stays, since a benefit can be at its largest at first.
    """
    if not sides.same_day.readings[rows].any():
        return
    whole = Tally(*(each[rows] for each in sides.after))
    rest = Tally(*(own - day[rows] for own, day in zip(whole, sides.same_day, strict=True)))
    outcome = outcome_of(whole, settings, log)
    added = outcome - outcome_of(rest, settings, log)
    known = ~numpy.isnan(added)
    arms = adopted[rows[known]]
    if min(arms.sum(), (~arms).sum()) < settings.min_per_arm:
        return
    # Any effect adds to a count on every day, so this day must differ by more than its share.
    excess = added - outcome / days if days and is_counted(settings.measure) else added
    worse = -1 if settings.higher_is_better else 1
    if all(worse * measure_gap(each[known], arms).errors > BEYOND_CHANCE for each in (added, excess)):
        for column, cells in zip(sides.after, rest, strict=True):
            column[rows] = cells
        message = (
            "Decisions have only a date, and adopters fared much worse on that day than later. Its readings may "
            "have prompted the decision, so they do not count. To count them, log each decision's time."
        )
        yield Caveat(code="day_of_decision_left_out", message=message)


def per_follow_up(earlier: Column, at: Column, log: LogSeen, days: int) -> Column:
    """Scale what came before to one follow-up's length. Nothing is known of a time before the log began."""
    watched, length = at - log.first, days * DAY
    # One event in a log's first day would otherwise pass for dozens, and drown the others' evidence.
    shortest = max(min(length, numpy.median(watched) / 2), DAY)
    return numpy.where(watched > 0, earlier * (length / numpy.maximum(watched, shortest)), numpy.nan)


def step_tallies(
    page: Readings, series: Column, windows: Windows, seconds: int, log: LogSeen | None
) -> tuple[Tally, Column]:
    """Tally each step before each occasion and after it, in a row. The mask is of the steps that were watched.

    Given the `log`, those are the steps that lie within it and within the follow-up.
    """
    step, series, at = seconds * 1_000_000, series[:, None], windows.at[:, None]
    first, last = windows.first[:, None], windows.last[:, None] + 1
    # A reading that is a tenth of a step late is still on time, since months and years differ in length.
    reach = numpy.arange(1, STEPS_A_SIDE + 1) * step + (step // 10 if log is None else 0)
    earlier = numpy.hstack([at - reach[::-1], page.end_of_baseline(series, at)])
    later = numpy.hstack([at, at + reach]) + 1
    starts, ends = (numpy.hstack([earlier[:, side], later[:, side]]) for side in (slice(-1), slice(1, None)))
    places = (page.place(series, each.clip(first, last)) for each in (starts, ends))
    is_watched = numpy.full(starts.shape, True)
    if log is not None:  # a log that began with its subjects has its first event only within their first step
        is_watched = (numpy.where(starts > at, ends, starts) >= log.first) & (ends <= last)
    return page.tally(series, *places), is_watched
