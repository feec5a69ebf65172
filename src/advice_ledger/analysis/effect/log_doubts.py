"""Signs that a log is not what it seems. Where no row means zero, a gap in it would pass for an effect."""

import math
from collections.abc import Iterable, Iterator

import numpy

from advice_ledger.analysis.effect.covariates import differs_beyond_chance
from advice_ledger.analysis.effect.occasions import DAY, Column, count_distinct, to_instant
from advice_ledger.analysis.effect.plain import EffectRefusal
from advice_ledger.analysis.effect.settings import Measure
from advice_ledger.analysis.effect.windows import FIRST_TICK, LogSeen, Sides
from advice_ledger.results import Caveat
from advice_ledger.text import nearest, plural, show

_MANY, _NEARLY_THE_SAME = 0.05, 0.8
_LONG_SILENCE, _UNLIKELY = 0.25, 0.01
# It is tested at every look, and a silence that chance brought would withhold a true answer.
_ONE_IN_A_MILLION = math.log(1e6)


def doubt_the_history(sides: Sides, rows: Column, at: Column, adopted: Column, log: LogSeen) -> Caveat | None:
    """Say if one arm has more subjects that joined after the log began. Their past would seem too quiet."""
    arms, watched = adopted[rows], numpy.maximum(at[rows] - log.first, 1)
    if min(arms.sum(), (~arms).sum()) < 2:
        return None
    silent = ((sides.seen_from[rows] - log.first) / watched).clip(0, 1)
    # The chance that every one of a subject's events would come so late, had it been there all along.
    joined = (silent > _LONG_SILENCE) & ((1 - silent) ** sides.before.readings[rows] < _UNLIKELY)
    apart = abs(joined[arms].mean() - joined[~arms].mean())
    if apart < 2 * _MANY or not differs_beyond_chance(joined, arms):
        return None
    message = (
        "Many subjects seem to have joined long after the log began, and more so in one arm. So only one "
        "follow-up's length before each decision is used to compare them, which widens the range."
    )
    return Caveat(code="subjects_joined_late", message=message)


def share_logged(log: LogSeen, at: Column, days: int) -> Column:
    """Return how much of each follow-up lies before the log's end, or none if it ended before the log began."""
    length = days * DAY
    return numpy.where(at + length < log.first, 0, ((_end_of(log, length) - at) / length).clip(0, 1))


def _end_of(log: LogSeen, length: int) -> int:
    """Events are sparse, so the newest is always a little before the log's true end."""
    return log.newest + max(length // 10, DAY)


def doubt_the_log(log: LogSeen, at: Column, days: int, measure: Measure) -> Iterator[Caveat]:
    """A follow-up outside the log looks just like one in which nothing happened."""
    if not log.readings:
        return
    length, among = days * DAY, plural(len(at), "follow-up")
    late = int((at + length > _end_of(log, length)).sum())
    if late and late >= _MANY * len(at):
        message = (
            f"Of {among}, {late:,} end after the log's newest reading, on {to_instant(log.newest).date()}. "
            "The days since count as having nothing, so if the log is behind, bring it up to date."
        )
        yield Caveat(code="follow_ups_outlast_the_log", message=message)
    if (early := int((at + length < log.first).sum())) and early >= _MANY * len(at):
        message = (
            f"Of {among}, {early:,} end before the log's first reading, on {to_instant(log.first).date()}. "
            "They count as having nothing, so if there are older readings, import them."
        )
        yield Caveat(code="follow_ups_precede_the_log", message=message)
    if measure is Measure.TOTAL and 0 < log.marked < log.readings:
        lacking = log.readings - log.marked
        message = f"Of {plural(log.readings, 'reading')}, {lacking:,} have no value and count as zero."
        yield Caveat(code="readings_without_values", message=message)


def doubt_the_arms(
    sides: Sides, rows: Column, at: Column, treated: Column, subject: Column, days: int
) -> Iterator[Caveat]:
    """Say if the log has nothing for one arm from some date on, while the other's rows go on beyond chance."""
    length = days * DAY
    for name, arm in (("had", True), ("went without", False)):
        own, others = rows[treated[rows] == arm], rows[treated[rows] != arm]
        newest = int(sides.seen_until[own[sides.in_series[own] > 0]].max(initial=FIRST_TICK))
        own_read, read = (each[sides.after.readings[each] > 0] for each in (own, others))
        goes_on = numpy.minimum(sides.seen_until[read], at[read] + length) > newest
        later, silent = count_distinct(subject[read[goes_on]]), _spans_after(newest, at[own], length)
        if not later or silent <= _MANY * len(own):
            continue
        # The advice may have made this arm's rows rarer, so allow for that if it has had any to go by.
        rarity = len(own_read) / len(own) / (len(read) / len(others)) or 1
        if later * math.log1p(rarity * silent / _spans_after(newest, at[others], length)) < _ONE_IN_A_MILLION:
            continue
        since = "" if newest == FIRST_TICK else f" after {to_instant(newest).date()}"
        message = (
            f"The log has no row{since} for the {plural(count_distinct(subject[own]), 'subject')} that {name} the "
            f"advice, but has some for {later:,} of the others."
        )
        # Advice could end a subject's events some time after its decision, but not everyone's on one date.
        reach = int((sides.seen_until[own_read] - at[own_read]).clip(max=length).max(initial=1))
        if not since or (len(own_read) and _spans_after(newest, at[own], reach) > _MANY * len(own)):
            yield Caveat(code=EffectRefusal.LOG_LACKS_AN_ARM.value, message=message)
        else:
            yield Caveat(code="one_arm_falls_silent", message=f"{message} Check that it still covers both.")


def _spans_after(moment: int, starts: Column, length: int) -> float:
    """Return how many of these spans lie after a moment, counting those that do so in part by that part."""
    return float(((starts + length - moment) / length).clip(0, 1).sum())


def doubt_the_key(check_key: str, unread: Iterable[str]) -> Iterator[Caveat]:
    """Say if a check with no settings is spelt much like one of the `unread`, which have settings alone."""
    for near in nearest(check_key, sorted(unread), most=1, cutoff=_NEARLY_THE_SAME):
        message = (
            f"Settings are stored for {show(near)}, which has no readings, and none for "
            f"{show(check_key)}. If they were meant for this check, store them again under its key."
        )
        yield Caveat(code="settings_under_another_key", message=message)
