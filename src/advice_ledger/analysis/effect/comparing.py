"""The effect from the log alone: adopters against those who dismissed the advice at about the same time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy

from advice_ledger.analysis.effect.comparison import (
    OBSTACLES,
    DecisionDates,
    Description,
    GroupEffect,
    Obstacle,
)
from advice_ledger.analysis.effect.conclusion import Conclusion, Design, refused
from advice_ledger.analysis.effect.covariates import filled
from advice_ledger.analysis.effect.estimation import conclude, is_too_large, summarise, too_small
from advice_ledger.analysis.effect.occasions import (
    DAY,
    Column,
    Occasions,
    first_of_each,
    to_instant,
)
from advice_ledger.analysis.effect.plain import Effect, EffectRefusal, compare_changes
from advice_ledger.analysis.effect.settings import EffectSettings
from advice_ledger.analysis.groups import Grouping, fields_of
from advice_ledger.records import Status
from advice_ledger.results import Caveat
from advice_ledger.text import plural

_OCCASIONS_A_BLOCK = 20
_MOST_BLOCKS = 10
_CHOSEN = Design(randomised=False)


def compare(
    occasions: Occasions,
    settings: EffectSettings,
    *,
    by: Grouping | str = Grouping.CHECK,
    group: str | None = None,
    groups: int = 1,
    dose: float = 1.0,
    left_out: Mapping[Obstacle, int] | None = None,
    doubts: Iterable[Caveat] = (),
    refusal: EffectRefusal | None = None,
) -> GroupEffect:
    """Compare adopters with dismissers, in one of a number of `groups`. The occasions come earliest first."""
    design, missing = _CHOSEN._replace(groups=groups, dose=dose), Counter(left_out)
    at = numpy.zeros(len(occasions), dtype=int) if occasions.at is None else occasions.at
    if refusal is None and not len(occasions) and missing[EffectRefusal.NO_VALUES]:
        refusal = EffectRefusal.NO_VALUES
    found, kept = (
        (refused(settings, design, refusal), occasions)
        if refusal
        else _in_blocks(occasions, at, settings, design)
    )
    if found.refusal_codes:
        kept = occasions  # a description is of everyone
    missing[EffectRefusal.NO_COMPARISON_AT_THE_TIME] = len(occasions) - len(kept)
    dates = [at[occasions.treated == arm] for arm in (True, False)]
    is_described = found.refusal_codes and not refusal and not is_too_large(occasions)
    pooled = [
        _pool(occasions, arm)
        for arm, its in zip((True, False), dates, strict=True)
        if is_described and len(its)
    ]
    return GroupEffect(
        **fields_of(replace(found, warnings=(*found.warnings, *_out_of_step(*dates), *doubts))),
        adopted=summarise(kept, treated=True, measured=not refusal),
        dismissed=summarise(kept, treated=False, measured=not refusal),
        by=by,
        group=group,
        plain=_compare_plainly(occasions, settings),
        description=pooled[0] if pooled else None,
        decision_dates={Status.ADOPTED: _summarise(dates[0]), Status.DISMISSED: _summarise(dates[1])},
        left_out={code: missing[code] for code in OBSTACLES if missing[code]},
        others=pooled[1] if pooled[1:] else None,
        _min_per_arm=settings.min_per_arm,
        _alpha=settings.alpha,
    )


def _in_blocks(
    occasions: Occasions, at: Column, settings: EffectSettings, design: Design
) -> tuple[Conclusion, Occasions]:
    """Conclude from the occasions whose block of dates has both arms, and return those too."""
    if too_small(occasions, settings, design):
        return conclude(occasions, settings, design), occasions
    wanted = max(1, min(len(at) // _OCCASIONS_A_BLOCK, _MOST_BLOCKS))
    blocks = numpy.searchsorted(at, at) * wanted // len(at)
    treated = numpy.bincount(blocks, occasions.treated)
    whole = ((treated > 0) & (treated < numpy.bincount(blocks)))[blocks]
    kept = occasions.take(whole)
    if codes := too_small(kept, settings, design):
        adopted, dismissed = (kept.subjects_in(treated=arm) for arm in (True, False))
        reason = (
            f"Only {plural(adopted, 'subject')} adopted it and {dismissed:,} dismissed it at about the same "
            f"time, and it needs {settings.min_per_arm:,} of each."
        )
        return refused(settings, design, *codes, EffectRefusal.NO_COMPARISON_AT_THE_TIME, reason=reason), kept
    return conclude(kept, settings, design, blocks[whole]), kept


def _compare_plainly(occasions: Occasions, settings: EffectSettings) -> Effect:
    """It takes each subject once."""
    treated = occasions.treated
    changes = occasions.after - (0 if occasions.before is None else filled(occasions.before))
    if occasions.subject is not None and occasions.subjects < len(occasions):
        first = first_of_each(occasions.subject)
        treated, changes = treated[first], changes[first]
    return compare_changes(
        changes[treated].tolist(), changes[~treated].tolist(), settings.min_per_arm, settings.alpha
    )


def _pool(occasions: Occasions, treated: bool) -> Description:
    arm = occasions.take(occasions.treated == treated)
    before = numpy.zeros(len(arm)) if arm.before is None else filled(arm.before)
    return Description(
        status=Status.ADOPTED if treated else Status.DISMISSED,
        subjects=arm.subjects,
        before=float(numpy.average(before, weights=arm.readings_before)),
        after=float(numpy.average(arm.after, weights=arm.readings)),
    )


def _summarise(dates: Column) -> DecisionDates | None:
    if not len(dates):
        return None
    return DecisionDates(
        first=to_instant(dates[0]), median=to_instant(_median(dates)), last=to_instant(dates[-1])
    )


def _out_of_step(adopted: Column, dismissed: Column) -> Iterator[Caveat]:
    """Warn when each arm's median date lies outside the middle half of the other's."""
    if not len(adopted) or not len(dismissed):
        return
    gap = _median(adopted) - _median(dismissed)
    if abs(gap) > DAY and not (_is_typical(adopted, of=dismissed) or _is_typical(dismissed, of=adopted)):
        message = (
            f"The median adoption came {plural(abs(gap) // DAY, 'day')} {'after' if gap > 0 else 'before'} the "
            "median dismissal. The arms cover different periods, so a season or a trend can pass for an effect."
        )
        yield Caveat(code="decision_dates_differ", message=message)


def _is_typical(dates: Column, *, of: Column) -> bool:
    quarter = len(of) // 4
    return bool(of[quarter] <= _median(dates) <= of[-1 - quarter])


def _median(dates: Column) -> int:
    return int(dates[(len(dates) - 1) // 2])
