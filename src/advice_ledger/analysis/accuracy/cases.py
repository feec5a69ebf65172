"""The cases that two sources share: their calls, their labels, and the chance that each had of a label."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from advice_ledger.analysis.accuracy.calls import BAND_EDGES, CallCell, Stratum

CASE_KEY = "metadata.case_id"
DIFFERING, ALIKE = "differing", "alike"


class CaseCall(NamedTuple):
    """`frames` are the comparisons' samples that could have queued it, and it was `picked` if one did."""

    case: str
    source: str | None
    id: str
    engine: str
    truth: str | None
    confidence: float | None
    stratum: Stratum = Stratum()
    drawn: bool = False
    frames: tuple[int, ...] = ()
    picked: bool = False
    waits: bool = False


class Frame(NamedTuple):
    """The pairs through which disagreements can be drawn: those still `open` to it, and those drawn before."""

    open: list[str]
    drawn: list[str]


@dataclass(slots=True)
class SharedCases:
    """Each shared case's two calls, its label if it has one, and the calls of other sources that lend labels."""

    calls: dict[str, tuple[CaseCall, CaseCall]] = field(default_factory=dict)
    truths: dict[str, str] = field(default_factory=dict)
    ambiguous: int = 0
    disputed: set[str] = field(default_factory=set)
    lenders: defaultdict[str, list[CaseCall]] = field(default_factory=lambda: defaultdict(list))

    def take_labels(self, calls: Iterable[CaseCall]) -> None:
        """Label the cases that still have none. A case with two different labels has none."""
        settled = set(self.truths) | self.disputed
        for call in calls:
            open_ = call.case in self.calls and call.case not in settled
            if open_ and call.truth and self.truths.setdefault(call.case, call.truth) != call.truth:
                self.disputed.add(call.case)
        for case in self.disputed:
            self.truths.pop(case, None)

    def borrow_labels(self, calls: Iterable[CaseCall]) -> set[str]:
        """Take other sources' labels, unless their words show that they answer another question.

        Return the sources that lent one. Their own chances of review decided which cases those were.
        """
        words = {call.engine for both in self.calls.values() for call in both}
        lent = [
            call
            for call in calls
            if call.truth in words and call.case in self.calls and call.case not in self.truths
        ]
        self.take_labels(lent)
        return {call.source for call in lent if call.source is not None}

    def note_lender(self, calls: Iterable[CaseCall]) -> None:
        for call in calls:
            if call.case in self.calls:
                self.lenders[call.case].append(call)

    def split(self, names: Mapping[str, str]) -> dict[str | None, "SharedCases"]:
        """Share the cases out by the `names` of the first source's calls."""
        found: dict[str | None, SharedCases] = {}
        for case, both in self.calls.items():
            own = found.setdefault(names.get(both[0].id), SharedCases(lenders=self.lenders))
            own.calls[case] = both
            if case in self.truths:
                own.truths[case] = self.truths[case]
        return found

    def differing(self) -> list[tuple[str, CaseCall, CaseCall]]:
        return [(case, *both) for case, both in self.calls.items() if both[0].engine != both[1].engine]

    def chance_of(self, case: str) -> tuple[Stratum, bool]:
        """A label can come through any of a case's calls, so its stratum is made of all of theirs."""
        first, second = self.calls[case]
        calls = first, second, *self.lenders.get(case, ())
        gates = tuple(call.stratum.gate for call in calls)
        stratum = Stratum(
            # People often label just the cases on which the two differ.
            source=ALIKE if first.engine == second.engine else DIFFERING,
            gate=gates if any(gates) else None,
            audited_at_random=any(call.stratum.audited_at_random for call in calls),
            samples=tuple(number for call in calls for number in (*call.stratum.samples, *call.frames)),
            word=tuple(call.stratum.word for call in calls),
        )
        return stratum, any(call.drawn or call.picked for call in calls)

    def cells(self) -> tuple[list[CallCell], ...]:
        """Count the first source's calls, and the second's. A cell's `name` is the other source's call."""
        sides: tuple[Counter[tuple[Any, ...]], ...] = Counter(), Counter()
        for case, both in self.calls.items():
            truth, (stratum, drawn) = self.truths.get(case), self.chance_of(case)
            for counts, call, other in zip(sides, both, both[::-1], strict=True):
                band = None if call.confidence is None else bisect_right(BAND_EDGES, call.confidence)
                counts[stratum, drawn, band, call.engine, other.engine, truth] += 1
        return tuple([_cell(calls, *key) for key, calls in counts.items()] for counts in sides)

    def frame(self) -> Frame:
        """Hand-picked labels stay out, so that the cases in the frame all have one chance."""
        found = Frame([], [])
        for case, *both in self.differing():
            # An act that no audit drew has no pair to review.
            through = next((call for call in both[::-1] if not call.stratum.audited_at_random), None)
            if through and self.chance_of(case)[1]:
                found.drawn.append(through.id)
            elif through and through.waits and case not in self.truths and case not in self.disputed:
                found.open.append(through.id)
        return found


def _cell(
    calls: int, stratum: Stratum, drawn: bool, band: int | None, said: str, other: str, truth: str | None
) -> CallCell:
    correct = None if truth is None else said == truth
    return CallCell(
        calls, correct, stratum, drawn, band, stratum.source, engine=said, name=other, truth=truth
    )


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
