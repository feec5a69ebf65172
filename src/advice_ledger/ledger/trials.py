"""Randomised trials: starting one, drawing each subject's arm, and reading the result."""

import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from advice_ledger.analysis.effect.plain import DEFAULT_MIN_PER_ARM
from advice_ledger.analysis.effect.settings import EffectOptions, check_options
from advice_ledger.analysis.effect.trials import (
    Allocation,
    Assignment,
    TrialResult,
    TrialTerms,
    check_follow_up_days,
    check_planned_subjects,
    check_withhold,
    is_open_at,
    is_withheld,
    to_assignment,
)
from advice_ledger.analysis.evidence import DEFAULT_ALPHA
from advice_ledger.analysis.groups import Grouping, check_by
from advice_ledger.errors import ConflictError
from advice_ledger.files.importing.mapping import MappingLike
from advice_ledger.files.paths import PathLike, check_path
from advice_ledger.instants import InstantLike, format_instant, parse_instant
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.import_names import near_names
from advice_ledger.ledger.import_times import FarTimes
from advice_ledger.results import Result, to_plain
from advice_ledger.store.effect.trials import (
    insert_allocations,
    insert_stop,
    insert_trial,
    load_allocations,
    load_trials,
    require_trial,
)
from advice_ledger.store.grades.settings import load_meanings
from advice_ledger.text import plural, show
from advice_ledger.values import canonical_json, check_boolean, check_id, check_metadata

if TYPE_CHECKING:
    from sqlalchemy import Connection


@dataclass(frozen=True, kw_only=True, slots=True)
class AssignmentsImported(Result):
    added: int
    duplicates: int
    warnings: tuple[str, ...]

    def describe(self) -> str:
        """Say how many were recorded."""
        return f"Recorded {plural(self.added, 'assignment')}, and skipped {plural(self.duplicates, 'duplicate')}."


class LedgerTrials(HasContext):
    """A trial's terms and each subject's first assignment are facts, and never change."""

    def start(
        self,
        name: str,
        *,
        check_key: str,
        withhold: float,
        follow_up_days: int,
        planned_subjects: int | None = None,
    ) -> TrialTerms:
        """Start withholding the advice on one check from a random share of subjects. It is safe to repeat.

        With `planned_subjects`, one final and narrower answer comes when that many follow-ups have ended.
        """
        stamp = self._context.stamp()
        wanted = TrialTerms(
            name=check_id(name, "name"),
            check_key=check_id(check_key, "check_key"),
            withhold=check_withhold(withhold),
            follow_up_days=check_follow_up_days(follow_up_days),
            planned_subjects=check_planned_subjects(planned_subjects),
            started_at=stamp.recorded_at,
            stopped_at=None,
            draw_salt=secrets.token_hex(16),
        )

        def work(connection: "Connection") -> TrialTerms:
            insert_trial(connection, wanted, stamp)
            return require_trial(connection, wanted.name)

        found = self._context.database.write(work, create=True)
        if found.stopped_at is not None:
            raise ConflictError(
                f"the trial {show(found.name)} was stopped on {found.stopped_at.date()}, and cannot start again; "
                "use a new name"
            )
        if replace(wanted, started_at=found.started_at, draw_salt=found.draw_salt) != found:
            plan = f", for {plural(found.planned_subjects, 'subject')}" if found.planned_subjects else ""
            raise ConflictError(
                f"the trial {show(found.name)} exists with other terms: the check {show(found.check_key)}, "
                f"withhold {found.withhold:g} and {plural(found.follow_up_days, 'day')} of follow-up{plan}; "
                "terms never change, so use a new name"
            )
        return found

    def assign(
        self,
        name: str,
        subject_id: str,
        *,
        at: InstantLike | None = None,
        withheld: bool | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Assignment:
        """Say whether to withhold the advice from a subject. Ask when it would be shown, as often as you like.

        The subject's follow-up starts at the first call, or `at`. `withheld` records another system's draw.
        `metadata` is what was known of the subject then, for `by` and `adjust_for`.
        """
        name, subject_id = check_id(name, "name"), check_id(subject_id, "subject_id")
        drawn = None if withheld is None else check_boolean(withheld, "withheld")
        known = canonical_json(checked) if (checked := check_metadata(metadata)) else None
        stamp, database = self._context.stamp(), self._context.database
        moment = stamp.recorded_at if at is None else parse_instant(at, "at")

        def look(connection: "Connection") -> tuple[TrialTerms, list[Allocation]]:
            return require_trial(connection, name), load_allocations(connection, name, subject_id)

        terms, stored = database.read(look)
        new = Allocation(
            subject_id, is_withheld(terms, subject_id) if drawn is None else drawn, moment, known
        )

        def record(connection: "Connection") -> list[Allocation]:
            insert_allocations(connection, name, [new], stamp)
            return load_allocations(connection, name, subject_id)

        if not stored and is_open_at(terms, moment):
            stored = database.write(record)
        if drawn is not None:
            _check_agrees(terms, new, stored[0] if stored else None, ConflictError)
        return to_assignment(terms, subject_id, stored[0] if stored else None)

    def import_assignments(
        self,
        name: str,
        path: PathLike,
        *,
        mapping: MappingLike | None = None,
        timezone: str | None = None,
        date_order: str | None = None,
        date_format: str | None = None,
        clock_change: str | None = None,
        encoding: str | None = None,
    ) -> AssignmentsImported:
        """Record another system's draws, all or none, from the columns `subject_id`, `withheld` and `assigned_at`.

        Of a subject's rows, the earliest counts. Other columns become metadata. `mapping` is as for `import_files`.
        """
        from advice_ledger.files.trials import read_allocations

        name, stamp, warnings = check_id(name, "name"), self._context.stamp(), list[str]()
        dates = {"timezone": timezone, "date_order": date_order, "date_format": date_format}
        options = dates | {"clock_change": clock_change, "encoding": encoding}
        given = {key: value for key, value in options.items() if value is not None}
        file = read_allocations(check_path(path), warnings.append, mapping, given)
        latest_first = sorted(file.allocations, key=lambda each: each.assigned_at)[::-1]
        firsts = list({each.subject_id: each for each in latest_first}.values())
        far_times = FarTimes(stamp.recorded_at)
        far_times.note_times(str(path), "assigned_at", [each.assigned_at for each in firsts])

        def work(connection: "Connection") -> tuple[int, dict[str, Allocation], list[str]]:
            terms = require_trial(connection, name)
            new = (each for each in firsts if is_open_at(terms, each.assigned_at))
            added = insert_allocations(connection, name, new, stamp)
            stored = {each.subject_id: each for each in load_allocations(connection, name)}
            for row, each in enumerate(file.allocations):
                _check_agrees(terms, each, stored.get(each.subject_id), partial(file.error, row))
            return (
                added,
                stored,
                list(near_names(connection, "subject_id", {each.subject_id for each in firsts})),
            )

        added, stored, near = self._context.database.write(work)
        return AssignmentsImported(
            added=added,
            duplicates=len(file.allocations) - added,
            warnings=(*warnings, *far_times.warnings(), *near, *_disagreements(firsts, stored)),
        )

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
        by: str | None = None,
        min_per_arm: int = DEFAULT_MIN_PER_ARM,
        alpha: float = DEFAULT_ALPHA,
        **options: Unpack[EffectOptions],
    ) -> TrialResult:
        """Compare the arms as they were drawn, over the subjects whose follow-up has ended.

        With `by`, which is `source` or a key of the assignments' metadata, the result has `groups`.
        """
        from advice_ledger.ledger.comparisons import refuse_unknown_key
        from advice_ledger.ledger.measuring import Measurer
        from advice_ledger.ledger.trial_results import load_result, note_fixed_follow_up

        name, context = check_id(name, "name"), self._context
        label = None if by is None or (checked := check_by(by)) is Grouping.CHECK else str(checked)
        given = check_options(options, min_per_arm=min_per_arm, alpha=alpha)

        def work(connection: "Connection") -> TrialResult:
            terms, measurer = (
                require_trial(connection, name),
                Measurer(connection, context.policy_on(connection)),
            )
            settings = load_meanings(connection, given).for_check(terms.check_key)
            found = load_result(measurer, terms, settings, context.now(), label)
            if by and label and not found.groups and found.advised.assigned + found.withheld.assigned:
                refuse_unknown_key(connection, by, trial=name)
            return note_fixed_follow_up(found, given)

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
            f"{subject} is already in the {stored.arm} arm of {show(terms.name)}, and arms never change. "
            "If the stored arm is wrong, stop this trial and start another"
        )


def _disagreements(given: Sequence[Allocation], stored: Mapping[str, Allocation]) -> Iterator[str]:
    pairs = [(each, stored[each.subject_id]) for each in given]
    redated = [(new, old) for new, old in pairs if new.assigned_at != old.assigned_at]
    relabelled = [(new, old) for new, old in pairs if new.metadata and new.metadata != old.metadata]
    for field, differing in (("assigned_at", redated), ("metadata", relabelled)):
        if differing:
            new, old = min(differing, key=lambda pair: pair[0].subject_id)
            ours, theirs = (show(to_plain(getattr(each, field)) or "none") for each in (old, new))
            yield (
                f"the file's {field} differs from the stored one for {plural(len(differing), 'subject')}, such as "
                f"{show(new.subject_id)} ({theirs}, but {ours} is stored); assignments never change, so if the "
                "file is right, stop this trial, start another and import it there"
            )
