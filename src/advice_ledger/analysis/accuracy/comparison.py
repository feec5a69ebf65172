"""Two sources against each other: case by case where they share cases, and else by their accuracies."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self, TypedDict

from advice_ledger.analysis.accuracy.calls import CallCell
from advice_ledger.analysis.accuracy.cases import CASE_KEY, DIFFERING, SharedCases
from advice_ledger.analysis.accuracy.difference import Difference, p_value_from, paired_difference
from advice_ledger.analysis.accuracy.estimate import (
    LABELLED_ONLY,
    GroupAccuracy,
    Reach,
    summarise,
    warn_of_pending,
)
from advice_ledger.analysis.accuracy.strata import NEGLIGIBLE, Weighing, weigh
from advice_ledger.analysis.breakdown import Slice, check_key_field
from advice_ledger.analysis.calibration.pairs import Label, about_source
from advice_ledger.analysis.labels import check_labels
from advice_ledger.options import check_fields, option
from advice_ledger.results import Caveat, Result
from advice_ledger.text import plural, show

_UNPAIRED = "no_shared_cases"


@dataclass(frozen=True, kw_only=True, slots=True)
class CaseOptions:
    on: str = option(
        CASE_KEY,
        "A case is named by",
        "What names a case: metadata.KEY or group.",
        check=partial(check_key_field, fields=["group"]),
        metavar="FIELD",
    )
    by: str | None = option(
        None,
        "Split by",
        "Also compare within each group, first source's engine_judgment or metadata.KEY.",
        check=partial(check_key_field, fields=["group", "engine_judgment"]),
        metavar="FIELD",
    )
    limit: int = option(1000, "Cases listed", "List at most this many cases that got worse.")

    def __post_init__(self) -> None:
        check_fields(self)


class CaseKeywords(TypedDict, total=False):
    """Those that the signature of `Ledger.compare` does not name."""


@dataclass(frozen=True, kw_only=True, slots=True)
class GroupComparison(Result):
    """The second's accuracy minus the first's within one group, or among the calls that have none."""

    group: str | None
    first_calls: int
    second_calls: int
    difference: float | None
    interval: tuple[float, float] | None
    warnings: tuple[Caveat, ...]

    @classmethod
    def of(cls, group: str | None, found: "Comparison") -> Self:
        return cls(
            group=group,
            first_calls=found.first.calls,
            second_calls=found.second.calls,
            difference=found.difference,
            interval=found.interval,
            warnings=tuple(each for each in found.warnings if each.code != _UNPAIRED),
        )


@dataclass(frozen=True, kw_only=True, slots=True)
class WorseCase(Result):
    """A case that the first source got right, and the second wrong. The ids are those of their calls."""

    case: str
    truth: str
    second_judgment: str
    first_id: str
    second_id: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Comparison(Result):
    """`difference` is the second's accuracy minus the first's, with its 95% `interval`.

    If the sources share cases, the result is `paired` and describes those. Else its counts of cases are `None`.
    The counts are of labels. If those had unequal chances, the difference is `weighted`, and may point the other
    way. `can_queue` disagreements could still be queued for review, and this call `queued` these pairs.
    """

    first: GroupAccuracy
    second: GroupAccuracy
    on: str
    label: Label
    paired: bool
    shared_cases: int
    labelled_cases: int | None = None
    unlabelled_disagreements: int | None = None
    only_first_right: int | None = None
    only_second_right: int | None = None
    difference: float | None
    interval: tuple[float, float] | None
    p_value: float | None
    worse: tuple[WorseCase, ...] = ()
    warnings: tuple[Caveat, ...]
    weighted: bool = False
    can_queue: int = 0
    queued: tuple[str, ...] = ()
    groups: tuple[GroupComparison, ...] = ()

    def describe(self) -> str:
        from advice_ledger.analysis.accuracy.prose import describe_comparison

        return describe_comparison(self)


def compare_cases(
    shared: SharedCases,
    sources: tuple[str, str],
    on: str,
    label: Label,
    limit: int,
    whole: Weighing | None = None,
) -> Comparison:
    """A group of cases is too small to show how its labels were chosen, so it goes by the `whole`."""
    truths, differing, cells = shared.truths, shared.differing(), shared.cells()
    worse = [(case, old, new) for case, old, new in differing if old.engine == truths.get(case)]
    first, second = (
        summarise(own, weigh(own), Slice(name)) for name, own in zip(sources, cells, strict=True)
    )
    found = weigh_disagreements(cells, whole)
    return Comparison(
        first=first,
        second=second,
        on=on,
        label=label,
        paired=True,
        shared_cases=len(shared.calls),
        labelled_cases=len(truths),
        unlabelled_disagreements=sum(case not in truths for case, _, _ in differing),
        only_first_right=len(worse),
        only_second_right=sum(new.engine == truths.get(case) for case, _, new in differing),
        **paired_difference(found, len(shared.calls))._asdict(),
        worse=tuple(
            WorseCase(
                case=case, truth=old.engine, second_judgment=new.engine, first_id=old.id, second_id=new.id
            )
            for case, old, new in worse[:limit]
        ),
        warnings=(*_left_out(shared, on), *_selected(found, len(differing)), *_odd_words(shared, sources)),
        can_queue=len(shared.frame().open) if label is Label.AGREEMENT else 0,
    )


def weigh_disagreements(cells: Sequence[Sequence[CallCell]], whole: Weighing | None = None) -> Weighing:
    first, second = ([cell for cell in own if cell.source == DIFFERING] for own in cells)
    # Labels may have been picked by either source's confidence.
    found = weigh(second, weigh(first))
    if whole is None:
        return found
    # Within a group, a stratum's labels speak for it only if they do so overall. None is borrowed.
    verdicts = {
        stratum: share for stratum, share in found.verdicts.items() if whole.verdicts.get(stratum) is not None
    }
    return weigh(second, Weighing(verdicts=verdicts, differences=whole.differences | found.differences))


def _left_out(shared: SharedCases, on: str) -> Iterator[Caveat]:
    if shared.ambiguous:
        yield Caveat(
            code="cases_repeated",
            message=f"{plural(shared.ambiguous, 'case was', 'cases were')} left out, since one source made different "
            f"calls under the same {show(on)}. Check that this key names one case, or narrow the dates.",
        )
    if shared.disputed:
        yield Caveat(
            code="labels_conflict",
            message=f"{plural(len(shared.disputed), 'case has', 'cases have')} two different labels, such as "
            f"{show(min(shared.disputed))}. They count as unlabelled until one label is corrected.",
        )


def _selected(found: Weighing, differing: int) -> Iterator[Caveat]:
    if found.parts and found.unspoken > NEGLIGIBLE * differing:
        trait = min(found.differences.values(), default=None)
        unlike = f", which are unlike the labelled ones in {trait}" if trait else ""
        yield Caveat(
            code=LABELLED_ONLY,
            message=f"No label speaks for {found.unspoken:,} of the {plural(differing, 'case')} on which the two "
            f"differ{unlike}. The interval allows for them all to go either way. Label them, or a random sample.",
        )
    yield from warn_of_pending(found)


def _odd_words(shared: SharedCases, sources: Sequence[str]) -> Iterator[Caveat]:
    for side, source in enumerate(sources):
        table = Counter(
            (both[side].engine, shared.truths.get(case, ""), "") for case, both in shared.calls.items()
        )
        yield from (about_source(source, each) for each in check_labels(table))


def compare_accuracies(
    by_source: Mapping[str, GroupAccuracy], shared: SharedCases, on: str, label: Label
) -> Comparison:
    first, second = by_source.values()
    unpaired = Caveat(
        code=_UNPAIRED,
        message=f"The two sources share no case under {show(on)}, so this compares their accuracies on different "
        "cases. One of them may simply have had easier ones. If they did judge the same cases, give the key that "
        "names them as `on`, such as metadata.entity_id for a six-check policy.",
    )
    return Comparison(
        first=first,
        second=second,
        on=on,
        label=label,
        paired=False,
        shared_cases=0,
        **_independent(first, second)._asdict(),
        warnings=(
            unpaired,
            *_left_out(shared, on),
            *(about_source(source, each) for source, own in by_source.items() for each in own.warnings),
        ),
    )


def _independent(first: GroupAccuracy, second: GroupAccuracy) -> Difference:
    """Newcombe's interval. The test is Fisher's where every call has a label, and else follows the interval."""
    if first.accuracy is None or second.accuracy is None or not (first.interval and second.interval):
        return Difference()
    difference = second.accuracy - first.accuracy
    below = math.hypot(second.accuracy - second.interval[0], first.interval[1] - first.accuracy)
    above = math.hypot(second.interval[1] - second.accuracy, first.accuracy - first.interval[0])
    if first.reach is second.reach is Reach.ALL_LABELLED:
        from scipy.stats import fisher_exact

        table = [[each.correct, each.labelled - each.correct] for each in (first, second)]
        p_value = float(fisher_exact(table).pvalue)
    else:
        p_value = p_value_from(difference, below, above)
    weighted = Reach.RANDOM in (first.reach, second.reach)
    return Difference(difference, (difference - below, difference + above), p_value, weighted)
