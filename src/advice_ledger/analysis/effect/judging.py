"""What a trial shows, and the checks of its health."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy

from advice_ledger.analysis.effect.conclusion import Design, refused
from advice_ledger.analysis.effect.differences import compare_groups
from advice_ledger.analysis.effect.estimation import UNEVEN, conclude, doubt_the_missing, summarise
from advice_ledger.analysis.effect.occasions import DAY, Column, Occasions, split, to_instant, to_ticks
from advice_ledger.analysis.effect.plain import EffectRefusal
from advice_ledger.analysis.effect.regression import anytime_z
from advice_ledger.analysis.effect.settings import EffectSettings
from advice_ledger.analysis.effect.trials import TrialArmMeans, TrialResult, TrialTerms, end_of_follow_up
from advice_ledger.analysis.groups import fields_of
from advice_ledger.results import Caveat
from advice_ledger.text import plural

# The checks of a trial's health are repeated at every look, as its finding is.
_HEALTH_ALPHA = 0.05
# A planned trial spends this much of its error rate on the looks before its end.
_EARLY_SHARE = 0.2
_MANY_UNDECIDED = 0.1
_NO_DECISION = Caveat(
    code="no_adoption_logged",
    message="No decision is logged for the advised subjects, so the cost of one adoption is counted for each.",
)


def judge_trial(
    terms: TrialTerms,
    assigned: Occasions,
    ended: int,
    settings: EffectSettings,
    *,
    refusal: EffectRefusal | None = None,
    by: str | None = None,
    labels: Column | None = None,
    vet_group: Callable[[Column], tuple[EffectRefusal | None, list[Caveat]]] | None = None,
) -> TrialResult:
    """Compare the arms as they were drawn, whoever adopted, and then in each group that `labels` makes.

    The `assigned` come earliest first, and so the first of them have `ended`. One with no reading has NaN `after`.
    `vet_group` gives the refusal and the doubts for a group's rows.
    """
    design, counted = Design(randomised=True), ended
    if (planned := terms.planned_subjects) is not None:
        design = design._replace(
            one_look=ended >= planned, share=1 - _EARLY_SHARE if ended >= planned else _EARLY_SHARE
        )
        counted = min(ended, planned)
    settings = replace(settings, follow_up_days=terms.follow_up_days)
    places = numpy.arange(len(assigned))
    whole = _judge(terms, assigned, places < ended, places < counted, settings, design, refusal)
    if labels is None:
        return whole
    parts = dict(split(labels))
    design = design._replace(groups=len(parts))
    groups = {}
    for name, rows in parts.items():
        its_refusal, doubts = vet_group(rows) if vet_group else (refusal, [])
        found = _judge(
            terms, assigned.take(rows), rows < ended, rows < counted, settings, design, its_refusal
        )
        groups[name] = replace(found, warnings=(*found.warnings, *doubts))
    differ, difference = compare_groups(groups)
    named = tuple(
        replace(
            each, by=by, group=name, warnings=tuple(own for own in each.warnings if own not in whole.warnings)
        )
        for name, each in groups.items()
    )
    return replace(whole, by=by, groups=named, groups_differ=differ, difference=difference)


def _judge(
    terms: TrialTerms,
    assigned: Occasions,
    ended: Column,
    counted: Column,
    settings: EffectSettings,
    design: Design,
    refusal: EffectRefusal | None,
) -> TrialResult:
    occasions = assigned.take(counted & ~numpy.isnan(assigned.after))
    if refusal is None and not ended.any():
        refusal = EffectRefusal.NO_FOLLOW_UP_ENDED
    design = design._replace(dose=_measure_dose(occasions), undecided=_count_undecided(occasions, settings))
    found = refused(settings, design, refusal) if refusal else conclude(occasions, settings, design)

    def count_arm(treated: bool) -> TrialArmMeans:
        arm, means = assigned.treated == treated, summarise(occasions, treated=treated, measured=not refusal)
        adoptions = assigned.adoptions
        return TrialArmMeans(
            **fields_of(means),
            assigned=int(arm.sum()),
            waiting=int((arm & ~ended).sum()),
            without_readings=int((arm & counted).sum()) - means.subjects,
            beyond_plan=int((arm & ended & ~counted).sum()),
            adopted=0 if adoptions is None else int(numpy.count_nonzero(adoptions[arm & ended])),
        )

    advised, withheld = count_arm(True), count_arm(False)
    at = numpy.zeros(len(assigned), dtype=int) if assigned.at is None else assigned.at
    health = list(_doubts(terms, advised, withheld))
    is_mostly_unread = 2 * len(occasions) < counted.sum()
    if found.effect is not None and any(each.code == UNEVEN for each in health):
        if is_mostly_unread:
            found = refused(settings, design, EffectRefusal.MOST_WITHOUT_READINGS)
        else:
            ours, theirs = (
                arm.subjects / (arm.subjects + arm.without_readings) for arm in (advised, withheld)
            )
            health += doubt_the_missing(found, occasions, (ours, theirs))
    doubts = [*found.warnings, *health]
    if terms.stopped_at and any(
        at[counted & ~assigned.treated] + terms.follow_up_days * DAY > to_ticks(terms.stopped_at)
    ):
        message = (
            "The trial stopped before every follow-up had ended. Some withheld subjects could then be advised, "
            "which shrinks the effect."
        )
        doubts.append(Caveat(code="stopped_during_follow_up", message=message))
    if found.savings is not None and assigned.adoptions is None and settings.cost_per_adoption:
        doubts.append(_NO_DECISION)
    if found.savings is not None and design.undecided:
        message = (
            f"No decision is logged for {design.undecided:,} of the {advised.subjects:,} advised subjects, so they "
            "count as costing nothing. Import their decisions or, if they ignored the advice, set decide_days."
        )
        doubts.append(Caveat(code="decisions_missing", message=message))
    followed, waiting = advised.assigned - advised.waiting, at[~ended]
    return TrialResult(
        **fields_of(replace(found, warnings=tuple(doubts))),
        trial=terms,
        advised=advised,
        withheld=withheld,
        adopted_share=advised.adopted / followed if followed else None,
        next_follow_up_ends_at=end_of_follow_up(terms, to_instant(waiting[0])) if len(waiting) else None,
    )


def _measure_dose(occasions: Occasions) -> float:
    """Return the share of the advised arm's adoptions that the withheld arm does not match."""
    if (adoptions := occasions.adoptions) is None or not adoptions[~occasions.treated].any():
        return 1.0
    advised, withheld = adoptions[occasions.treated], adoptions[~occasions.treated]
    return max(1 - float(withheld.mean() / advised.mean()), 0.0) if advised.any() else 1.0


def _count_undecided(occasions: Occasions, settings: EffectSettings) -> int:
    """`decide_days` says that silence is a dismissal."""
    if occasions.undecided is None or not settings.cost_per_adoption or settings.decide_days is not None:
        return 0
    undecided = occasions.undecided[occasions.treated]
    return int(undecided.sum()) if undecided.sum() >= _MANY_UNDECIDED * len(undecided) else 0


def _doubts(terms: TrialTerms, advised: TrialArmMeans, withheld: TrialArmMeans) -> Iterator[Caveat]:
    total = advised.assigned + withheld.assigned
    if total and _is_beyond_chance(_surprise(withheld.assigned, total, terms.withhold), total):
        message = (
            f"The advice was withheld from {withheld.assigned:,} of {plural(total, 'subject')}, which does not fit "
            f"the planned {100 * terms.withhold:g}%. Some assignments may be missing, or not drawn at random."
        )
        yield Caveat(code="arm_sizes_do_not_fit", message=message)
    lost = [(arm.without_readings, arm.without_readings + arm.subjects) for arm in (advised, withheld)]
    missing, ended = map(sum, zip(*lost, strict=True))
    if 0 < missing < ended and _is_beyond_chance(
        sum(_surprise(*each, missing / ended) for each in lost), ended
    ):
        shares = [f"{count:,} of {among:,}" for count, among in lost]
        message = (
            f"Follow-up ended with no reading for {shares[0]} advised subjects, but {shares[1]} withheld. "
            "Those that remain may not be alike, so the result can mislead."
        )
        yield Caveat(code=UNEVEN, message=message)
    if withheld.adopted:
        message = (
            f"{plural(withheld.adopted, 'withheld subject')} adopted it anyway, which shrinks the effect."
        )
        yield Caveat(code="withheld_subjects_adopted", message=message)


def _surprise(count: int, total: int, share: float) -> float:
    """Return the log of the likelihood ratio of `count` in `total`, against that share."""
    sides = ((count, share), (total - count, 1 - share))
    return sum(found * (math.log(found / total) - math.log(wanted)) for found, wanted in sides if found)


def _is_beyond_chance(surprise: float, subjects: int) -> bool:
    return 2 * surprise > anytime_z(subjects, _HEALTH_ALPHA) ** 2
