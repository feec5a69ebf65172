"""From occasions to a conclusion. The comparison, a trial and a study of one table all end here."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.conclusion import (
    ArmMeans,
    Conclusion,
    Design,
    Estimate,
    Estimates,
    Needed,
    Savings,
    is_counted,
    refused,
)
from advice_ledger.analysis.effect.covariates import Gap, as_terms, filled, find_fault, measure_gap, varies
from advice_ledger.analysis.effect.occasions import Column, Occasions
from advice_ledger.analysis.effect.plain import EffectFinding, EffectRefusal, read_interval
from advice_ledger.analysis.effect.regression import Fit, anytime_z, fit, one_look_z
from advice_ledger.analysis.effect.settings import EffectSettings, Measure
from advice_ledger.results import Caveat
from advice_ledger.text import show

# Its square, summed over any number of subjects, is still a float.
LARGEST_MEAN = 1e80
DRIVEN, UNEVEN = "driven_by_one_outcome", "follow_up_differs"
# An effect is small if it is under a fifth of a standard deviation, as is the custom, and a tenth of the base.
_SMALL_BESIDE_SPREAD, _SMALL_BESIDE_BASE = 0.2, 0.1
_TOO_UNIFORM = 1.3
_WIDEST_GAP = 0.5
_ROUNDING = 1e-12
_FOUR_IN_FIVE = 0.8416  # standard errors
_EARLIER = "the earlier outcome"
_UNDIRECTED = {EffectFinding.HELPS: EffectFinding.LOWERS, EffectFinding.HARMS: EffectFinding.RAISES}


def conclude(
    occasions: Occasions, settings: EffectSettings, design: Design, blocks: Column | None = None
) -> Conclusion:
    """Estimate the effect, or refuse to. Both arms must have occasions in each of the `blocks`."""
    if occasions.logged is not None and occasions.treated.any():
        design = design._replace(logged=round(float(occasions.logged[occasions.treated].mean()), 2))
    found = replace(refused(settings, design), subjects=occasions.subjects)
    if design.outcome is not None:
        found = replace(found, is_share=bool(((occasions.after == 0) | (occasions.after == 1)).all()))
    if is_too_large(occasions):
        return replace(found, refusal_codes=(EffectRefusal.VALUES_TOO_LARGE,))
    if codes := too_small(occasions, settings, design):
        return replace(found, refusal_codes=codes)
    if is_counted(found.measure) and not occasions.after.any():
        reason = (
            "The log has nothing in any follow-up. Check its dates and its ids, and that it is up to date."
        )
        return replace(found, refusal_codes=(EffectRefusal.NO_VARIATION,), reason=reason)
    if fault := find_fault(occasions):
        return replace(found, refusal_codes=fault[:1], reason=fault[1])
    terms = as_terms(occasions.covariates)
    before = None if occasions.before is None else filled(occasions.before)
    found = _check_balance(found, occasions, before, terms)
    if found.refusal_codes:
        return found
    if (fits := _fit_models(occasions, before, list(terms.values()), blocks, design)) is None:
        uniform = not any(varies(occasions.after[occasions.treated == arm]) for arm in (True, False))
        code = EffectRefusal.NO_VARIATION if uniform else EffectRefusal.BASELINES_DO_NOT_OVERLAP
        return replace(found, refusal_codes=(code,))
    if not any(each.standard_error for each in fits):
        return replace(found, refusal_codes=(EffectRefusal.NO_VARIATION,))
    return _read_fits(found, occasions, fits)


def too_small(occasions: Occasions, settings: EffectSettings, design: Design) -> tuple[EffectRefusal, ...]:
    codes = (
        {True: EffectRefusal.ADVISED_BELOW_MINIMUM, False: EffectRefusal.WITHHELD_BELOW_MINIMUM}
        if design.randomised
        else {True: EffectRefusal.ADOPTED_BELOW_MINIMUM, False: EffectRefusal.DISMISSED_BELOW_MINIMUM}
    )
    return tuple(
        code for arm, code in codes.items() if occasions.subjects_in(treated=arm) < settings.min_per_arm
    )


def is_too_large(occasions: Occasions) -> bool:
    columns = (occasions.after, occasions.before, occasions.recent)
    return any(each is not None and (abs(each) > LARGEST_MEAN).any() for each in columns)


def summarise(occasions: Occasions, *, treated: bool, measured: bool = True) -> ArmMeans:
    arm = occasions.treated == treated
    subjects, count = occasions.subjects_in(treated=treated), int(arm.sum())
    if not (count and measured):
        return ArmMeans(subjects=subjects, occasions=count, mean_change=None, before=None, after=None)
    before, after = None, float(occasions.after[arm].mean())
    if occasions.before is not None and not numpy.isnan(occasions.before[arm]).all():
        before = float(filled(occasions.before)[arm].mean())
    return ArmMeans(
        subjects=subjects,
        occasions=count,
        mean_change=None if before is None else after - before,
        before=before,
        after=after,
    )


def doubt_the_missing(found: Conclusion, occasions: Occasions, kept: tuple[float, float]) -> list[Caveat]:
    """Say if the effect could go, had the fuller arm lost its highest or lowest outcomes (Lee's bounds).

    `kept` is the share that has an outcome, in the treated arm and in the other.
    """
    if found.interval is None:
        return []
    fuller = numpy.sort(occasions.after[occasions.treated == (kept[0] > kept[1])])
    count = max(round(len(fuller) * min(kept) / max(kept)), 1)
    shifts = [float(each.mean() - fuller.mean()) for each in (fuller[:count], fuller[-count:])]
    down, up = sorted(each if kept[0] > kept[1] else -each for each in shifts)
    if found.interval[0] + down > 0 or found.interval[1] + up < 0:
        return []
    message = "One arm lacks so many more outcomes that this alone could make or hide an effect. Find them."
    return [Caveat(code="gaps_could_explain_it", message=message)]


def _check_balance(
    found: Conclusion, occasions: Occasions, before: Column | None, terms: Mapping[str, Column]
) -> Conclusion:
    """Where people chose for themselves, a finding needs evidence that the arms are alike."""
    gaps = {name: measure_gap(term, occasions.treated) for name, term in terms.items()}
    widest = max(gaps, key=lambda name: abs(gaps[name].deviations), default="")
    found = replace(found, balance={name: gap.deviations for name, gap in gaps.items()})
    if found.design.randomised:
        earlier = {} if before is None else {_EARLIER: measure_gap(before, occasions.treated)}
        return _warned(found, *_doubt_the_draw(gaps | earlier, occasions))
    apart = None
    if widest and abs(gaps[widest].deviations) > _WIDEST_GAP:
        apart = f"The arms differ by {abs(gaps[widest].deviations):.2f} standard deviations on {show(widest)}"
    if apart:
        found = _warned(
            found, Caveat(code="arms_differ", message=f"{apart}, so the result leans on the model.")
        )
    if is_lopsided := _is_known_of_one_arm(occasions):
        before = None
    if before is not None and varies(before):
        return found
    if before is not None and found.measure is Measure.BAD_RATE:
        if 0 < before[0] < 1:
            return found
        state = "good" if bool(before[0]) == found.higher_is_better else "bad"
        message = (
            f"Every earlier reading was {state}, so they cannot show whether the arms were at the same risk."
        )
        return _warned(found, Caveat(code="baselines_do_not_vary", message=message))
    if any(varies(each.astype(float)) for each in terms.values()) and not apart:
        return found
    reason = (
        f"{apart}, and no earlier outcome shows how they would have fared. "
        "Give an earlier outcome, compare with subjects that are more alike, or run a trial."
        if apart
        else "Nothing shows that the arms were alike beforehand: no earlier outcome varies, and nothing is "
        "allowed for. Give earlier outcomes, name what was known beforehand in adjust_for, or run a trial."
    )
    if is_lopsided:
        reason = (
            "Most of one arm has no earlier outcome, so it cannot show that the arms were alike. "
            "Fill it in, or run a trial."
        )
    return replace(found, refusal_codes=(EffectRefusal.ARMS_NOT_ALIKE,), warnings=(), reason=reason)


def _is_known_of_one_arm(occasions: Occasions) -> bool:
    """The gaps are filled with the others' mean, which would then make any two arms seem alike."""
    if occasions.before is None:
        return False
    known = ~numpy.isnan(occasions.before)
    fewer, more = sorted(known[occasions.treated == arm].mean() for arm in (True, False))
    return bool(2 * fewer < more)


def _doubt_the_draw(gaps: Mapping[str, Gap], occasions: Occasions) -> list[Caveat]:
    name = max(gaps, key=lambda each: abs(gaps[each].errors), default=None)
    # Each subject counts once, however many rows it has.
    discount = math.sqrt(occasions.subjects / len(occasions))
    if name is None or abs(gaps[name].errors) * discount <= anytime_z(occasions.subjects, 0.05 / len(gaps)):
        return []
    message = (
        f"The arms differed beforehand by more than chance: by {abs(gaps[name].deviations):.2f} standard "
        f"deviations on {name if name == _EARLIER else show(name)}. Either the draw was not random, or "
        "something from after it is dated before it, so the result can mislead."
    )
    return [Caveat(code="arms_differ_beforehand", message=message)]


def _warned(found: Conclusion, *caveats: Caveat) -> Conclusion:
    return replace(found, warnings=(*found.warnings, *caveats))


def _fit_models(
    occasions: Occasions, before: Column | None, terms: list[Column], blocks: Column | None, design: Design
) -> list[Fit] | None:
    """Return `change`, where it applies, and then `adjusted`."""
    after, treated = occasions.after.astype(float, copy=False), occasions.treated
    blocks = numpy.zeros(len(occasions), dtype=numpy.intp) if blocks is None else blocks
    clusters = occasions.subject if occasions.subjects < len(occasions) else None
    earlier = []
    if before is not None:
        earlier.append(before)
        if (recent := occasions.recent) is not None:
            earlier.append(numpy.where(numpy.isnan(recent), before, recent))
    if (adjusted := fit(after, treated, blocks, [*earlier, *terms], clusters)) is None:
        return None
    if before is None or design.randomised:
        return [adjusted]
    change = fit(after - before, treated, blocks, terms, clusters)
    return None if change is None else [change, adjusted]


def _read_fits(found: Conclusion, occasions: Occasions, fits: Sequence[Fit]) -> Conclusion:
    design = found.design
    alpha = found.settings.alpha * design.share / design.groups
    treated, others = (occasions.subjects_in(treated=arm) for arm in (True, False))

    def z_at(subjects: float) -> float:
        return one_look_z(treated, others, alpha) if design.one_look else anytime_z(subjects, alpha)

    *change, adjusted = (Estimate(effect=each.effect, standard_error=each.standard_error) for each in fits)
    found = replace(found, estimates=Estimates(change=change[0] if change else None, adjusted=adjusted))
    z, bound = z_at(occasions.subjects), 1.0 if found.is_share else math.inf
    ends = [each.effect + side * z * each.standard_error for each in fits for side in (-1, 1)]
    nearest_zero = min((each.effect for each in fits), key=abs)
    low, effect, high = numpy.clip([min(ends), nearest_zero, max(ends)], -bound, bound).tolist()
    if abs(effect) < _ROUNDING * (high - low):
        effect = 0.0
    finding = read_interval(-high, -low) if found.higher_is_better else read_interval(low, high)
    if finding is not EffectFinding.INCONCLUSIVE and any(_rests_on_luck(each, z) for each in fits):
        return replace(found, refusal_codes=(EffectRefusal.SMALLER_ARM_TOO_UNIFORM,))
    headline = finding if found.higher_is_better is not None else _UNDIRECTED.get(finding, finding)
    # Programs rely on a ledger's value that fell being `helps`, as it has been since the first release.
    is_assumed = (
        headline is EffectFinding.LOWERS and found.measure is Measure.VALUE and design.outcome is None
    )
    base = _find_base(occasions, effect, design)
    # A share of a base that can be zero or less, such as a change in weight, would mean nothing.
    has_scale = base > 0 and occasions.after.min() >= 0 and effect >= -base * (1 + 1e-9)
    found = replace(
        found,
        finding=finding if is_assumed else headline,
        headline=headline,
        effect=effect,
        interval=(low, high),
        base=base,
        relative_effect=effect / base if has_scale else None,
        savings=_count_savings(found, occasions, effect, (low, high)),
    )
    driver = next((each.driver for each in fits if each.driver is not None), None)
    if driver is not None and not found.is_share and found.measure is not Measure.EVENTS:
        return _name_the_driver(found, occasions, driver)
    if finding is EffectFinding.INCONCLUSIVE:
        return replace(found, needed=_count_needed(found, fits, float(occasions.after.std()), z_at))
    return found


def _find_base(occasions: Occasions, effect: float, design: Design) -> float:
    if design.randomised:
        return float(occasions.after[~occasions.treated].mean())
    return float(occasions.after[occasions.treated].mean()) - effect


def _name_the_driver(found: Conclusion, occasions: Occasions, driver: int) -> Conclusion:
    usual = float(numpy.median(occasions.after))
    own = (float(each[driver]) for each in (occasions.after, occasions.before) if each is not None)
    message = (
        f"One outcome drives this result: {prose.amount(max(own, key=lambda each: abs(each - usual)), 6)}, "
        f"where the median is {prose.amount(usual)}. If it is a mistake, correct it."
    )
    row = driver if occasions.row is None else int(occasions.row[driver])
    return replace(_warned(found, Caveat(code=DRIVEN, message=message)), driving_row=row)


def _rests_on_luck(found: Fit, z: float) -> bool:
    """Where bad readings are rare, a small arm often has none by chance, and then seems to have no error."""
    return (
        found.pooled_error > _TOO_UNIFORM * found.standard_error
        and abs(found.effect) <= z * found.pooled_error
    )


def _count_needed(
    found: Conclusion, fits: Sequence[Fit], spread: float, z_at: Callable[[float], float]
) -> Needed | None:
    count, effects = found.subjects, [each.effect for each in fits]
    agree = min(effects) * max(effects) > 0
    if not agree and any(abs(each.effect) > z_at(count) * each.standard_error for each in fits):
        return None  # the models part ways, and more subjects would only make each surer
    small = _SMALL_BESIDE_SPREAD * spread
    if found.base and found.relative_effect is not None:
        small = min(small, _SMALL_BESIDE_BASE * found.base)
    if not (size := max(min(map(abs, effects)) if agree else 0, small)):
        return None
    errors = max(each.standard_error / max(size, abs(each.effect) if agree else 0) for each in fits)
    total = float(count)
    for _ in range(3):  # z hardly moves with the count
        total = max(count * (z_at(total) * errors) ** 2, count)
    if total == count:
        return None  # an effect of that size is ruled out already
    if found.one_look:  # or the new study would be as likely to miss the effect as to show it
        total *= (1 + _FOUR_IN_FIVE / z_at(total)) ** 2
    more = math.ceil(total - count)
    return Needed(subjects=round(more, 2 - len(str(more))), effect=size)


def _count_savings(
    found: Conclusion, occasions: Occasions, effect: float, interval: tuple[float, float]
) -> Savings:
    def among_treated(column: Column | None) -> int:
        return int((occasions.treated if column is None else column[occasions.treated]).sum())

    readings, charged = among_treated(occasions.readings), among_treated(occasions.adoptions)
    scale = (readings if found.higher_is_better else -readings) / max(found.design.dose, 1)
    least, most = sorted(scale * end for end in interval)
    net = net_interval = None
    if (cost := found.settings.cost_per_unit) is not None:
        spent = charged * (found.settings.cost_per_adoption or 0)
        net, net_interval = scale * effect * cost - spent, (least * cost - spent, most * cost - spent)
    return Savings(
        readings=readings,
        adoptions=0 if found.design.randomised and occasions.adoptions is None else charged,
        charged=charged,
        avoided=scale * effect,
        avoided_interval=(least, most),
        net=net,
        net_interval=net_interval,
        may_be_a_loss=(least if net_interval is None else net_interval[0]) < 0,
    )
