"""From the log to comparisons: for each check, for groups within one, and for groups that span checks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING

import numpy

from advice_ledger.analysis.effect.choices import Choices, count_occasions, find_obstacles, find_spans, joined
from advice_ledger.analysis.effect.comparing import compare
from advice_ledger.analysis.effect.comparison import UNDER_TRIAL, GroupEffect
from advice_ledger.analysis.effect.conclusion import is_counted
from advice_ledger.analysis.effect.occasions import (
    Column,
    Occasions,
    as_label,
    encode,
    read_covariate,
    split,
    to_instant,
    to_ticks,
)
from advice_ledger.analysis.effect.plain import EffectRefusal
from advice_ledger.analysis.effect.settings import EffectSettings, Meanings, grave_among, needs_values
from advice_ledger.analysis.effect.windows import FIRST_TICK, LAST_TICK
from advice_ledger.analysis.filters import ALWAYS, DateRange
from advice_ledger.analysis.groups import METADATA, Grouping, check_by
from advice_ledger.errors import InvalidValueError, NotFoundError
from advice_ledger.ledger.cases import require_groups
from advice_ledger.ledger.measuring import Measurer, naming_its_check
from advice_ledger.records import Status
from advice_ledger.results import Caveat
from advice_ledger.store.effect.cases import load_group_names
from advice_ledger.store.effect.choices import load_decided, load_proposed, load_some_keys, load_unanswered
from advice_ledger.store.effect.trials import load_trials
from advice_ledger.text import show, suggest

if TYPE_CHECKING:
    from sqlalchemy import Connection

_MOST_GROUPS = 100
_COSTS_DIFFER = Caveat(
    code="costs_differ", message="Its checks have different costs, so for the money, group by check."
)


class Comparer:
    """Compares for one call, within one transaction."""

    def __init__(
        self, measurer: Measurer, meanings: Meanings, now: datetime, *, with_curves: bool = True
    ) -> None:
        self.measurer, self.now, self.with_curves = measurer, to_ticks(now), with_curves
        self._connection, self._meanings = measurer.connection, meanings
        self.trials, self.unanswered = load_trials(self._connection), load_unanswered(self._connection)

    def load(self, names: Collection[str] | None, by: str | None = None) -> dict[str, Choices]:
        """Return the choices on every check, or on those named, with the labels that they will need."""
        if names is None:
            names = {
                *(each or "" for each in load_group_names(self._connection, Grouping.CHECK)),
                *self.unanswered,
            }
        alike = defaultdict(list)
        for name in names:
            settings = self._meanings.for_check(name or None)
            labels = frozenset([*(METADATA + key for key in settings.adjust_for), *filter(None, [by])])
            alike[settings.decide_days if name else None, settings.follow_up_days is None, labels].append(
                name
            )
        found: dict[str, Choices] = {}
        for (decide_days, by_first, labels), checks in alike.items():
            found |= (
                load_decided(self._connection, checks, labels, with_ids=by_first)
                if decide_days is None
                else load_proposed(self._connection, checks, labels, decide_days)
            )
        return found

    def for_check(self, check_key: str | None, choices: Choices, by: str | None) -> list[GroupEffect]:
        """Return the effect on one check, and then that in each of its groups. The choices are in order."""
        followed = _Followed(self, choices, self._meanings.for_check(check_key))
        whole = followed.compare(None, Grouping.CHECK, check_key)
        if by is None or not has_label(choices.labels[by]):
            return [whole]
        parts = dict(split(as_groups(choices.labels[by], by)))
        return [
            whole,
            *(followed.compare(rows, check_by(by), name, len(parts)) for name, rows in parts.items()),
        ]

    def for_groups(
        self,
        asked_by: str,
        names: Sequence[str | None] | None,
        period: DateRange = ALWAYS,
        *,
        required: Sequence[str] | None = None,
        settings_for: Callable[[Collection[str]], EffectSettings | None] | None = None,
    ) -> dict[str | None, GroupEffect]:
        """Return the effect in each group that has a decision in the period, or in each one that is named."""
        by = check_by(asked_by)
        is_by_check = by is Grouping.CHECK
        wanted = [each or "" for each in names] if names is not None and is_by_check else None
        found = self.load(wanted, None if is_by_check else by)
        if not is_by_check and not any(has_label(each.labels[by]) for each in found.values()):
            refuse_unknown_key(self._connection, asked_by, has_advice=bool(found))
        parts = _by_group_and_check(found, by)
        rivals = Counter(key for own in parts.values() for key in own)
        require_groups(self._connection, required, parts, by)

        @cache
        def doubt_the_whole(key: str, settings: EffectSettings) -> list[Caveat]:
            """Values can be at odds between groups, as currencies are, though no group shows it alone."""
            if rivals[key] == 1 or not needs_values(settings):
                return []
            whole = _Followed(self, found[key].in_order(), settings, period)
            return grave_among(whole.doubts(), self._meanings.for_check(key or None))

        effects = {}
        for name in encode(list(parts))[1] if names is None else names:
            if not (own := parts.get(name)):
                continue
            in_period = [key for key, each in own.items() if _within(each.at, period).any()]
            if not in_period and names is None:
                continue
            checks = in_period or list(own)
            if (settings := (settings_for or self._meanings.for_checks)(checks)) is None:
                effects[name] = no_comparison(by, name, EffectSettings(), EffectRefusal.CHECKS_DIFFER)
                continue
            choices = joined([own[key] for key in checks]).in_order()
            groups = max(rivals[key] for key in checks)
            effect = _Followed(self, choices, settings, period).compare(None, by, name, groups)
            effect = _with_doubts(effect, {key: doubt_the_whole(key, settings) for key in checks})
            priced = (self._meanings.for_check(key or None).cost_per_unit is not None for key in checks)
            if settings_for is None and settings.cost_per_unit is None and any(priced):
                effect = replace(effect, warnings=(*effect.warnings, _COSTS_DIFFER))
            effects[name] = effect
        return effects


class _Followed:
    """Choices that are in order, with the log around them read once for all the groups among them."""

    def __init__(
        self, comparer: Comparer, choices: Choices, settings: EffectSettings, period: DateRange = ALWAYS
    ) -> None:
        self._comparer, self._choices, self._settings = comparer, choices, settings
        measurer, counted = comparer.measurer, is_counted(settings.measure)
        windows, self._due, self._days = find_spans(choices, settings, measurer.policy)
        self._asked, ended = _within(choices.at, period), self._due <= comparer.now
        measured = measurer.measure(windows, choices.adopted, ended & self._asked, settings, self._days)
        if counted and not self._days:
            measured = measured._replace(refusal=measured.refusal or EffectRefusal.NO_FOLLOW_UP_DAYS)
        needs_readings = not counted and measured.refusal is not EffectRefusal.NO_GOOD_READINGS
        self._obstacles = find_obstacles(
            choices, measurer.policy, ended, measured.sides if needs_readings else None
        )
        self._measured = measured
        self._every = replace(
            measured.occasions,
            recent=measured.occasions.recent if settings.follow_up_days else None,
            covariates={key: read_covariate(choices.labels[METADATA + key]) for key in settings.adjust_for},
        )

    def compare(
        self, rows: Column | None, by: Grouping | str, group: str | None, groups: int = 1
    ) -> GroupEffect:
        """Compare all the choices, or those of one group among them."""
        comparer, settings, measured = self._comparer, self._settings, self._measured
        some = slice(None) if rows is None else rows
        occasions, left_out, doubts, dose = count_occasions(
            self._every if rows is None else self._every.take(rows),
            {code: mask[some] for code, mask in self._obstacles.items()},
            asked=self._asked[some],
            last=measured.windows.last[some],
            adopted_late=self._choices.adopted_late[some],
            check=self._choices.checks[0][some],
            follow_up_days=settings.follow_up_days,
        )
        refusal, own = (measured.refusal, list(self.doubts())) if rows is None else measured.vet_group(rows)
        if refusal:
            occasions = replace(occasions, before=None, after=numpy.zeros(len(occasions)))
        effect = compare(
            occasions,
            settings,
            by=by,
            group=group,
            groups=groups,
            dose=dose,
            left_out=left_out,
            doubts=[*doubts, *own],
            refusal=refusal,
        )
        due, curve = self._due[some], None
        if comparer.with_curves and rows is None:
            curve = comparer.measurer.draw_curve(measured, _arms(occasions), settings, self._days)
        unanswered = sum(comparer.unanswered.get(each, 0) for each in self._choices.checks[1])
        return replace(
            comparer.measurer.name_the_driver(effect, measured),
            curve=curve,
            follow_up_days=self._days,
            next_follow_up_ends_at=_earliest(due[due > comparer.now]),
            unanswered=unanswered if settings.decide_days is None else 0,
        )

    def doubts(self) -> Iterator[Caveat]:
        yield from self._measured.doubts
        checks = self._choices.checks[1]
        if needs_values(self._settings) and len(checks) > 1:
            message = (
                f"These values come from {len(checks):,} checks. "
                "Unless they share a unit, group by check instead."
            )
            yield Caveat(code="values_of_several_checks", message=message)
        for each in self._comparer.trials:
            if each.check_key in checks:
                message = (
                    f"The trial {show(each.name)} tests the advice on {show(each.check_key)}. "
                    "Its result counts for more than a comparison."
                )
                yield Caveat(code=UNDER_TRIAL, message=message)


def _by_group_and_check(found: Mapping[str, Choices], by: str) -> dict[str | None, dict[str, Choices]]:
    parts = defaultdict[str | None, dict[str, Choices]](dict)
    for check_key, choices in found.items():
        for name, rows in split(_tidied(choices.check if by is Grouping.CHECK else choices.labels[by])):
            parts[name][check_key] = choices.take(rows)
    return parts


def _with_doubts(effect: GroupEffect, by_check: Mapping[str, Sequence[Caveat]]) -> GroupEffect:
    own = {each.code for each in effect.warnings}
    shared = (
        each if len(by_check) == 1 else naming_its_check(each, key)
        for key, doubts in by_check.items()
        for each in doubts
        if each.code not in own
    )
    return replace(effect, warnings=(*shared, *effect.warnings))


def no_comparison(
    by: Grouping | str, group: str | None, settings: EffectSettings, refusal: EffectRefusal | None = None
) -> GroupEffect:
    nobody = Occasions(treated=numpy.zeros(0, dtype=bool), after=numpy.zeros(0))
    return compare(nobody, settings, by=by, group=group, refusal=refusal)


def refuse_unknown_key(
    connection: "Connection", asked_by: str, *, has_advice: bool = True, trial: str | None = None
) -> None:
    """For a `by` that nothing has a value for. Advice needs no source, and an empty ledger has no keys."""
    if asked_by == Grouping.SOURCE and trial is None:
        return
    key = asked_by.removeprefix(METADATA)
    holder = "advice" if trial is None else f"assignment of the trial {show(trial)}"
    problem = f"no {holder} has the metadata key {show(key)}{suggest(key, load_some_keys(connection, trial))}"
    if key == asked_by and trial is None:  # it may as well be a slip for one of the fixed words
        raise InvalidValueError(
            f"by must be 'check', 'source' or a key of the metadata, and {problem}", field="by"
        )
    if has_advice:
        raise NotFoundError(problem)


def has_label(labels: Iterable[str | None]) -> bool:
    return any(as_label(each) is not None for each in labels)


def as_groups(labels: Column, by: str) -> Column:
    """Refuse more groups than anyone would read, as an id gives."""
    tidied = _tidied(labels)
    if (count := len(set(tidied.tolist()))) > _MOST_GROUPS:
        message = (
            f"{show(by.removeprefix(METADATA))} has {count:,} different values, and an answer can have at most "
            f"{_MOST_GROUPS} groups; group by something that many subjects share"
        )
        raise InvalidValueError(message, field="by")
    return tidied


def _tidied(labels: Column) -> Column:
    codes, names = encode(labels)
    return numpy.array([as_label(each) for each in names], dtype=object)[codes]


def _earliest(ticks: Column) -> datetime | None:
    return to_instant(first) if (first := ticks.min(initial=LAST_TICK)) < LAST_TICK else None


def _within(at: Column, period: DateRange) -> Column:
    since = FIRST_TICK if period.since is None else to_ticks(period.since)
    return (at >= since) & (at < (LAST_TICK + 1 if period.until is None else to_ticks(period.until)))


def _arms(occasions: Occasions) -> dict[str, Column]:
    rows = numpy.arange(len(occasions)) if occasions.row is None else occasions.row
    return {Status.ADOPTED.value: rows[occasions.treated], Status.DISMISSED.value: rows[~occasions.treated]}
