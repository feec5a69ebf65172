"""From the readings around some instants to occasions, and to the curves that show them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import filterfalse
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy

from advice_ledger.analysis.effect import prose, value_doubts
from advice_ledger.analysis.effect.conclusion import Conclusion, is_counted
from advice_ledger.analysis.effect.covariates import differs_beyond_chance
from advice_ledger.analysis.effect.curve import (
    STEPS_A_SIDE,
    EffectCurve,
    TimeStep,
    choose_step,
    draw_arm,
    spread_over,
)
from advice_ledger.analysis.effect.estimation import DRIVEN
from advice_ledger.analysis.effect.log_doubts import (
    doubt_the_arms,
    doubt_the_history,
    doubt_the_key,
    doubt_the_log,
    share_logged,
)
from advice_ledger.analysis.effect.occasions import DAY, Column, Occasions, encode, split, to_instant
from advice_ledger.analysis.effect.plain import EffectRefusal
from advice_ledger.analysis.effect.settings import EffectSettings, Measure, needs_values
from advice_ledger.analysis.effect.windows import (
    LogSeen,
    Readings,
    Sides,
    Windows,
    drop_what_prompted,
    outcome_of,
    per_follow_up,
    step_tallies,
)
from advice_ledger.analysis.grading.settings import GradePolicy
from advice_ledger.results import Caveat
from advice_ledger.store.effect.cases import has_good_reading
from advice_ledger.store.effect.readings import (
    SeriesLoader,
    load_ends,
    load_farthest,
    load_subjects,
    load_unread_checks,
    load_with_currencies,
)
from advice_ledger.store.grades.settings import load_stored
from advice_ledger.text import show

if TYPE_CHECKING:
    from sqlalchemy import Connection

_Found = TypeVar("_Found", bound=Conclusion)
_SUBJECTS_FOR_A_STEP, _SUBJECTS_FOR_A_DOUBT, _LARGEST_FOR_A_DOUBT = 30, 500, 25
# More would narrow the chart's bands, and cost a second pass over all of a large ledger's readings.
_MOST_DRAWN = 250


class Measured(NamedTuple):
    """An occasion for each of the `windows`. With a `refusal`, their outcomes mean nothing."""

    occasions: Occasions
    windows: Windows
    sides: Sides
    refusal: EffectRefusal | None
    doubts: tuple[Caveat, ...]
    ended: Column
    counted_days: int | None

    def vet_group(self, rows: Column) -> tuple[EffectRefusal | None, list[Caveat]]:
        """Return a group's refusal and its own doubts. One site's log can lack an arm, unseen in the whole."""
        if self.refusal or not self.counted_days or (subject := self.occasions.subject) is None:
            return self.refusal, []
        done, treated = rows[self.ended[rows]], self.occasions.treated
        doubts = list(doubt_the_arms(self.sides, done, self.windows.at, treated, subject, self.counted_days))
        told = {each.code for each in self.doubts}
        return _refusal_among(doubts), [each for each in doubts if each.code not in told]


class Measurer:
    """Reads the log for one call, within one transaction."""

    def __init__(self, connection: "Connection", policy: GradePolicy) -> None:
        self.connection, self.policy = connection, policy
        self._loader = SeriesLoader(connection)
        self._whole_logs: dict[tuple[str, bool], LogSeen] = {}

    def measure(
        self,
        windows: Windows,
        treated: Column,
        ended: Column,
        settings: EffectSettings,
        days: int | None,
        *,
        randomised: bool = False,
    ) -> Measured:
        """Measure each window. Events and totals are counted over `days`, for follow-ups that have `ended`."""
        count, counted = len(treated), is_counted(settings.measure)
        subject, sides = encode(windows.subject)[0], Sides(count)
        before, recent, after = (numpy.zeros(count) for _ in range(3))
        doubts, logs, currencies = list[Caveat](), [], []
        logged = numpy.ones(count, numpy.float32)
        for check_key, rows in split(windows.check):
            log, own = LogSeen(), list[Caveat]()
            for some, series, page in self._pages(check_key or "", rows, windows, subject, settings, log):
                sides.count(some, series, windows, page, days)
            log = self._whole_logs.get((check_key or "", needs_values(settings)), log) if counted else log
            done = rows[ended[rows]]
            if not randomised:
                own += drop_what_prompted(sides, done, treated, settings, log, days)
            for column, tally in ((before, sides.before), (recent, sides.recent), (after, sides.after)):
                column[rows] = outcome_of(tally, settings, log)[rows]
            if counted and days:
                before[rows] = per_follow_up(before[rows], windows.at[rows], log, days)
                if not randomised and (late := doubt_the_history(sides, done, windows.at, treated, log)):
                    before[rows] = recent[rows]
                    own.append(late)
                logged[rows] = share_logged(log, windows.at[rows], days)
                own += doubt_the_log(log, windows.at[done], days, settings.measure)
                own += doubt_the_arms(sides, done, windows.at, treated, subject, days)
            sample = partial(_worth_a_look, windows, sides, done if len(done) else rows)
            of_values, named = self._doubt_the_values(check_key or "", sample, settings, log)
            own += of_values
            currencies.append(named)
            if settings.measure is Measure.VALUE and days:
                own += _doubt_the_mean(sides, done, treated[done], randomised=randomised)
            own += doubt_the_key(check_key or "", () if check_key in self._with_settings else self._unread)
            doubts += own if len(rows) == count else self._among_others(check_key or "", own)
            logs.append((check_key or "", log))
        doubts += value_doubts.doubt_the_pool(currencies)
        refusal = _refusal_among(doubts)
        if logs and all(self._cannot_measure(*each, settings) for each in logs):
            refusal = EffectRefusal.NO_VALUES if needs_values(settings) else EffectRefusal.NO_GOOD_READINGS
        occasions = Occasions(
            treated=treated,
            before=before,
            recent=recent if days else None,
            after=after,
            subject=subject,
            at=windows.at,
            readings=None if counted else sides.after.measured,
            readings_before=None if counted else sides.before.measured,
            logged=logged if counted else None,
            row=numpy.arange(count),
        )
        return Measured(occasions, windows, sides, refusal, tuple(doubts), ended, days if counted else None)

    def _doubt_the_values(
        self, check_key: str, sample: Callable[[], set[str]], settings: EffectSettings, log: LogSeen
    ) -> tuple[list[Caveat], frozenset[str]]:
        """Also return the currencies that the rows name. Only some measures need the `sample` of subjects."""
        if needs_values(settings):
            values = value_doubts.by_currency(load_with_currencies(self.connection, check_key, sample()))
            doubts = [*log.extremes.doubt(), *value_doubts.doubt_the_currency(values, settings.currency)]
            return doubts, value_doubts.currencies_in(values)
        doubts = []
        # Where some rows are good, their states say which are events, and which way is better.
        if settings.measure is Measure.EVENTS and log.marked == log.readings:
            if settings.higher_is_better is None:
                doubts += value_doubts.doubt_the_direction(check_key, settings.unit)
            ends = load_ends(self.connection, check_key, sample())
            doubts += value_doubts.doubt_the_count([value for value, _ in ends])
        return doubts, frozenset()

    def _among_others(self, check_key: str, doubts: Iterable[Caveat]) -> Iterator[Caveat]:
        """In a group of several checks, a doubt names its own, and only that check can accept it."""
        accepted = self._with_settings.get(check_key, {}).get("accept_warnings", ())
        for each in doubts:
            if each.code not in accepted:
                yield naming_its_check(each, check_key)

    @cached_property
    def _with_settings(self) -> Mapping[str, Mapping[str, Any]]:
        return load_stored(self.connection).overrides

    @cached_property
    def _unread(self) -> set[str]:
        return load_unread_checks(self.connection, self._with_settings)

    def _cannot_measure(self, check_key: str, log: LogSeen, settings: EffectSettings) -> bool:
        if not log.readings or settings.measure is Measure.EVENTS:
            return False
        if needs_values(settings):
            return not log.marked
        limits = self.policy.for_check(check_key)
        return log.marked == log.readings and not has_good_reading(self.connection, check_key, limits)

    def _pages(
        self,
        check_key: str,
        rows: Column,
        windows: Windows,
        subject: Column,
        settings: EffectSettings,
        log: LogSeen,
    ) -> Iterator[tuple[Column, Column, Readings]]:
        """Yield pages of one check's readings, each with the rows that it serves and their series in it."""
        rows = rows[numpy.argsort(subject[rows], kind="stable")]
        is_new = numpy.diff(subject[rows], prepend=-1) > 0
        names, series = windows.subject[rows[is_new]].tolist(), is_new.cumsum() - 1
        values = needs_values(settings)
        # Where no row means zero, it matters when the whole log began and ended.
        if is_counted(settings.measure) and (check_key, values) not in self._whole_logs:
            names += filterfalse(set(names).__contains__, load_subjects(self.connection, check_key))
            self._whole_logs[check_key, values] = log
        start = 0
        for page in self._loader.pages(check_key, names, self.policy.for_check(check_key), values=values):
            log.add(page)
            some = slice(*numpy.searchsorted(series, [start, start + len(page.sizes)]))
            yield rows[some], series[some] - start, page
            start += len(page.sizes)

    def name_the_driver(self, found: _Found, measured: Measured) -> _Found:
        """Replace the warning about one subject's outcome with one about the reading behind it."""
        if (row := found.driving_row) is None:
            return found
        windows, usual = measured.windows, float(numpy.nanmedian(measured.occasions.after))
        subject_id, span = (
            windows.subject[row],
            (to_instant(windows.first[row]), to_instant(windows.last[row])),
        )
        if (reading := load_farthest(self.connection, subject_id, windows.check[row], span, usual)) is None:
            return found
        id, at, value = reading
        message = (
            f"One reading drives this result: {prose.amount(value, 12)} for {show(subject_id)} on {at.date()}, "
            f"where the median outcome is {prose.amount(usual)}. If it is a mistake, correct or retract the "
            f"observation {show(id)}."
        )
        named = (replace(each, message=message) if each.code == DRIVEN else each for each in found.warnings)
        return replace(found, warnings=tuple(named))

    def draw_curve(
        self, measured: Measured, arms: Mapping[str, Column], settings: EffectSettings, days: int | None
    ) -> EffectCurve | None:
        """Draw each arm from its rows of the windows, or from a sample of them."""
        counted = is_counted(settings.measure)
        # Most steps of a log of events are empty, so it takes more occasions to be as smooth.
        samples = [
            rows[spread_over(len(rows), _MOST_DRAWN * (8 if counted else 1))] for rows in arms.values()
        ]
        chosen = numpy.concatenate(samples)
        if measured.refusal or not len(chosen):
            return None
        windows = measured.windows.take(chosen)
        if (
            step := self._choose_step(
                windows, min(len(rows) for rows in arms.values() if len(rows)), settings, days
            )
        ) is None:
            return None
        steps = [*range(-STEPS_A_SIDE, 0), *range(1, STEPS_A_SIDE + 1)]
        means, seconds = numpy.empty((len(chosen), len(steps))), step.seconds
        for check_key, rows, series, page in self._sampled_pages(windows, settings):
            log = self._whole_logs.get((check_key, needs_values(settings)), LogSeen())
            tally, is_watched = step_tallies(
                page, series, windows.take(rows), seconds, log if counted else None
            )
            outcomes = outcome_of(tally, settings, log) * (
                days * DAY / (seconds * 1e6) if counted and days else 1
            )
            means[rows] = numpy.where(is_watched, outcomes, numpy.nan)
        parts = numpy.split(means, numpy.cumsum([len(rows) for rows in samples])[:-1])
        points = {
            name: draw_arm(
                {index: each[~numpy.isnan(each)].tolist() for index, each in zip(steps, part.T, strict=True)},
                step,
            )
            for name, part in zip(arms, parts, strict=True)
        }
        return EffectCurve(unit=step.unit, arms=points, sampled=len(chosen) < sum(map(len, arms.values())))

    def _sampled_pages(
        self, windows: Windows, settings: EffectSettings
    ) -> Iterator[tuple[str, Column, Column, Readings]]:
        subject = encode(windows.subject)[0]
        for check_key, rows in split(windows.check):
            for each in self._pages(check_key or "", rows, windows, subject, settings, LogSeen()):
                yield check_key or "", *each

    def _choose_step(
        self, windows: Windows, smaller_arm: int, settings: EffectSettings, days: int | None
    ) -> TimeStep | None:
        if is_counted(settings.measure):
            seconds = (days or 1) * DAY / 1e6
            # About four steps to a follow-up, and none under a day, since events often have only a date.
            return choose_step([(min(days or 1, 4) + 1, 0, seconds)], smaller_arm)
        few = windows.take(numpy.array(spread_over(len(windows.at), _SUBJECTS_FOR_A_STEP)))
        extents = []
        for _, rows, series, page in self._sampled_pages(few, settings):
            starts, ends = page.place(series, few.first[rows]), page.place(series, few.last[rows] + 1)
            for at, start, end in zip(few.at[rows], starts, ends, strict=True):
                if len(offsets := (page.at[start:end][page.at[start:end] != at] - at) / 1e6):
                    extents.append((len(offsets), float(offsets[0]), float(offsets[-1])))
        return choose_step(extents, smaller_arm) if extents else None


def _refusal_among(doubts: Iterable[Caveat]) -> EffectRefusal | None:
    lacks = EffectRefusal.LOG_LACKS_AN_ARM
    return lacks if any(each.code == lacks for each in doubts) else None


def naming_its_check(doubt: Caveat, check_key: str) -> Caveat:
    return replace(doubt, message=f"On {show(check_key)}: {doubt.message}")


def _worth_a_look(windows: Windows, sides: Sides, rows: Column) -> set[str]:
    """A sample of subjects, and those with the largest totals, where even a few unconverted values would end up."""
    read = rows[sides.after.measured[rows] > 0]
    largest = numpy.argsort(abs(sides.after.total[read]), kind="stable")[-_LARGEST_FOR_A_DOUBT:]
    spread = spread_over(len(read), _SUBJECTS_FOR_A_DOUBT)
    return {*windows.subject[read[spread]], *windows.subject[read[largest]]}


def _doubt_the_mean(sides: Sides, rows: Column, treated: Column, *, randomised: bool) -> Iterator[Caveat]:
    counts, remedy = sides.after.measured[rows], "set the measure to total"
    # Those who choose for themselves may always have been read more often.
    if randomised or differs_beyond_chance(counts - sides.recent.measured[rows], treated):
        yield from value_doubts.doubt_the_mean(counts, sides.after.total[rows], treated, remedy)
