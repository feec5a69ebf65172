"""What a comparison and a trial share: from two arms of subjects to a finding, and to what it was worth."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from advice_ledger.analysis.effect.curve import EffectCurve
from advice_ledger.analysis.effect.plain import Arm, EffectFinding, EffectRefusal, read_interval
from advice_ledger.analysis.effect.regression import Fit, anytime_z, fit
from advice_ledger.analysis.effect.settings import EffectSettings, Measure
from advice_ledger.results import Caveat, Result

# Its square, summed over any number of subjects, is still a float.
LARGEST_MEAN = 1e80
# By custom, an effect under a fifth of the subjects' standard deviation is less than small.
_SMALL_EFFECT = 0.2
_TOO_UNIFORM = 1.3


class Subject(NamedTuple):
    """One subject's mean on each side of the instant `at`. `treated` is adopted or, in a trial, advised."""

    treated: bool
    at: datetime
    before: float
    after: float
    readings_before: int
    readings_after: int


@dataclass(frozen=True, kw_only=True, slots=True)
class ArmMeans(Arm):
    """`before` and `after` are means over the arm's subjects, each of which weighs the same."""

    before: float | None
    after: float | None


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
    """Bad readings, or units of value, that were `avoided` in these `readings`. Below zero is a loss."""

    readings: int
    adoptions: int
    avoided: float
    avoided_interval: tuple[float, float]
    net: float | None
    net_interval: tuple[float, float] | None
    may_be_a_loss: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class Needed(Result):
    """Roughly how many more subjects would show an effect of this size, if there is one."""

    subjects: int
    effect: float


# No slots, since `GroupEffect` has a second base.
@dataclass(frozen=True, kw_only=True)
class Conclusion(Result):
    """`effect` is what the advice adds to the measure. Its `interval` holds however often you look."""

    finding: EffectFinding = EffectFinding.REFUSED
    effect: float | None = None
    interval: tuple[float, float] | None = None
    refusal_codes: tuple[EffectRefusal, ...] = ()
    measure: Measure
    higher_is_better: bool
    estimates: Estimates | None = None
    needed: Needed | None = None
    savings: Savings | None = None
    curve: EffectCurve | None = None
    warnings: tuple[Caveat, ...] = ()
    _min_per_arm: int = field(repr=False)
    _alpha: float = field(repr=False)
    _cost_per_unit: float | None = field(repr=False)
    _cost_per_adoption: float | None = field(repr=False)


def refused(settings: EffectSettings, *codes: EffectRefusal) -> Conclusion:
    return Conclusion(
        refusal_codes=codes,
        measure=settings.measure,
        higher_is_better=bool(settings.higher_is_better),
        _min_per_arm=settings.min_per_arm,
        _alpha=settings.alpha,
        _cost_per_unit=settings.cost_per_unit,
        _cost_per_adoption=settings.cost_per_adoption,
    )


def too_small(arms: Mapping[EffectRefusal, Arm], settings: EffectSettings) -> list[EffectRefusal]:
    return [code for code, arm in arms.items() if arm.subjects < settings.min_per_arm]


def is_too_large(subjects: Sequence[Subject]) -> bool:
    return any(abs(each.before) > LARGEST_MEAN or abs(each.after) > LARGEST_MEAN for each in subjects)


def summarise(subjects: Sequence[Subject], *, treated: bool) -> ArmMeans:
    arm = [each for each in subjects if each.treated is treated]
    if not arm:
        return ArmMeans(subjects=0, mean_change=None, before=None, after=None)
    before = math.fsum([each.before for each in arm]) / len(arm)
    after = math.fsum([each.after for each in arm]) / len(arm)
    return ArmMeans(subjects=len(arm), mean_change=after - before, before=before, after=after)


def conclude(
    subjects: Sequence[Subject],
    blocks: Sequence[int],
    settings: EffectSettings,
    *,
    randomised: bool,
    adoptions: int,
) -> Conclusion:
    """Estimate the effect from arms that are large enough, and that both have subjects in every block."""
    treated, _, before, after, _, readings = zip(*subjects, strict=True)
    if (adjusted := fit(after, treated, blocks, before)) is None:
        uniform = len({(each.treated, each.before, each.after) for each in subjects}) == 2
        code = EffectRefusal.NO_VARIATION if uniform else EffectRefusal.BASELINES_DO_NOT_OVERLAP
        return refused(settings, code)
    change = None if randomised else fit([each.after - each.before for each in subjects], treated, blocks)
    fits = [adjusted] if change is None else [change, adjusted]
    if not any(each.standard_error for each in fits):
        return refused(settings, EffectRefusal.NO_VARIATION)
    estimates = Estimates(change=None if change is None else _estimate(change), adjusted=_estimate(adjusted))
    z = anytime_z(len(subjects), settings.alpha)
    low = min(each.effect - z * each.standard_error for each in fits)
    high = max(each.effect + z * each.standard_error for each in fits)
    finding = read_interval(-high, -low) if settings.higher_is_better else read_interval(low, high)
    if finding is not EffectFinding.INCONCLUSIVE and any(_rests_on_luck(each, z) for each in fits):
        return replace(refused(settings, EffectRefusal.SMALLER_ARM_TOO_UNIFORM), estimates=estimates)
    effect = min((each.effect for each in fits), key=abs)
    treated_readings = sum(count for count, each in zip(readings, treated, strict=True) if each)
    return replace(
        refused(settings),
        finding=finding,
        effect=effect,
        interval=(low, high),
        estimates=estimates,
        needed=_count_needed(fits, after, settings.alpha) if finding is EffectFinding.INCONCLUSIVE else None,
        savings=_count_savings(effect, (low, high), treated_readings, adoptions, settings),
    )


def _estimate(found: Fit) -> Estimate:
    return Estimate(effect=found.effect, standard_error=found.standard_error)


def _rests_on_luck(found: Fit, z: float) -> bool:
    """Where bad readings are rare, a small arm often has none by chance, and then seems to have no error."""
    return (
        found.pooled_error > _TOO_UNIFORM * found.standard_error
        and abs(found.effect) <= z * found.pooled_error
    )


def _count_needed(fits: Sequence[Fit], after: Sequence[float], alpha: float) -> Needed | None:
    count, effects = len(after), [each.effect for each in fits]
    agree = min(effects) * max(effects) > 0
    z = anytime_z(count, alpha)
    if not agree and any(abs(each.effect) > z * each.standard_error for each in fits):
        return None  # the models part ways, and more subjects would only make each surer
    mean = math.fsum(after) / count
    spread = math.sqrt(math.fsum((each - mean) ** 2 for each in after) / count)
    size = max(min(map(abs, effects)) if agree else 0, _SMALL_EFFECT * spread)
    if not size:
        return None
    errors = max(each.standard_error / max(size, abs(each.effect) if agree else 0) for each in fits)
    total = float(count)
    for _ in range(3):  # z hardly moves with the count
        total = max(count * (anytime_z(total, alpha) * errors) ** 2, count)
    if total == count:
        return None  # an effect of that size is ruled out already
    more = math.ceil(total - count)
    return Needed(subjects=round(more, 2 - len(str(more))), effect=size)


def _count_savings(
    effect: float, interval: tuple[float, float], readings: int, adoptions: int, settings: EffectSettings
) -> Savings:
    scale = readings if settings.higher_is_better else -readings
    least, most = sorted(scale * end for end in interval)
    net = net_interval = None
    # A trial can run with no decision logged, and what adopting cost is then unknown, not nothing.
    if (cost := settings.cost_per_unit) is not None and (adoptions or not settings.cost_per_adoption):
        spent = adoptions * (settings.cost_per_adoption or 0)
        net, net_interval = scale * effect * cost - spent, (least * cost - spent, most * cost - spent)
    return Savings(
        readings=readings,
        adoptions=adoptions,
        avoided=scale * effect,
        avoided_interval=(least, most),
        net=net,
        net_interval=net_interval,
        may_be_a_loss=(least if net_interval is None else net_interval[0]) < 0,
    )
