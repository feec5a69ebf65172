"""A trial's result from its assignments and the log, with the likely cause where readings are missing."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from hashlib import sha256

import numpy

from advice_ledger.analysis.effect.conclusion import is_counted, with_doubts_of
from advice_ledger.analysis.effect.judging import judge_trial
from advice_ledger.analysis.effect.occasions import DAY, Column, read_covariate, to_ticks
from advice_ledger.analysis.effect.settings import EffectSettings, Measure
from advice_ledger.analysis.effect.trials import (
    MANY_UNREAD,
    RESPELT,
    UNDATED,
    TrialArm,
    TrialResult,
    TrialTerms,
)
from advice_ledger.analysis.effect.windows import FIRST_TICK, LAST_TICK, Windows
from advice_ledger.analysis.groups import METADATA
from advice_ledger.analysis.words import fold_word
from advice_ledger.ledger.comparisons import as_groups, has_label
from advice_ledger.ledger.measuring import Measured, Measurer
from advice_ledger.results import Caveat
from advice_ledger.store.effect.choices import load_assigned, load_decided, load_proposed, load_some_keys
from advice_ledger.store.effect.readings import load_checks_of, load_subjects
from advice_ledger.text import listed, plural, show, suggest

CHECK_NOT_SEEN = "check_not_seen"
_MANY, _SOME = 0.2, 0.02
_SUBJECTS_LOOKED_UP = 200


def load_result(
    measurer: Measurer,
    terms: TrialTerms,
    settings: EffectSettings,
    now: datetime,
    by: str | None = None,
    *,
    with_curve: bool = True,
) -> TrialResult:
    """`by` is `source` or `metadata.KEY`. The result has no groups if the trial's subjects lack it."""
    wanted = list(dict.fromkeys([*(METADATA + key for key in settings.adjust_for), *filter(None, [by])]))
    keys = [each.removeprefix(METADATA) for each in wanted]
    subjects, at, advised, own = load_assigned(measurer.connection, terms.name, keys)
    order = _in_order(subjects, at)
    subjects, at, advised = subjects[order], at[order], advised[order]
    labels = {name: own[key][order] for name, key in zip(wanted, keys, strict=True) if has_label(own[key])}
    labels |= _from_advice(measurer, terms, subjects, [name for name in wanted if name not in labels])
    days = terms.follow_up_days
    windows = Windows(
        check=numpy.array([terms.check_key] * len(at), dtype=object),
        subject=subjects,
        at=at,
        first=numpy.full(len(at), FIRST_TICK),
        last=numpy.minimum(at + days * DAY, LAST_TICK),
    )
    ended = windows.last <= to_ticks(now)
    measured = measurer.measure(windows, advised, ended, settings, days, randomised=True)
    adoptions, undecided = _count_adoptions(measurer, terms, windows, advised & ended)
    assigned = replace(
        measured.occasions,
        recent=None,
        adoptions=adoptions,
        undecided=undecided,
        covariates={
            key: read_covariate(labels[METADATA + key])
            for key in settings.adjust_for
            if METADATA + key in labels
        },
    )
    groups = as_groups(labels[by], by) if by is not None and by in labels else None
    result = judge_trial(
        terms,
        assigned,
        int(ended.sum()),
        settings,
        refusal=measured.refusal,
        by=by,
        labels=groups,
        vet_group=measured.vet_group,
    )
    doubts = [*measured.doubts, *_explain_gaps(measurer, terms, measured, ended, settings)]
    if len(at) and (lacking := [key for key in settings.adjust_for if METADATA + key not in labels]):
        near = suggest(lacking[0], load_some_keys(measurer.connection, terms.name)) or "."
        message = (
            f"The assignments have no {listed(map(show, lacking), 'or')} in their metadata{near} The trial does "
            "not allow for that, but is still fair, since the arms were drawn by lot."
        )
        doubts.append(Caveat(code="covariate_not_found", message=message))
    counted = ended & (numpy.arange(len(at)) < (terms.planned_subjects or len(at)))
    arms = {
        arm.value: numpy.flatnonzero(counted & (advised == (arm is TrialArm.ADVISED))) for arm in TrialArm
    }
    whole = measurer.name_the_driver(replace(result, warnings=(*result.warnings, *doubts)), measured)
    return replace(
        whole,
        curve=measurer.draw_curve(measured, arms, settings, days) if with_curve else None,
        groups=tuple(
            with_doubts_of(whole, measurer.name_the_driver(each, measured)) for each in result.groups
        ),
    )


def note_fixed_follow_up(result: TrialResult, given: Mapping[str, object]) -> TrialResult:
    """Say if the options that one call was `given` ask for another follow-up."""
    if given.get("follow_up_days", days := result.trial.follow_up_days) == days:
        return result
    message = f"A trial's follow-up is one of its terms, so it stays {plural(days, 'day')}."
    return replace(result, warnings=(*result.warnings, Caveat(code="follow_up_is_fixed", message=message)))


def is_empty(result: TrialResult) -> bool:
    """Whether it is a stopped trial that will never say anything, such as one with a mistyped check."""
    nobody = not result.advised.assigned + result.withheld.assigned
    unseen = any(each.code == CHECK_NOT_SEEN for each in result.warnings)
    return result.trial.stopped_at is not None and (nobody or unseen)


def _in_order(subjects: Column, at: Column) -> Column:
    """Break ties as if by lot: a planned size may fall among them, and ids often run arm by arm."""
    lots = b"".join(sha256(each.encode()).digest()[:8] for each in subjects)
    return numpy.lexsort((numpy.frombuffer(lots, ">u8"), at))


def _from_advice(
    measurer: Measurer, terms: TrialTerms, subjects: Column, names: list[str]
) -> dict[str, Column]:
    """Use each subject's first recommendation, but only if all have one. Else having one might tell the arm."""
    found = load_proposed(measurer.connection, [terms.check_key], names, 0) if names else {}
    if not found:
        return {}
    advice = found[terms.check_key].in_order()
    first = {subject: row for row, subject in reversed(list(enumerate(advice.subject)))}
    if not all(each in first for each in subjects):
        return {}
    labels = advice.take(numpy.array([first[each] for each in subjects], dtype=int)).labels
    return {name: column for name, column in labels.items() if has_label(column)}


def _count_adoptions(
    measurer: Measurer, terms: TrialTerms, windows: Windows, followed: Column
) -> tuple[Column, Column] | tuple[None, None]:
    """Count each subject's adoptions in its follow-up, and mark those with no decision there, unless all
    who were `followed` lack one."""
    found = load_decided(measurer.connection, [terms.check_key], (), with_ids=False)
    if not found or not len(windows.at):
        return None, None
    decided, places = found[terms.check_key], {subject: row for row, subject in enumerate(windows.subject)}
    rows = numpy.array([places.get(each, -1) for each in decided.subject])
    # From the start of the day, since a decision is often logged with a date alone.
    within = (rows >= 0) & (decided.at // DAY >= windows.at[rows] // DAY) & (decided.at <= windows.last[rows])
    if not followed[rows[within]].any():
        return None, None
    adoptions, decisions = (
        numpy.bincount(rows[each], minlength=len(windows.at)) for each in (within & decided.adopted, within)
    )
    return adoptions, decisions == 0


def _explain_gaps(
    measurer: Measurer, terms: TrialTerms, measured: Measured, ended: Column, settings: EffectSettings
) -> Iterator[Caveat]:
    sides, counted = measured.sides, is_counted(settings.measure)
    if not sides.in_series.any() and not list(load_subjects(measurer.connection, terms.check_key)):
        # Otherwise a mistyped key shows only when the follow-up has ended.
        others = Counter(load_checks_of(measurer.connection, measured.windows.subject[:_SUBJECTS_LOOKED_UP]))
        hint = f", but its subjects have readings of {show(others.most_common()[0][0])}" if others else ""
        then = "" if terms.stopped_at else " If that key is mistyped, stop this trial and start another."
        yield Caveat(
            code=CHECK_NOT_SEEN, message=f"No reading has the check {show(terms.check_key)} yet{hint}.{then}"
        )
        return
    unread, followed = ended & (sides.after.readings == 0), int(ended.sum())
    undated = int(sides.undated[ended].sum())
    if (
        undated
        and (counted or sides.undated[unread].any())
        and undated >= _MANY / 2 * sides.after.readings[ended].sum()
    ):
        message = (
            f"{plural(undated, 'reading')} at the very instant of the assignment, or with only its date, cannot be "
            "placed before or after it, and so do not count. If they came after, give them a later time, or "
            "start a new trial with assignments that are dated just before them."
        )
        yield Caveat(code=UNDATED, message=message)
        unread &= sides.undated == 0
    if followed and not measured.refusal:
        yield from _explain_unread(measurer, terms, measured, unread, followed, settings)


def _explain_unread(
    measurer: Measurer,
    terms: TrialTerms,
    measured: Measured,
    unread: Column,
    followed: int,
    settings: EffectSettings,
) -> Iterator[Caveat]:
    sides, subjects = measured.sides, measured.windows.subject
    unseen, strangers = unread & (sides.in_series == 0), []
    if unseen.sum() >= _SOME * followed:
        strangers = sorted(set(load_subjects(measurer.connection, terms.check_key)) - set(subjects))
    if strangers and (twins := _find_twins(subjects[unseen], strangers, followed)):
        yield twins
        return
    if unread.sum() < _MANY * followed:
        return
    if 2 * unseen.sum() > unread.sum():
        cause = _explain_unseen(measured, strangers, settings)
    elif is_counted(settings.measure):
        cause = None
    elif 2 * (sides.before.readings == sides.in_series)[unread].sum() > unread.sum():
        cause = "Their readings are all from before the assignment. Check its dates, and that the log is up to date."
    else:
        cause = (
            "Their next readings come only after the follow-up. A trial with a longer one would count them."
        )
    if cause:
        message = (
            f"Follow-up ended with no reading for {unread.sum():,} of {plural(followed, 'subject')}. {cause}"
        )
        yield Caveat(code=MANY_UNREAD, message=message)


def _find_twins(unseen: Column, strangers: list[str], followed: int) -> Caveat | None:
    folded = {fold_word(each).lstrip("0"): each for each in strangers}
    twins = [(each, twin) for each in unseen if (twin := folded.get(fold_word(each).lstrip("0")))]
    if len(twins) < _SOME * followed:
        return None
    message = (
        f"The assignments spell ids another way, for {len(twins):,} of {plural(followed, 'subject')}: "
        f"{show(twins[0][0])} has no reading, but {show(twins[0][1])} has. Start a new trial, with the ids as the "
        "readings have them."
    )
    return Caveat(code=RESPELT, message=message)


def _explain_unseen(measured: Measured, strangers: list[str], settings: EffectSettings) -> str | None:
    subjects = measured.windows.subject
    if strangers and not measured.sides.in_series.any():
        return (
            f"None has ever had a reading on this check. Its readings are for ids such as {show(strangers[0])}, "
            f"and the assignments for such as {show(subjects[0])}."
        )
    if is_counted(settings.measure):
        return None
    measure = Measure.TOTAL if settings.measure is Measure.VALUE else Measure.EVENTS
    return (
        "Most have never had one. If the log has a row only when something happens, such as an order, set the "
        f"measure to {measure}, which counts no row as zero."
    )
