"""The result of comparing those who adopted advice with those who dismissed it, and its words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.conclusion import ArmMeans, Conclusion, KnownFrom
from advice_ledger.analysis.effect.plain import Effect, EffectRefusal
from advice_ledger.analysis.grading.rule import Refusal
from advice_ledger.analysis.groups import Grouping
from advice_ledger.records import Status
from advice_ledger.results import Result
from advice_ledger.text import listed, plural
from advice_ledger.values import INTERNAL

Obstacle = Refusal | EffectRefusal

# Not the floor on bad baseline readings, nor the one on exposure: they would select subjects by outcome.
OBSTACLES: Mapping[Obstacle, str] = {
    Refusal.NO_CHECK_KEY: "whose advice has no check key",
    Refusal.BASIS: "whose advice was model-proposed",
    EffectRefusal.NO_PROPOSED_AT: "whose advice has no proposed_at to count decide_days from",
    EffectRefusal.FOLLOW_UP_UNDER_WAY: "whose follow-up has not ended",
    Refusal.BASELINE: "with too few readings before the decision",
    Refusal.RESULT: "with too few readings after the decision",
    EffectRefusal.NO_VALUES: "with no value on one side of the decision",
    EffectRefusal.NO_COMPARISON_AT_THE_TIME: "from a time when nobody chose the other way",
}
UNDER_TRIAL = "under_trial"
_A_DESCRIPTION = "a description, since streaks and seasons change this too."
# These are about the whole log, so no count of subjects would mend them.
UNMEASURED = frozenset(
    {
        EffectRefusal.NO_VALUES,
        EffectRefusal.NO_GOOD_READINGS,
        EffectRefusal.NO_FOLLOW_UP_DAYS,
        EffectRefusal.CHECKS_DIFFER,
        EffectRefusal.LOG_LACKS_AN_ARM,
    }
)


@dataclass(frozen=True, kw_only=True, slots=True)
class DecisionDates(Result):
    first: datetime
    median: datetime
    last: datetime


@dataclass(frozen=True, kw_only=True, slots=True)
class Description(Result):
    """The pooled readings of the adopters or, if there are none, the dismissers. It does not show cause."""

    status: Status
    subjects: int
    before: float
    after: float


@dataclass(frozen=True, kw_only=True)
class GroupEffect(Conclusion, Effect):
    """The effect for one check, source or value of a metadata key.

    `left_out` counts subjects by what kept them out, or decisions if every one is an occasion. `plain` is the
    difference in differences over all dates, which holds for one look only. A refusal comes with a `description`.
    """

    adopted: ArmMeans
    dismissed: ArmMeans
    by: Grouping | str
    group: str | None
    plain: Effect
    description: Description | None
    decision_dates: Mapping[Status, DecisionDates | None]
    left_out: Mapping[Obstacle, int]
    next_follow_up_ends_at: datetime | None = None
    others: Description | None = field(default=None, repr=False, metadata=INTERNAL)
    unanswered: int = field(default=0, repr=False, metadata=INTERNAL)

    def describe(self) -> str:
        """Say what was found and what it was worth, or what is missing."""
        if self.description is None:
            return super().describe()
        caution = f"That is only {_A_DESCRIPTION}"
        return prose.paragraph(prose.headline(self), self._say_size(), caution, self._say_next())

    def _say_size(self) -> str | None:
        if (pooled := self.description) is None:
            return prose.say_size(self, "adopting", "dismissing")
        others = None
        if self.others is not None:
            others = f"For the {self.others.subjects:,} that dismissed it, it {self._was(self.others)}."
        return prose.paragraph(
            f"For the {plural(pooled.subjects, 'subject')} that {pooled.status} the advice, "
            f"{prose.measured(self)} {self._was(pooled)}.",
            others,
        )

    def _was(self, arm: Description) -> str:
        means = self.adopted if arm.status is Status.ADOPTED else self.dismissed
        after = prose.level(arm.after, self)
        return (
            f"was {after}"
            if means.before is None
            else f"was {prose.level(arm.before, self)} before and {after} after"
        )

    def _say_next(self) -> str | None:
        if not self.refusal_codes:
            return prose.say_needed(self)
        adopted, dismissed = self.adopted.subjects, self.dismissed.subjects
        reason = prose.say_refusal(
            self, {"that adopted the advice": self.adopted, "that dismissed it": self.dismissed}
        )
        if self.refusal_codes[0] in UNMEASURED:
            return reason
        ignored = None
        if self.unanswered and EffectRefusal.DISMISSED_BELOW_MINIMUM in self.refusal_codes:
            ignored = (
                f"Nobody answered {plural(self.unanswered, 'recommendation')}. If people ignore advice rather "
                "than dismiss it, set decide_days."
            )
        if not adopted + dismissed:
            nobody = f"No subject counts yet. {describe_left_out(self)}" if self.left_out else None
            return prose.paragraph(nobody or "It has no decision to compare.", ignored)
        if adopted and not dismissed:
            mandatory = "If it is mandatory, only a trial can tell."
            return f"There is no dismissal to compare with. {reason} {ignored or mandatory}"
        return prose.paragraph(reason, ignored)

    def _say_how_known(self) -> str:
        if self.effect is None:
            return "No evidence yet." if self.description is None else f"Only {_A_DESCRIPTION}"
        adopted, dismissed = self.adopted, self.dismissed
        if adopted.occasions + dismissed.occasions > self.subjects:
            arms = (
                f"{plural(adopted.occasions, 'adoption')} with {plural(dismissed.occasions, 'dismissal')}, "
                f"among {plural(self.subjects, 'subject')}"
            )
        else:
            arms = (
                f"{plural(adopted.subjects, 'subject')} that adopted it with "
                f"{dismissed.subjects:,} that dismissed it"
            )
        allowing = self.settings.adjust_for
        return f"A comparison of {arms}{f', allowing for {listed(allowing)}' if allowing else ''}."

    def _say_who_is_missing(self) -> str | None:
        """An answer that leaves out a fifth of the subjects may not speak for the rest."""
        counted = self.adopted.occasions + self.dismissed.occasions
        return describe_left_out(self) if 0 < counted <= 4 * sum(self.left_out.values()) else None

    def _known_from(self) -> KnownFrom:
        return super()._known_from() if self.description is None else KnownFrom.DESCRIPTION


def describe_left_out(effect: GroupEffect) -> str:
    noun = "subject" if effect.settings.follow_up_days is None else "decision"
    reasons = [f"{plural(count, noun)} {OBSTACLES[code]}" for code, count in effect.left_out.items()]
    return f"Left out: {listed(reasons or ['nobody'])}."
