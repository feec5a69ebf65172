"""What a comparison, a trial and a study all report: a finding, its size, and what it was worth."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple, TypeVar

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.curve import EffectCurve
from advice_ledger.analysis.effect.plain import Arm, EffectFinding, EffectRefusal
from advice_ledger.analysis.effect.settings import EffectSettings, Measure, grave_among
from advice_ledger.results import Caveat, Result
from advice_ledger.values import INTERNAL, set_fields

_Group = TypeVar("_Group", bound="Conclusion")
_NEARLY_ALL = 0.9


class KnownFrom(StrEnum):
    """Kinds of evidence, the best first."""

    TRIAL = "trial"
    COMPARISON = "comparison"
    DESCRIPTION = "description"
    NOTHING = "nothing"


class Design(NamedTuple):
    """How the arms came about, and how the result will be read. `outcome` names a table's column.

    The interval gets `share` of the error rate, and divides that among a number of `groups`. The difference
    between the arms stands for a `dose` of adoptions, which is below one where the other arm adopted too,
    and shows only in the share of the follow-ups that was `logged`. If many of a trial's advised subjects have
    no decision, those are `undecided`.
    """

    randomised: bool
    one_look: bool = False
    outcome: str | None = None
    groups: int = 1
    share: float = 1.0
    dose: float = 1.0
    logged: float = 1.0
    undecided: int = 0

    @property
    def is_cut_short(self) -> bool:
        return self.logged < _NEARLY_ALL


@dataclass(frozen=True, kw_only=True, slots=True)
class ArmMeans(Arm):
    """`before` and `after` are means over the arm's `occasions`. A subject has several if advice recurs."""

    before: float | None
    after: float | None
    occasions: int = 0


@dataclass(frozen=True, kw_only=True, slots=True)
class Estimate(Result):
    effect: float
    standard_error: float


@dataclass(frozen=True, kw_only=True, slots=True)
class Estimates(Result):
    """`change` is right if people choose by lasting traits, and `adjusted` if by what they have just seen.

    Nobody chooses in a trial, which has only `adjusted`.
    """

    change: Estimate | None
    adjusted: Estimate


@dataclass(frozen=True, kw_only=True, slots=True)
class Savings(Result):
    """Events, bad readings or units that were `avoided`, or gained if higher is better. Below zero is a loss.

    It is the effect times `readings`, which are follow-ups for events and totals. Adoptions that come in runs
    share one effect. `net` takes off the cost of `charged` adoptions: those logged or, if a trial has no decision
    logged, one for each advised subject.
    """

    readings: int
    adoptions: int
    avoided: float
    avoided_interval: tuple[float, float]
    net: float | None
    net_interval: tuple[float, float] | None
    may_be_a_loss: bool
    charged: int = 0


@dataclass(frozen=True, kw_only=True, slots=True)
class Needed(Result):
    """Roughly how many more subjects would show an effect of this size, if there is one."""

    subjects: int
    effect: float


# No slots, since `GroupEffect` has a second base.
@dataclass(frozen=True, kw_only=True)
class Conclusion(Result):
    """`effect` is what the advice adds to the measure, which would be at `base` without it.

    Its `interval` holds however often you look, unless it is for `one_look`. `balance` says how far the arms
    differed beforehand on each term, in standard deviations. `headline` is the word to show. It is the `finding`,
    except where that takes a lower value to be better without anyone having said so. It is `in_doubt` while a
    warning that nobody has accepted could reverse it.
    """

    finding: EffectFinding = EffectFinding.REFUSED
    headline: EffectFinding = EffectFinding.REFUSED
    in_doubt: bool = False
    effect: float | None = None
    interval: tuple[float, float] | None = None
    refusal_codes: tuple[EffectRefusal, ...] = ()
    measure: Measure
    higher_is_better: bool | None
    estimates: Estimates | None = None
    needed: Needed | None = None
    savings: Savings | None = None
    curve: EffectCurve | None = None
    warnings: tuple[Caveat, ...] = ()
    base: float | None = None
    relative_effect: float | None = None
    balance: Mapping[str, float] = field(default_factory=dict, hash=False)
    is_share: bool = False
    one_look: bool = False
    follow_up_days: int | None = None
    unit: str | None = None
    currency: str | None = None
    settings: EffectSettings = field(repr=False, metadata=INTERNAL)
    design: Design = field(repr=False, metadata=INTERNAL)
    # For a refusal that has no fixed words.
    reason: str | None = field(default=None, repr=False, metadata=INTERNAL)
    subjects: int = field(default=0, repr=False, metadata=INTERNAL)
    driving_row: int | None = field(default=None, repr=False, compare=False, metadata=INTERNAL)

    def __post_init__(self) -> None:
        set_fields(self, in_doubt=self.effect is not None and bool(grave_among(self.warnings, self.settings)))

    def describe(self) -> str:
        """Say what was found and what it was worth, or what is missing."""
        return prose.paragraph(
            prose.headline(self), self._say_size(), self._say_next(), prose.say_worth(self)
        )

    def _say_size(self) -> str | None:
        return prose.say_size(self, "the advice", "going without")

    def _say_next(self) -> str | None:
        return prose.say_refusal(self, {}) if self.refusal_codes else prose.say_needed(self)

    def _say_how_known(self) -> str:
        return "A trial." if self.design.randomised else "A comparison."

    def _say_who_is_missing(self) -> str | None:
        return None

    def _known_from(self) -> KnownFrom:
        if self.effect is None:
            return KnownFrom.NOTHING
        return KnownFrom.TRIAL if self.design.randomised else KnownFrom.COMPARISON


def with_doubts_of(whole: Conclusion, group: _Group) -> _Group:
    """What could turn the whole round could do so to each group, which may be too small to show it."""
    shared = grave_among(whole.warnings, whole.settings)
    return replace(group, warnings=tuple(dict.fromkeys((*shared, *group.warnings))))


def is_counted(measure: Measure) -> bool:
    """Whether a follow-up with no row is zero, rather than unknown."""
    return measure in (Measure.EVENTS, Measure.TOTAL)


def refused(
    settings: EffectSettings, design: Design, *codes: EffectRefusal, reason: str | None = None
) -> Conclusion:
    is_rate = settings.measure is Measure.BAD_RATE
    # Only of a value or a total can it be unknown which way is better.
    goes_without_saying = is_rate or settings.measure is Measure.EVENTS
    return Conclusion(
        refusal_codes=codes,
        measure=settings.measure,
        higher_is_better=bool(settings.higher_is_better)
        if goes_without_saying
        else settings.higher_is_better,
        is_share=is_rate,
        one_look=design.one_look,
        follow_up_days=settings.follow_up_days,
        unit=settings.unit,
        currency=settings.currency,
        settings=settings,
        design=design,
        reason=reason,
    )
