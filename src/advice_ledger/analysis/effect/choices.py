"""What people did with each piece of advice, and which of those choices count as occasions."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy

from advice_ledger.analysis.effect.comparison import OBSTACLES, Obstacle
from advice_ledger.analysis.effect.conclusion import is_counted
from advice_ledger.analysis.effect.occasions import (
    DAY,
    Column,
    Occasions,
    Table,
    count_distinct,
    encode,
    first_of_each,
)
from advice_ledger.analysis.effect.overlap import measure_dose
from advice_ledger.analysis.effect.plain import EffectRefusal
from advice_ledger.analysis.effect.settings import EffectSettings
from advice_ledger.analysis.effect.windows import FIRST_TICK, LAST_TICK, Sides, Windows
from advice_ledger.analysis.grading.rule import Refusal
from advice_ledger.analysis.grading.settings import GradePolicy
from advice_ledger.results import Caveat
from advice_ledger.text import is_blank, plural

# More days than any two instants are apart.
_NO_LIMIT = (LAST_TICK - FIRST_TICK) // DAY + 1


@dataclass(frozen=True, kw_only=True, eq=False)
class Choices(Table):
    """What people did with each piece of advice. `until` is when they changed their minds.

    `adopted_late` is advice that was not adopted in time. `labels` has its source, or keys of its metadata.
    """

    check: Column
    subject: Column
    at: Column
    adopted: Column
    adopted_late: Column
    until: Column
    model_proposed: Column
    id: Column | None
    labels: Mapping[str, Column]

    @cached_property
    def checks(self) -> tuple[Column, list[str]]:
        return encode(self.check)

    def grade_settings(self, policy: GradePolicy, *names: str) -> Iterator[Column]:
        """Yield each setting for every choice, or just once if they are all on one check."""
        check, checks = self.checks
        for name in names:
            own = (getattr(policy.for_check(each), name) for each in checks)
            values = numpy.array([_NO_LIMIT if each is None else min(each, _NO_LIMIT) for each in own])
            yield values[check] if len(checks) > 1 else values

    def in_order(self) -> "Choices":
        """Put the earliest first, and break ties by id or else by subject, so that every database agrees."""
        order = numpy.argsort(self.at, kind="stable")
        same = numpy.diff(self.at[order]) == 0
        places = numpy.flatnonzero(numpy.append(same, False) | numpy.append(False, same))
        if len(tied := order[places]):
            names = encode((self.subject if self.id is None else self.id)[tied])[0]
            order[places] = tied[numpy.lexsort((self.adopted[tied], names, self.at[tied]))]
        return self.take(order)


def joined(parts: Sequence[Choices]) -> Choices:
    """They must have the same labels."""
    first, *others = parts
    if not others:
        return first
    names = [each.name for each in fields(first) if isinstance(getattr(first, each.name), numpy.ndarray)]
    columns: dict[str, Any] = {
        name: numpy.concatenate([getattr(each, name) for each in parts]) for name in names
    }
    labels = {name: numpy.concatenate([each.labels[name] for each in parts]) for name in first.labels}
    return replace(first, **columns, labels=labels)


class Spans(NamedTuple):
    """Each choice's window, and when it is `due` to count. A follow-up of one fixed length has `days`."""

    windows: Windows
    due: Column
    days: int | None


def find_spans(choices: Choices, settings: EffectSettings, policy: GradePolicy) -> Spans:
    at, counted, days = choices.at, is_counted(settings.measure), settings.follow_up_days
    baseline_days, result_days = choices.grade_settings(policy, "baseline_days", "result_days")
    if counted and days is None and result_days.min() == result_days.max() < _NO_LIMIT:
        days = int(result_days[0])
    first = at - DAY * (_NO_LIMIT if counted else baseline_days)
    # A reading at the very instant of a change of mind belongs to neither side of it.
    last = at + DAY * days if days else numpy.minimum(at + DAY * result_days, choices.until - 1)
    windows = Windows(
        check=choices.check,
        subject=choices.subject,
        at=at,
        first=first.clip(FIRST_TICK),
        last=last.clip(None, LAST_TICK),
    )
    return Spans(windows, last if days else first if settings.decide_days is None else at, days)


def find_obstacles(
    choices: Choices, policy: GradePolicy, ended: Column, sides: Sides | None
) -> dict[Obstacle, Column]:
    """Return the choices that each obstacle keeps out. Without `sides`, none is kept out for lack of readings."""
    needs_basis, fewest_before, fewest_after = choices.grade_settings(
        policy, "require_observed_basis", "min_baseline_observations", "min_result_observations"
    )
    check, checks = choices.checks
    obstacles: dict[Obstacle, Column] = {
        Refusal.NO_CHECK_KEY: numpy.array([is_blank(each) for each in checks])[check],
        Refusal.BASIS: choices.model_proposed & (needs_basis > 0),
        EffectRefusal.NO_PROPOSED_AT: choices.at == LAST_TICK,
        EffectRefusal.FOLLOW_UP_UNDER_WAY: ~ended,
    }
    if sides is not None:
        obstacles[Refusal.BASELINE] = sides.before.readings < fewest_before.clip(1)
        obstacles[Refusal.RESULT] = sides.after.readings < fewest_after.clip(1)
        obstacles[EffectRefusal.NO_VALUES] = (sides.before.measured == 0) | (sides.after.measured == 0)
    return obstacles


class Counted(NamedTuple):
    occasions: Occasions
    left_out: Counter[Obstacle]
    doubts: tuple[Caveat, ...]
    dose: float


def count_occasions(
    every: Occasions,
    obstacles: Mapping[Obstacle, Column],
    *,
    asked: Column,
    last: Column,
    adopted_late: Column,
    check: Column,
    follow_up_days: int | None,
) -> Counted:
    """Of those `asked` for, keep each that has no obstacle or, without `follow_up_days`, each subject's first such.

    They come earliest first, and each one's window ends at `last`.
    """
    subject, at = every.subject, every.at
    if subject is None or at is None:
        raise TypeError("a log's occasions have subjects and dates")
    hindered, cause = numpy.zeros(len(every), dtype=bool), numpy.full(len(every), -1, dtype=numpy.int8)
    for place, code in enumerate(OBSTACLES):
        if code in obstacles:
            cause[obstacles[code] & ~hindered] = place
            hindered |= obstacles[code]
    kept = asked & ~hindered
    dose, doubts = 1.0, tuple[Caveat, ...]()
    if follow_up_days is not None:
        series = subject.astype(numpy.int64) * (check.max(initial=0) + 1) + check
        dose, doubts = measure_dose(series, at, every.treated, kept, follow_up_days)
        hindered &= asked
        later, adoptions = int((adopted_late & kept).sum()), None
    else:
        # A subject's first decision with enough readings is its own, even if those readings have no values.
        chosen = kept | (asked & (cause == list(OBSTACLES).index(EffectRefusal.NO_VALUES)))
        chosen[chosen] = first_of_each(subject[chosen])
        unread = asked & ~numpy.isin(subject, subject[chosen])
        unread[unread] = first_of_each(subject[unread])
        kept, hindered = kept & chosen, unread | (hindered & chosen)
        own = numpy.full(subject.max(initial=0) + 1, -1)
        own[subject[kept]] = numpy.flatnonzero(kept)
        first = own[subject]
        since = (first >= 0) & (at >= at[first])
        # The whole of a subject's window is credited to the advice, so every adoption in it is paid for.
        adoptions = numpy.bincount(first[since & every.treated & (at <= last[first])], minlength=len(every))
        later = count_distinct(subject[since & (every.treated | adopted_late) & ~every.treated[first]])
    codes = list(OBSTACLES)
    left_out = Counter(
        {codes[place]: int(count) for place, count in enumerate(numpy.bincount(cause[hindered]))}
    )
    counted = replace(every, adoptions=adoptions).take(kept)
    if later:
        dismissed = int((~counted.treated).sum())
        doubts += (_adopted_later(later, dismissed, recurring=follow_up_days is not None),)
        dose = dose if dose > 1 else dose * (1 - later / dismissed)
    return Counted(counted, left_out, doubts, dose)


def _adopted_later(count: int, dismissed: int, *, recurring: bool) -> Caveat:
    message = (
        f"Of {plural(dismissed, 'recommendation')} not adopted in time, {plural(count, 'was', 'were')} adopted later, "
        "which shrinks the effect. A longer decide_days would count them as adopted."
        if recurring
        else f"Of {plural(dismissed, 'subject')} that dismissed the advice, {count:,} adopted it later, which "
        "shrinks the effect. Set follow_up_days to judge every decision by itself."
    )
    return Caveat(code="dismissers_adopted_later", message=message)
