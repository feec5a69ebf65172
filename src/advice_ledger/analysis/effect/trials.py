"""A randomised trial: its terms, the draw, and its result in words."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.comparison import UNMEASURED
from advice_ledger.analysis.effect.conclusion import ArmMeans, Conclusion
from advice_ledger.analysis.effect.plain import EffectFinding, EffectRefusal
from advice_ledger.errors import InvalidValueError
from advice_ledger.instants import LATEST
from advice_ledger.results import Result
from advice_ledger.text import plural, show
from advice_ledger.values import INTERNAL, check_integer, check_number

MANY_UNREAD, RESPELT, UNDATED = "many_without_readings", "ids_spelt_another_way", "readings_at_assignment"
_LONGEST_FOLLOW_UP_DAYS = 36_500
_WANTING_SUBJECTS = (
    EffectRefusal.NO_FOLLOW_UP_ENDED,
    EffectRefusal.ADVISED_BELOW_MINIMUM,
    EffectRefusal.WITHHELD_BELOW_MINIMUM,
    EffectRefusal.SMALLER_ARM_TOO_UNIFORM,
)


class TrialArm(StrEnum):
    ADVISED = "advised"
    WITHHELD = "withheld"


class Allocation(NamedTuple):
    """A subject's first assignment, as it is stored. `metadata` is canonical JSON."""

    subject_id: str
    withheld: bool
    assigned_at: datetime
    metadata: str | None = None

    @property
    def arm(self) -> TrialArm:
        return TrialArm.WITHHELD if self.withheld else TrialArm.ADVISED


def check_withhold(value: object) -> float:
    if not 0 < (share := check_number(value, "withhold")) < 1:
        message = f"withhold must be above 0 and below 1, such as 0.1 for a tenth, not {show(value)}"
        raise InvalidValueError(message, field="withhold")
    return share


def check_follow_up_days(value: object) -> int:
    return check_integer(value, "follow_up_days", minimum=1, maximum=_LONGEST_FOLLOW_UP_DAYS)


def check_planned_subjects(value: object) -> int | None:
    return None if value is None else check_integer(value, "planned_subjects", minimum=4, maximum=10**9)


@dataclass(frozen=True, kw_only=True, slots=True)
class TrialTerms(Result):
    """A trial withholds the advice on one check from the share `withhold` of its subjects.

    With `planned_subjects`, it gives one final and narrower answer when that many follow-ups have ended.
    """

    name: str
    check_key: str
    withhold: float
    follow_up_days: int
    started_at: datetime
    stopped_at: datetime | None
    planned_subjects: int | None = None
    draw_salt: str = field(repr=False, metadata=INTERNAL)

    def describe(self) -> str:
        """Say when it started, and on what terms."""
        return describe_terms(self)


def is_withheld(terms: TrialTerms, subject_id: str) -> bool:
    digest = hashlib.sha256(f"{terms.draw_salt}:{subject_id}".encode()).digest()
    return int.from_bytes(digest[:8]) < terms.withhold * 2**64


def is_open_at(terms: TrialTerms, moment: datetime) -> bool:
    return terms.stopped_at is None or moment < terms.stopped_at


def to_assignment(terms: TrialTerms, subject_id: str, stored: Allocation | None) -> "Assignment":
    return Assignment(
        trial=terms.name,
        subject_id=subject_id,
        withheld=stored is not None and stored.withheld and terms.stopped_at is None,
        arm=stored and stored.arm,
        assigned_at=stored and stored.assigned_at,
    )


def end_of_follow_up(terms: TrialTerms, assigned_at: datetime) -> datetime:
    return assigned_at + min(timedelta(days=terms.follow_up_days), LATEST - assigned_at)


def describe_terms(terms: TrialTerms) -> str:
    state = f"Started on {terms.started_at.date()}"
    if terms.stopped_at is not None:
        state += f" and stopped on {terms.stopped_at.date()}"
    plan = (
        f" It is planned for {plural(terms.planned_subjects, 'subject')}." if terms.planned_subjects else ""
    )
    return (
        f"{state}, to withhold the advice on {show(terms.check_key)} from {100 * terms.withhold:g}% of subjects "
        f"and follow each for {plural(terms.follow_up_days, 'day')}.{plan}"
    )


@dataclass(frozen=True, kw_only=True, slots=True)
class Assignment(Result):
    """`withheld` says not to show the advice. `arm` never changes, but a stopped trial withholds nothing.

    A subject that first asks after the trial has stopped has no `arm`.
    """

    trial: str
    subject_id: str
    withheld: bool
    arm: TrialArm | None
    assigned_at: datetime | None

    def describe(self) -> str:
        """Say whether to show the advice."""
        if self.withheld:
            return f"Withhold the advice from {show(self.subject_id)}."
        why = "" if self.arm is TrialArm.ADVISED else ": the trial has stopped"
        return f"Show the advice to {show(self.subject_id)}{why}."


@dataclass(frozen=True, kw_only=True, slots=True)
class TrialArmMeans(ArmMeans):
    """Of those `assigned`, some are `waiting` for their follow-up to end, and some ended it `without_readings`.

    Any that came after a planned size was reached are `beyond_plan`, and the rest are the `subjects`.
    `adopted` counts among all whose follow-up has ended.
    """

    assigned: int
    waiting: int
    without_readings: int
    adopted: int
    beyond_plan: int = 0


@dataclass(frozen=True, kw_only=True)
class TrialResult(Conclusion):
    """The effect of being offered the advice. `adopted_share` of the advised subjects took it.

    Asked `by` something, it has a result for each of its `groups`, and a test of whether they differ.
    """

    trial: TrialTerms
    advised: TrialArmMeans
    withheld: TrialArmMeans
    adopted_share: float | None
    next_follow_up_ends_at: datetime | None
    by: str | None = None
    group: str | None = None
    groups: "tuple[TrialResult, ...]" = ()
    groups_differ: bool | None = None
    difference: str | None = None

    def _say_size(self) -> str | None:
        if (size := prose.say_size(self, "giving the advice", "withholding it")) is None:
            return None
        return (
            f"{size} Of those advised, {self.adopted_share:.0%} adopted it." if self.advised.adopted else size
        )

    def _say_next(self) -> str | None:
        waiting = self.advised.waiting + self.withheld.waiting
        unread, coming = self.advised.without_readings + self.withheld.without_readings, None
        if (due := self.next_follow_up_ends_at) is not None:
            coming = (
                f"Follow-up is under way for {plural(waiting, 'subject')}; the next ends on {due.date()}."
            )
        is_open = self.finding is EffectFinding.INCONCLUSIVE and self.needed is not None
        if self.trial.stopped_at and (
            is_open or any(each in _WANTING_SUBJECTS for each in self.refusal_codes)
        ):
            return prose.paragraph(
                f"The trial was stopped on {self.trial.stopped_at.date()}, and takes no more subjects.",
                coming or "To settle it, start a new one.",
            )
        if self.one_look and any(each in _WANTING_SUBJECTS for each in self.refusal_codes) and not unread:
            return "It has reached its planned size with too few subjects to tell. Start a larger trial."
        if is_open and (planned := self.trial.planned_subjects) and not self.one_look:
            final = f"A narrower, final answer comes when {plural(planned, 'follow-up')} have ended."
            return prose.paragraph(final, coming)
        if not self.refusal_codes:
            needed = prose.say_needed(self)
            return prose.paragraph(needed, coming) if is_open else needed
        if EffectRefusal.NO_FOLLOW_UP_ENDED in self.refusal_codes:
            return f"No follow-up has ended yet. {coming or 'No subject has been assigned.'}"
        reason = prose.say_refusal(self, {"advised": self.advised, "withheld": self.withheld})
        is_explained = any(each.code in (MANY_UNREAD, RESPELT, UNDATED) for each in self.warnings)
        if is_explained and self.refusal_codes[0] in _WANTING_SUBJECTS and unread > self.subjects:
            reason = f"No reading counts for {plural(unread, 'subject')}, and the warning says why."
        elif unread and not is_explained and self.refusal_codes[0] not in UNMEASURED:
            reason += f" Follow-up ended with no reading for {plural(unread, 'subject')}."
        return prose.paragraph(reason, coming)

    def _say_how_known(self) -> str:
        trial = f"The {'stopped ' * bool(self.trial.stopped_at)}trial {show(self.trial.name)}"
        if self.effect is None:
            return f"{trial}, which has no estimate{'' if self.trial.stopped_at else ' yet'}."
        is_final = self.one_look and not self.design.is_cut_short
        return (
            f"{trial}, with {plural(self.advised.subjects, 'subject')} advised and {self.withheld.subjects:,} "
            f"withheld at random.{' This is its final answer, at the planned size.' * is_final}"
        )
