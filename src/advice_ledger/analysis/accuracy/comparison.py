"""Two sources against each other: case by case where they share cases, and else by their accuracies."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from advice_ledger.analysis.accuracy.calls import (
    BAND_EDGES,
    CallCell,
    Stratum,
    find_difference,
    split_by_label,
)
from advice_ledger.analysis.accuracy.estimate import LABELLED_ONLY, GroupAccuracy, Reach, summarise
from advice_ledger.analysis.accuracy.intervals import Z
from advice_ledger.analysis.accuracy.strata import NEGLIGIBLE, weigh
from advice_ledger.analysis.breakdown import Slice
from advice_ledger.analysis.calibration.pairs import Label, about_source
from advice_ledger.analysis.divergence.counts import sign_test
from advice_ledger.analysis.labels import check_labels
from advice_ledger.results import Caveat, Result
from advice_ledger.text import plural, show

CASE_KEY = "metadata.case_id"


class CaseCall(NamedTuple):
    case: str
    source: str | None
    id: str
    engine: str
    truth: str | None
    confidence: float | None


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


@dataclass(slots=True)
class SharedCases:
    """Each shared case's two calls, and its label if it has one."""

    calls: dict[str, tuple[CaseCall, CaseCall]] = field(default_factory=dict)
    truths: dict[str, str] = field(default_factory=dict)
    ambiguous: int = 0
    disputed: set[str] = field(default_factory=set)

    def take_labels(self, calls: Iterable[CaseCall]) -> None:
        """Label the cases that still have none. A case with two different labels has none."""
        settled = set(self.truths) | self.disputed
        for call in calls:
            open_ = call.case in self.calls and call.case not in settled
            if open_ and call.truth and self.truths.setdefault(call.case, call.truth) != call.truth:
                self.disputed.add(call.case)
        for case in self.disputed:
            self.truths.pop(case, None)

    def borrow_labels(self, calls: Iterable[CaseCall]) -> None:
        """Take other sources' labels, unless their words show that they answer another question."""
        words = {call.engine for both in self.calls.values() for call in both}
        self.take_labels(call for call in calls if call.truth in words)


def share_cases(first: Sequence[CaseCall], second: Sequence[CaseCall]) -> SharedCases:
    sides: tuple[dict[str, CaseCall], ...] = {}, {}
    ambiguous = set()
    for side, calls in zip(sides, (first, second), strict=True):
        for call in calls:
            if side.setdefault(call.case, call).engine != call.engine:
                ambiguous.add(call.case)
    both = sides[0].keys() & sides[1].keys()
    shared = SharedCases(
        calls={case: (sides[0][case], sides[1][case]) for case in sorted(both - ambiguous)},
        ambiguous=len(both & ambiguous),
    )
    shared.take_labels([*first, *second])
    return shared


def compare_cases(
    shared: SharedCases, sources: tuple[str, str], on: str, label: Label, limit: int
) -> Comparison:
    truths = shared.truths
    differing = [(case, *both) for case, both in shared.calls.items() if both[0].engine != both[1].engine]
    worse = [(case, old, new) for case, old, new in differing if old.engine == truths.get(case)]
    better = sum(new.engine == truths.get(case) for case, _, new in differing)
    settled = sum(case in truths for case, _, _ in differing)
    cells = [_cells(shared, side) for side in (0, 1)]
    first, second = (
        summarise(own, weigh(own), Slice(name)) for name, own in zip(sources, cells, strict=True)
    )
    # Where the two agree, neither gains whatever the label. So only the disagreements need labels.
    cases = len(shared.calls) * (settled / len(differing) if differing else 1)
    test = sign_test(engine_right=len(worse), human_right=better)
    return Comparison(
        first=first,
        second=second,
        on=on,
        label=label,
        paired=True,
        shared_cases=len(shared.calls),
        labelled_cases=len(truths),
        unlabelled_disagreements=len(differing) - settled,
        only_first_right=len(worse),
        only_second_right=better,
        difference=(better - len(worse)) / cases if cases else None,
        interval=_paired_interval(len(worse), better, cases) if cases else None,
        p_value=(test.p_value if test else 1.0) if cases else None,
        worse=tuple(
            WorseCase(
                case=case, truth=old.engine, second_judgment=new.engine, first_id=old.id, second_id=new.id
            )
            for case, old, new in worse[:limit]
        ),
        warnings=(*_left_out(shared, on), *_selected(cells), *_odd_words(shared, sources)),
    )


def _cells(shared: SharedCases, side: int) -> list[CallCell]:
    counts: Counter[CallCell] = Counter()
    for case, both in shared.calls.items():
        call, truth = both[side], shared.truths.get(case)
        alike = both[0].engine == both[1].engine
        cell = CallCell(
            calls=0,
            correct=None if truth is None else call.engine == truth,
            # People often label just the cases on which the two differ.
            stratum=Stratum(source="alike" if alike else None),
            band=None if call.confidence is None else bisect_right(BAND_EDGES, call.confidence),
            engine=call.engine,
        )
        counts[cell] += 1
    return [cell._replace(calls=calls) for cell, calls in counts.items()]


def _paired_interval(worse: int, better: int, cases: float) -> tuple[float, float]:
    """Bonett and Price's adjusted interval for the difference of paired shares."""
    down, up = ((each + 1) / (cases + 2) for each in (worse, better))
    margin = Z * math.sqrt((up + down - (up - down) ** 2) / (cases + 2))
    return max(-1.0, up - down - margin), min(1.0, up - down + margin)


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


def _selected(sides: Iterable[Sequence[CallCell]]) -> Iterator[Caveat]:
    for cells in sides:
        differing = [cell for cell in cells if cell.stratum.source is None]
        labelled, rest = split_by_label(differing)
        few = sum(cell.calls for cell in rest) <= NEGLIGIBLE * sum(cell.calls for cell in differing)
        if not few and (difference := find_difference(labelled, rest)):
            yield Caveat(
                code=LABELLED_ONLY,
                message="This comparison describes only the labelled cases. Of the cases on which the two differ, "
                f"the labelled ones are unlike the rest in {difference}. Label the rest.",
            )
            return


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
    difference, interval, p_value = _independent(first, second)
    unpaired = Caveat(
        code="no_shared_cases",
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
        difference=difference,
        interval=interval,
        p_value=p_value,
        warnings=(
            unpaired,
            *_left_out(shared, on),
            *(about_source(source, each) for source, own in by_source.items() for each in own.warnings),
        ),
    )


def _independent(
    first: GroupAccuracy, second: GroupAccuracy
) -> tuple[float, tuple[float, float], float] | tuple[None, None, None]:
    """Newcombe's interval. The test is Fisher's where every call has a label, and else follows the interval."""
    if first.accuracy is None or second.accuracy is None or not (first.interval and second.interval):
        return None, None, None
    difference = second.accuracy - first.accuracy
    below = math.hypot(second.accuracy - second.interval[0], first.interval[1] - first.accuracy)
    above = math.hypot(second.interval[1] - second.accuracy, first.accuracy - first.interval[0])
    if first.reach is second.reach is Reach.ALL_LABELLED:
        from scipy.stats import fisher_exact

        table = [[each.correct, each.labelled - each.correct] for each in (first, second)]
        p_value = float(fisher_exact(table).pvalue)
    else:
        p_value = (
            math.erfc(abs(difference) * Z / (below if difference > 0 else above) / math.sqrt(2))
            if difference
            else 1.0
        )
    return difference, (difference - below, difference + above), p_value
