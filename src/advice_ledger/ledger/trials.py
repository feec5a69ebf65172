"""Randomised trials: starting one, drawing each subject's arm, and reading the result."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Unpack

from advice_ledger.analysis.effect.plain import DEFAULT_MIN_PER_ARM
from advice_ledger.analysis.effect.settings import EffectOptions, EffectSettings, check_options
from advice_ledger.analysis.effect.trials import (
    Allocation,
    Assignment,
    Participant,
    TrialArm,
    TrialResult,
    TrialTerms,
    check_follow_up_days,
    check_withhold,
    judge_trial,
)
from advice_ledger.analysis.evidence import DEFAULT_ALPHA
from advice_ledger.analysis.grading.settings import GradePolicy
from advice_ledger.errors import ConflictError
from advice_ledger.files.paths import PathLike, check_path
from advice_ledger.instants import EARLIEST, InstantLike, format_instant, parse_instant
from advice_ledger.ledger.comparisons import draw_curves
from advice_ledger.ledger.context import HasContext
from advice_ledger.results import Caveat, Result
from advice_ledger.store.effect.readings import Sides, Span, load_sides
from advice_ledger.store.effect.trials import (
    has_series,
    insert_allocations,
    insert_stop,
    insert_trial,
    load_adoptions,
    load_allocations,
    load_trials,
    require_trial,
)
from advice_ledger.store.grades.settings import load_meanings
from advice_ledger.text import plural, show
from advice_ledger.values import check_boolean, check_id

if TYPE_CHECKING:
    from sqlalchemy import Connection


@dataclass(frozen=True, kw_only=True, slots=True)
class AssignmentsImported(Result):
    added: int
    duplicates: int
    warnings: tuple[str, ...]


class LedgerTrials(HasContext):
    """A trial's terms and each subject's first assignment are facts, and never change."""

    def start(self, name: str, *, check_key: str, withhold: float, follow_up_days: int) -> TrialTerms:
        """Start withholding the advice on one check from a random share of subjects. It is safe to repeat."""
        stamp = self._context.stamp()
        wanted = TrialTerms(
            name=check_id(name, "name"),
            check_key=check_id(check_key, "check_key"),
            withhold=check_withhold(withhold),
            follow_up_days=check_follow_up_days(follow_up_days),
            started_at=stamp.recorded_at,
            stopped_at=None,
            _draw_salt=secrets.token_hex(16),
        )

        def work(connection: "Connection") -> TrialTerms:
            insert_trial(connection, wanted, stamp)
            return require_trial(connection, wanted.name)

        found = self._context.database.write(work, create=True)
        if (
            replace(
                wanted, started_at=found.started_at, stopped_at=found.stopped_at, _draw_salt=found._draw_salt
            )
            != found
        ):
            raise ConflictError(
                f"the trial {show(found.name)} exists with other terms: the check {show(found.check_key)}, "
                f"withhold {found.withhold:g} and {plural(found.follow_up_days, 'day')} of follow-up; "
                "terms never change, so use a new name"
            )
        return found

    def assign(
        self, name: str, subject_id: str, *, at: InstantLike | None = None, withheld: bool | None = None
    ) -> Assignment:
        """Say whether to withhold the advice from a subject. Ask when it would be shown, as often as you like.

        The subject's follow-up starts at the first call, or `at`. `withheld` records another system's draw.
        """
        name, subject_id = check_id(name, "name"), check_id(subject_id, "subject_id")
        drawn = None if withheld is None else check_boolean(withheld, "withheld")
        stamp, database = self._context.stamp(), self._context.database
        moment = stamp.recorded_at if at is None else parse_instant(at, "at")

        def look(connection: "Connection") -> tuple[TrialTerms, list[Allocation]]:
            return require_trial(connection, name), load_allocations(connection, name, subject_id)

        terms, stored = database.read(look)
        new = Allocation(subject_id, terms._draw(subject_id) if drawn is None else drawn, moment)

        def record(connection: "Connection") -> list[Allocation]:
            insert_allocations(connection, name, [new], stamp)
            return load_allocations(connection, name, subject_id)

        if not stored and terms._is_open_at(moment):
            stored = database.write(record)
        if drawn is not None:
            _check_agrees(terms, new, stored[0] if stored else None, ConflictError)
        return terms._tell(subject_id, stored[0] if stored else None)

    def import_assignments(
        self,
        name: str,
        path: PathLike,
        *,
        timezone: str | None = None,
        date_order: str | None = None,
        date_format: str | None = None,
        clock_change: str | None = None,
        encoding: str | None = None,
    ) -> AssignmentsImported:
        """Record another system's draws, all or none, from the columns `subject_id`, `withheld` and `assigned_at`.

        Of a subject's rows, the earliest counts.
        """
        from advice_ledger.files.trials import read_allocations

        name, stamp, warnings = check_id(name, "name"), self._context.stamp(), list[str]()
        dates = {"timezone": timezone, "date_order": date_order, "date_format": date_format}
        options = dates | {"clock_change": clock_change, "encoding": encoding}
        rows = read_allocations(check_path(path), warnings.append, options)

        def work(connection: "Connection") -> int:
            terms = require_trial(connection, name)
            earliest_first = sorted((each for each, _ in rows), key=lambda each: each.assigned_at)
            new = (each for each in earliest_first if terms._is_open_at(each.assigned_at))
            added = insert_allocations(connection, name, new, stamp)
            stored = {each.subject_id: each for each in load_allocations(connection, name)}
            for each, error in rows:
                _check_agrees(terms, each, stored.get(each.subject_id), error)
            return added

        added = self._context.database.write(work)
        return AssignmentsImported(added=added, duplicates=len(rows) - added, warnings=tuple(warnings))

    def stop(self, name: str) -> TrialTerms:
        """Withhold nothing more, and take no new subject. Follow-ups that are under way still count."""
        name, stamp = check_id(name, "name"), self._context.stamp()

        def work(connection: "Connection") -> TrialTerms:
            insert_stop(connection, require_trial(connection, name).name, stamp)
            return require_trial(connection, name)

        return self._context.database.write(work)

    def result(
        self,
        name: str,
        *,
        min_per_arm: int = DEFAULT_MIN_PER_ARM,
        alpha: float = DEFAULT_ALPHA,
        **options: Unpack[EffectOptions],
    ) -> TrialResult:
        """Compare the arms as they were drawn, over the subjects whose follow-up has ended."""
        name, context = check_id(name, "name"), self._context
        given = check_options(options, min_per_arm=min_per_arm, alpha=alpha)

        def work(connection: "Connection") -> TrialResult:
            terms = require_trial(connection, name)
            settings = load_meanings(connection, given).for_check(terms.check_key)
            return load_result(connection, terms, context.policy_on(connection), settings, context.now())

        return context.database.read(work, consistent=True)

    def list(self) -> Sequence[TrialTerms]:
        """Return every trial, running or stopped, by name."""
        return self._context.database.read(load_trials)


def _check_agrees(
    terms: TrialTerms, given: Allocation, stored: Allocation | None, error: Callable[[str], Exception]
) -> None:
    subject = f"the subject {show(given.subject_id)}"
    if stored is None:
        stopped_at = format_instant(terms.stopped_at or terms.started_at)
        raise error(f"{subject} was assigned after the trial {show(terms.name)} stopped, at {stopped_at}")
    if stored.withheld != given.withheld:
        raise error(
            f"{subject} is already in the {stored.arm} arm of {show(terms.name)}, and arms never change"
        )


def load_result(
    connection: "Connection", terms: TrialTerms, policy: GradePolicy, settings: EffectSettings, now: datetime
) -> TrialResult:
    allocations = sorted(load_allocations(connection, terms.name), key=lambda each: each.assigned_at)
    spans = {
        each.subject_id: Span(each.subject_id, terms.check_key, each.assigned_at, EARLIEST, end)
        for each in allocations
        if (end := terms._end_of_follow_up(each.assigned_at)) <= now
    }
    measured = load_sides(connection, list(spans.values()), policy, settings.measure)
    sides = defaultdict(Sides, zip(spans, measured, strict=True))
    adopters = {
        subject_id
        for subject_id, decided_at in load_adoptions(connection, terms)
        # From the start of the day, since a decision is often logged with a date alone.
        if (span := spans.get(subject_id)) and span.at.date() <= decided_at.date() and decided_at <= span.last
    }
    participants = [
        Participant(not withheld, at, id in spans, id in adopters, *sides[id][:2], sides[id].count_after)
        for id, withheld, at in allocations
    ]
    lacks_values = any(each.readings_after for each in measured) and not any(
        each.count_after for each in measured
    )
    arms = {
        arm.value: [
            spans[each.subject_id] for each in allocations if each.arm is arm and each.subject_id in spans
        ]
        for arm in TrialArm
    }
    [curve] = draw_curves(connection, [arms], policy, settings.measure)
    result = replace(judge_trial(terms, participants, settings, lacks_values=lacks_values), curve=curve)
    if result.effect is None and not has_series(connection, terms.check_key):
        # Otherwise a mistyped key shows only when the follow-up has ended.
        message = (
            f"No reading has the check {show(terms.check_key)} yet. "
            "If that key is mistyped, stop this trial and start another."
        )
        return replace(result, warnings=(*result.warnings, Caveat(code="check_not_seen", message=message)))
    return result
