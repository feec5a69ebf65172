"""From counted calls to what `Ledger.accuracy` returns, and to the warnings of the analyses that do not weight."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from operator import attrgetter

from advice_ledger.analysis.accuracy.calls import (
    CONFIDENCES,
    CallCell,
    count,
    count_correct,
    find_difference,
    gather,
    shares_differ,
    split_by_label,
)
from advice_ledger.analysis.accuracy.classes import (
    ClassAccuracy,
    CommonestAnswer,
    ConfusionCell,
    report_classes,
)
from advice_ledger.analysis.accuracy.strata import NEGLIGIBLE, Weighing, weigh
from advice_ledger.analysis.breakdown import Breakdown, Figure, Period, Slice, Trend, trend_of
from advice_ledger.analysis.calibration.pairs import Label, Labelling
from advice_ledger.analysis.filters import PairFilters
from advice_ledger.analysis.labels import LabelCell, check_pairs
from advice_ledger.options import check_fields
from advice_ledger.results import Caveat, Result
from advice_ledger.text import plural

LABELLED_ONLY = "labelled_calls_only"
_FEW, _MANY = 0.1, 0.2
_HARMLESS = 0.005
_DRAW_A_SAMPLE = "Draw a random sample of about 100 calls, and review it."


@dataclass(frozen=True, kw_only=True, slots=True)
class AccuracySettings(Labelling):
    """The options of `accuracy`, apart from those that filter and split the calls."""

    def __post_init__(self) -> None:
        check_fields(self)


class AccuracyKeywords(PairFilters, total=False):
    """Those that the signature of `Ledger.accuracy` does not name."""


class Reach(StrEnum):
    """Which calls a figure describes, and on what grounds."""

    ALL_LABELLED = "all_labelled"
    RANDOM = "random"
    ASSUMED = "assumed"
    PARTIAL = "partial"
    NONE = "none"


@dataclass(frozen=True, kw_only=True, slots=True)
class GroupAccuracy(Result):
    """One group's estimate with its 95% interval, or everyone's when `group` is `None`.

    Of the `calls`, `labelled` have a label and `correct` match it. The estimate describes `covered` of them.
    """

    group: str | None
    period: str | None
    accuracy: float | None
    interval: tuple[float, float] | None
    calls: int
    labelled: int
    correct: int
    covered: int
    reach: Reach
    warnings: tuple[Caveat, ...]

    def describe(self) -> str:
        from advice_ledger.analysis.accuracy.prose import describe_group

        return describe_group(self, "a label")


@dataclass(frozen=True, kw_only=True, slots=True)
class Accuracy(Result):
    """`ungrouped` has the calls that the `groups` leave out for lack of a name: one entry, or one for each period.

    `classes`, `confusion` and `commonest` are about all of the calls together.
    """

    overall: GroupAccuracy
    groups: tuple[GroupAccuracy, ...]
    label: Label
    group_by: str | None
    every: Period | None
    trend: Trend | None
    ungrouped: tuple[GroupAccuracy, ...] = ()
    classes: tuple[ClassAccuracy, ...] = ()
    confusion: tuple[ConfusionCell, ...] = ()
    commonest: CommonestAnswer | None = None

    def describe(self) -> str:
        from advice_ledger.analysis.accuracy.prose import describe_accuracy

        return describe_accuracy(self)

    @property
    def warnings(self) -> tuple[Caveat, ...]:
        return self.overall.warnings


def report_accuracy(
    cells: Sequence[CallCell],
    words: Collection[LabelCell],
    label: Label,
    breakdown: Breakdown,
    warnings: tuple[Caveat, ...] = (),
) -> Accuracy:
    """With no breakdown, the groups are the sources, or the pairs' groups if there is only one source."""
    name_of = attrgetter("name")
    if not any(breakdown):
        breakdown = Breakdown("source" if len({cell.source for cell in cells}) > 1 else "group")
        name_of = attrgetter(breakdown.group_by or "")
    whole = weigh(cells)
    named = gather(cells, lambda cell: (name_of(cell), cell.period))
    slices = {breakdown.slice_of(*key): own for key, own in named.items()}
    by_source = gather(words if breakdown == Breakdown("source") else (), attrgetter("source"))
    groups = tuple(
        summarise(
            slices[place], weigh(slices[place], whole), place, check_pairs(by_source.get(place.group, ()))
        )
        for place in sorted(filter(None, slices))
    )
    unnamed = {period: own for (name, period), own in named.items() if name is None}
    ungrouped = tuple(
        replace(summarise(unnamed[period], weigh(unnamed[period], whole), None), period=period)
        for period in (sorted(filter(None, unnamed)) if breakdown.every else unnamed)
        if groups and breakdown.group_by
    )
    missing = breakdown.warn_of_missing(
        unnamed=sum(map(count, unnamed.values())),
        undated=count(cell for cell in cells if cell.period is None),
        total=count(cells),
    )
    figures = (
        Figure(
            Slice(each.group or "", each.period),
            each.labelled,
            each.accuracy,
            each.interval,
            None,
            bool(each.warnings),
        )
        for each in groups
        if each.accuracy is not None and each.interval
    )
    return Accuracy(
        overall=summarise(cells, whole, None, warnings + check_pairs(words) + missing),
        groups=groups,
        label=label,
        group_by=breakdown.group_by,
        every=breakdown.every,
        trend=trend_of("accuracy", breakdown, figures),
        ungrouped=ungrouped,
        **report_classes(cells, whole)._asdict(),
    )


def summarise(
    cells: Sequence[CallCell], found: Weighing, place: Slice | None, warnings: tuple[Caveat, ...] = ()
) -> GroupAccuracy:
    calls, labelled = count(cells), count(split_by_label(cells)[0])
    estimate, reach = found.estimate(), _reach(found, calls)
    return GroupAccuracy(
        group=place.group if place else None,
        period=place.period if place else None,
        accuracy=None if estimate is None else round(estimate[0], 12),
        interval=None if estimate is None else (round(estimate[1][0], 12), round(estimate[1][1], 12)),
        calls=calls,
        labelled=labelled,
        correct=count_correct(cells),
        covered=calls - found.unspoken if estimate else 0,
        reach=reach,
        warnings=(*(_doubts(cells, found, calls, labelled) if estimate else ()), *warnings),
    )


def _reach(found: Weighing, calls: int) -> Reach:
    if not found.parts:
        return Reach.NONE
    if found.unspoken > NEGLIGIBLE * calls:
        return Reach.PARTIAL
    if found.assumed > NEGLIGIBLE * calls:
        return Reach.ASSUMED
    return Reach.RANDOM if found.inferred else Reach.ALL_LABELLED


def _doubts(cells: Sequence[CallCell], found: Weighing, calls: int, labelled: int) -> Iterator[Caveat]:
    if found.unspoken > NEGLIGIBLE * calls:
        covered = calls - found.unspoken
        scope = f"the {plural(labelled, 'labelled call')}" if covered == labelled else f"{covered:,} calls"
        if found.differences:
            reason = (
                f"Labels were not drawn at random: the labelled calls differ from the other {found.unspoken:,} "
                f"in {min(found.differences.values())}."
            )
        else:
            reason = f"No random label speaks for the other {found.unspoken:,}."
        audits = any(stratum.gate and share is None for stratum, share in found.verdicts.items())
        remedy = "Label the gate's holds and audits that still wait." if audits else _DRAW_A_SAMPLE
        yield Caveat(
            code=LABELLED_ONLY if covered == labelled or found.differences else "some_calls_not_covered",
            message=f"This figure describes only {scope}, not all {calls:,}. {reason} {remedy}",
        )
    if found.assumed > _MANY * calls and all(cell.band is None for cell in cells):
        yield Caveat(
            code="selection_unchecked",
            message=f"{plural(found.assumed, 'call has', 'calls have')} no label, and there are no confidences to "
            f"show whether they are like the labelled calls. {_DRAW_A_SAMPLE}",
        )
    yield from warn_of_pending(found)


def warn_of_pending(found: Weighing) -> Iterator[Caveat]:
    if found.pending > _MANY * found.drawn:
        yield Caveat(
            code="labels_pending",
            message=f"{found.pending:,} of the {plural(found.drawn, 'call')} drawn for review have no label yet. "
            "If easy cases or bad outcomes come in first, this figure is off until the rest do.",
        )


def warn_of_selection(cells: Sequence[CallCell]) -> tuple[Caveat, ...]:
    """Warn an analysis that counts each labelled call once, if the labelled calls are unlike the rest."""
    labelled, rest = split_by_label(cells)
    if not labelled or count(rest) <= NEGLIGIBLE * count(cells):
        return ()
    strata = {cell.stratum for cell in cells}
    if (
        len(strata) == 1
        and strata.pop().is_random
        and all(cell.drawn == (cell.correct is not None) for cell in cells)
    ):
        return ()
    difference = find_difference(labelled, rest)
    if difference != CONFIDENCES and count(rest) <= _FEW * count(cells):
        return ()
    if difference:
        reason = f"They differ from the rest in {difference}."
    elif any(cell.picked for cell in labelled) or shares_differ(labelled, rest, attrgetter("stratum")):
        reason = "Some calls had a greater chance of review than others."
    else:
        return ()
    whole = summarise(cells, weigh(cells), None)
    remedy = "The accuracy report says what is needed to speak for them all."
    if whole.reach is not Reach.PARTIAL and whole.interval:
        plain = whole.correct / whole.labelled
        if difference != CONFIDENCES and abs((whole.accuracy or 0) - plain) < _HARMLESS:
            return ()
        low, high = whole.interval
        remedy = (
            f"Weighted by each call's chance of review, the accuracy report gives {whole.accuracy:.1%} "
            f"({low:.1%} to {high:.1%}) over all calls, against {plain:.1%} over these."
        )
    message = (
        f"These figures describe only the {plural(whole.labelled, 'labelled call')}, not all {whole.calls:,}."
    )
    return (Caveat(code=LABELLED_ONLY, message=f"{message} {reason} {remedy}"),)
