"""A randomised trial: its terms, the draw, and what it shows."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.conclusion import (
    ArmMeans,
    Conclusion,
    Subject,
    conclude,
    is_too_large,
    refused,
    summarise,
    too_small,
)
from advice_ledger.analysis.effect.plain import EffectRefusal
from advice_ledger.analysis.effect.regression import anytime_z
from advice_ledger.analysis.effect.settings import EffectSettings
from advice_ledger.analysis.groups import fields_of
from advice_ledger.errors import InvalidValueError
from advice_ledger.instants import LATEST
from advice_ledger.results import Caveat, Result
from advice_ledger.text import plural, show
from advice_ledger.values import check_integer, check_number

# The checks of a trial's health are repeated at every look, as its finding is.
_HEALTH_ALPHA = 0.05
_LONGEST_FOLLOW_UP_DAYS = 36_500
_NO_ADOPTION = Caveat(
    code="no_adoption_logged",
    message=(
        "No advised subject has an adoption logged in its follow-up, so the cost of adopting cannot be counted. "
        "Log their decisions."
    ),
)


class TrialArm(StrEnum):
    ADVISED = "advised"
    WITHHELD = "withheld"


class Allocation(NamedTuple):
    """A subject's first assignment, as it is stored."""

    subject_id: str
    withheld: bool
    assigned_at: datetime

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


@dataclass(frozen=True, kw_only=True, slots=True)
class TrialTerms(Result):
    """A trial withholds the advice on one check from the share `withhold` of its subjects."""

    name: str
    check_key: str
    withhold: float
    follow_up_days: int
    started_at: datetime
    stopped_at: datetime | None
    _draw_salt: str = field(repr=False)

    def _draw(self, subject_id: str) -> bool:
        """Say whether the subject is withheld."""
        digest = hashlib.sha256(f"{self._draw_salt}:{subject_id}".encode()).digest()
        return int.from_bytes(digest[:8]) < self.withhold * 2**64

    def _is_open_at(self, moment: datetime) -> bool:
        return self.stopped_at is None or moment < self.stopped_at

    def _tell(self, subject_id: str, stored: Allocation | None) -> "Assignment":
        return Assignment(
            trial=self.name,
            subject_id=subject_id,
            withheld=stored is not None and stored.withheld and self.stopped_at is None,
            arm=stored and stored.arm,
            assigned_at=stored and stored.assigned_at,
        )

    def _end_of_follow_up(self, assigned_at: datetime) -> datetime:
        return assigned_at + min(timedelta(days=self.follow_up_days), LATEST - assigned_at)


def describe_terms(terms: TrialTerms) -> str:
    state = f"Started on {terms.started_at.date()}"
    if terms.stopped_at is not None:
        state += f" and stopped on {terms.stopped_at.date()}"
    return (
        f"{state}, to withhold the advice on {show(terms.check_key)} from {100 * terms.withhold:g}% of subjects "
        f"and follow each for {plural(terms.follow_up_days, 'day')}."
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


class Participant(NamedTuple):
    """An assigned subject. A mean is `None` without readings, and `adopted` is within its follow-up."""

    advised: bool
    at: datetime
    ended: bool
    adopted: bool = False
    before: float | None = None
    after: float | None = None
    readings_after: int = 0


@dataclass(frozen=True, kw_only=True, slots=True)
class TrialArmMeans(ArmMeans):
    """Of those `assigned`, some are `waiting` for their follow-up to end, and some ended it `without_readings`.

    The rest are the `subjects`. `adopted` counts among all whose follow-up has ended.
    """

    assigned: int
    waiting: int
    without_readings: int
    adopted: int


@dataclass(frozen=True, kw_only=True)
class TrialResult(Conclusion):
    """The effect of being offered the advice. `adopted_share` of the advised subjects took it."""

    trial: TrialTerms
    advised: TrialArmMeans
    withheld: TrialArmMeans
    adopted_share: float | None
    next_follow_up_ends_at: datetime | None

    def describe(self) -> str:
        """Say what was found and what it was worth, or what is missing."""
        said = prose.headline(self.finding), self._say_size(), self._say_next(), prose.say_worth(self)
        return prose.paragraph(*said)

    def _say_size(self) -> str | None:
        if (size := prose.say_size(self, "giving the advice", "withholding it")) is None:
            return None
        return (
            f"{size} Of those advised, {self.adopted_share:.0%} adopted it." if self.advised.adopted else size
        )

    def _say_next(self) -> str | None:
        waiting = self.advised.waiting + self.withheld.waiting
        coming = None
        if (due := self.next_follow_up_ends_at) is not None:
            coming = (
                f"Follow-up is under way for {plural(waiting, 'subject')}; the next ends on {due.date()}."
            )
        if not self.refusal_codes:
            needed = prose.say_needed(self)
            return needed and prose.paragraph(needed, coming)
        if EffectRefusal.NO_FOLLOW_UP_ENDED in self.refusal_codes:
            return f"No follow-up has ended yet. {coming or 'No subject has been assigned.'}"
        reason = prose.say_refusal(self, {"advised": self.advised, "withheld": self.withheld})
        unread = self.advised.without_readings + self.withheld.without_readings
        if unread and EffectRefusal.NO_VALUES not in self.refusal_codes:
            reason += f" Follow-up ended with no reading for {plural(unread, 'subject')}."
        return prose.paragraph(reason, coming)


def judge_trial(
    terms: TrialTerms,
    participants: Sequence[Participant],
    settings: EffectSettings,
    *,
    lacks_values: bool = False,
) -> TrialResult:
    """Compare the arms as they were drawn, whoever adopted. `lacks_values` explains a want of readings."""
    subjects = _as_subjects(participants)
    advised, withheld = (_count_arm(participants, subjects, arm) for arm in (True, False))
    arms = {EffectRefusal.ADVISED_BELOW_MINIMUM: advised, EffectRefusal.WITHHELD_BELOW_MINIMUM: withheld}
    if not any(each.ended for each in participants):
        found = refused(settings, EffectRefusal.NO_FOLLOW_UP_ENDED)
    elif lacks_values:
        found = refused(settings, EffectRefusal.NO_VALUES)
    elif is_too_large(subjects):
        found = refused(settings, EffectRefusal.VALUES_TOO_LARGE)
    elif codes := too_small(arms, settings):
        found = refused(settings, *codes)
    else:
        adoptions = sum(each.adopted for each in participants if each.advised and each.after is not None)
        found = conclude(subjects, [0] * len(subjects), settings, randomised=True, adoptions=adoptions)
    followed = advised.assigned - advised.waiting
    first_waiting = min((each.at for each in participants if not each.ended), default=None)
    doubts = list(_doubts(terms, participants, advised, withheld))
    if found.savings is not None and not found.savings.adoptions:
        doubts.append(_NO_ADOPTION)
    return TrialResult(
        **fields_of(replace(found, warnings=tuple(doubts))),
        trial=terms,
        advised=advised,
        withheld=withheld,
        adopted_share=advised.adopted / followed if followed else None,
        next_follow_up_ends_at=first_waiting and terms._end_of_follow_up(first_waiting),
    )


def _as_subjects(participants: Sequence[Participant]) -> list[Subject]:
    known = [each.before for each in participants if each.after is not None and each.before is not None]
    usual = math.fsum(known) / len(known) if known else 0.0
    return [
        Subject(advised, at, usual if before is None else before, after, 0, readings)
        for advised, at, _, _, before, after, readings in participants
        if after is not None
    ]


def _count_arm(
    participants: Sequence[Participant], subjects: Sequence[Subject], advised: bool
) -> TrialArmMeans:
    arm, means = (
        [each for each in participants if each.advised is advised],
        summarise(subjects, treated=advised),
    )
    ended = sum(each.ended for each in arm)
    if all(each.before is None for each in arm):
        means = replace(means, before=None, mean_change=None)
    return TrialArmMeans(
        **fields_of(means),
        assigned=len(arm),
        waiting=len(arm) - ended,
        without_readings=ended - means.subjects,
        adopted=sum(each.adopted for each in arm),
    )


def _doubts(
    terms: TrialTerms, participants: Sequence[Participant], advised: TrialArmMeans, withheld: TrialArmMeans
) -> Iterator[Caveat]:
    total = len(participants)
    if total and _is_beyond_chance(_surprise(withheld.assigned, total, terms.withhold), total):
        message = (
            f"The advice was withheld from {withheld.assigned:,} of {plural(total, 'subject')}, which does not fit "
            f"the planned {100 * terms.withhold:g}%. Some assignments may be missing, or not drawn at random."
        )
        yield Caveat(code="arm_sizes_do_not_fit", message=message)
    lost = [(arm.without_readings, arm.assigned - arm.waiting) for arm in (advised, withheld)]
    missing, ended = map(sum, zip(*lost, strict=True))
    if 0 < missing < ended and _is_beyond_chance(
        sum(_surprise(*each, missing / ended) for each in lost), ended
    ):
        shares = [f"{count:,} of {among:,}" for count, among in lost]
        message = (
            f"Follow-up ended with no reading for {shares[0]} advised subjects, but {shares[1]} withheld. "
            "Those that remain may not be alike, so the result can mislead."
        )
        yield Caveat(code="follow_up_differs", message=message)
    if withheld.adopted:
        message = (
            f"{plural(withheld.adopted, 'withheld subject')} adopted it anyway, which shrinks the effect."
        )
        yield Caveat(code="withheld_subjects_adopted", message=message)
    if (stopped_at := terms.stopped_at) and any(
        each.ended and not each.advised and terms._end_of_follow_up(each.at) > stopped_at
        for each in participants
    ):
        message = (
            "The trial stopped before every follow-up had ended. Some withheld subjects could then be advised, "
            "which shrinks the effect."
        )
        yield Caveat(code="stopped_during_follow_up", message=message)


def _surprise(count: int, total: int, share: float) -> float:
    """Return the log of the likelihood ratio of `count` in `total`, against that share."""
    sides = ((count, share), (total - count, 1 - share))
    return sum(found * (math.log(found / total) - math.log(wanted)) for found, wanted in sides if found)


def _is_beyond_chance(surprise: float, subjects: int) -> bool:
    return 2 * surprise > anytime_z(subjects, _HEALTH_ALPHA) ** 2
