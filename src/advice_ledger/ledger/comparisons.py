"""From groups of decisions to their effects, and from arms of subjects to their curves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from typing import TYPE_CHECKING

from advice_ledger.analysis.effect.comparison import (
    Counted,
    GroupEffect,
    compare,
    doubts_about,
    one_case_a_subject,
)
from advice_ledger.analysis.effect.conclusion import Subject
from advice_ledger.analysis.effect.curve import (
    STEPS_A_SIDE,
    EffectCurve,
    TimeStep,
    choose_step,
    draw_arm,
    sample_of,
)
from advice_ledger.analysis.effect.plain import EffectRefusal
from advice_ledger.analysis.effect.settings import EffectSettings, Measure
from advice_ledger.analysis.grading.rule import window_bounds
from advice_ledger.analysis.grading.settings import GradePolicy
from advice_ledger.analysis.groups import Case, Grouping, Groups
from advice_ledger.records import Status
from advice_ledger.store.effect.readings import Sides, Span, load_sides, load_steps
from advice_ledger.store.effect.trials import load_trials

if TYPE_CHECKING:
    from sqlalchemy import Connection

Arms = Mapping[str, Sequence[Span]]
_SUBJECTS_FOR_A_STEP = 30


def compare_groups(
    connection: "Connection",
    groups: Groups,
    by: Grouping | str,
    policy: GradePolicy,
    settings: EffectSettings,
    *,
    with_curves: bool,
) -> list[GroupEffect]:
    counted = {name: one_case_a_subject(cases) for name, cases in groups.items()}
    sides = None
    if settings.measure is Measure.VALUE:
        spans = [_span(case, policy) for each in counted.values() for case in each.cases]
        sides = iter(load_sides(connection, spans, policy, settings.measure))
    trials, effects = load_trials(connection), []
    for name, each in counted.items():
        subjects = list(_by_rate(each) if sides is None else _by_value(each, sides))
        obstacles = [*each.obstacles.values(), *[EffectRefusal.NO_VALUES] * (len(each.cases) - len(subjects))]
        doubts = doubts_about(groups[name], settings.measure, trials)
        effects.append(compare(subjects, settings, by=by, group=name, obstacles=obstacles, doubts=doubts))
    if not with_curves:
        return effects
    arms = [_arms(each.cases, policy) for each in counted.values()]
    curves = draw_curves(connection, arms, policy, settings.measure)
    return [replace(effect, curve=curve) for effect, curve in zip(effects, curves, strict=True)]


def _by_rate(counted: Counted) -> Iterator[Subject]:
    for case in counted.cases:
        before, after = case.baseline_observations, case.after_observations
        adopted = case.status == Status.ADOPTED
        yield Subject(
            adopted, case.decided_at, case.baseline_bad / before, case.after_bad / after, before, after
        )


def _by_value(counted: Counted, sides: Iterator[Sides]) -> Iterator[Subject]:
    for case in counted.cases:
        before, after, count_before, count_after, *_ = next(sides)
        if before is not None and after is not None:
            yield Subject(
                case.status == Status.ADOPTED, case.decided_at, before, after, count_before, count_after
            )


def _span(case: Case, policy: GradePolicy) -> Span:
    bounds = window_bounds(case.question, policy.for_check(case.check_key))
    return Span(case.subject_id, case.check_key, case.decided_at, *bounds)


def _arms(cases: Sequence[Case], policy: GradePolicy) -> Arms:
    return {
        status.value: [_span(case, policy) for case in cases if case.status == status] for status in Status
    }


def draw_curves(
    connection: "Connection", groups: Sequence[Arms], policy: GradePolicy, measure: Measure
) -> list[EffectCurve | None]:
    """Draw all the groups in two passes: one to choose each group's step, and one to take the means."""
    samples = [{name: sample_of(arm) for name, arm in arms.items()} for arms in groups]
    spans = [[span for arm in arms.values() for span in arm] for arms in samples]
    few = [sample_of(group, _SUBJECTS_FOR_A_STEP) for group in spans]
    sides = iter(load_sides(connection, [span for group in few for span in group], policy, measure))
    steps = [
        _step_for(arms, group, list(islice(sides, len(group))))
        for arms, group in zip(groups, few, strict=True)
    ]
    narrowed = [
        _narrow(span, step) for group, step in zip(spans, steps, strict=True) if step for span in group
    ]
    means = iter(load_steps(connection, narrowed, policy, measure))

    def draw(arms: Arms, sampled: Arms, step: TimeStep) -> EffectCurve:
        points = {
            name: draw_arm((mean for subject in islice(means, len(arm)) for mean in subject), step)
            for name, arm in sampled.items()
        }
        return EffectCurve(unit=step.unit, arms=points, sampled=arms != sampled)

    return [step and draw(arms, each, step) for arms, each, step in zip(groups, samples, steps, strict=True)]


def _step_for(arms: Arms, spans: Sequence[Span], sides: Sequence[Sides]) -> TimeStep | None:
    extents = [
        (count, (each.earliest - span.at).total_seconds(), (each.latest - span.at).total_seconds())
        for span, each in zip(spans, sides, strict=True)
        if (count := each.count_before + each.count_after) and each.earliest and each.latest
    ]
    return choose_step(extents, min(len(arm) for arm in arms.values() if arm)) if extents else None


def _narrow(span: Span, step: TimeStep) -> Span:
    reach = timedelta(seconds=step.seconds * (STEPS_A_SIDE + 0.05))
    first, last = span.at - min(reach, span.at - span.first), span.at + min(reach, span.last - span.at)
    return span._replace(first=first, last=last, step_seconds=step.seconds)
