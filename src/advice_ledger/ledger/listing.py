"""The latest grades across decisions, and counts of them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from advice_ledger.analysis.evidence import Finding, find_change
from advice_ledger.analysis.grading.filters import GradeFilter
from advice_ledger.analysis.grading.rule import Refusal, Verdict
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.analysis.grading.windows import Counts
from advice_ledger.ledger.context import Context
from advice_ledger.records import Status
from advice_ledger.results import Result
from advice_ledger.store import listing
from advice_ledger.store.listing import Tally

_PAGE_SIZE = 2000


@dataclass(frozen=True, kw_only=True, slots=True)
class StatusCounts(Result):
    """A refused grade counts once under each of its codes."""

    verdicts: Mapping[Verdict, int]
    refusal_codes: Mapping[Refusal, int]


@dataclass(frozen=True, kw_only=True, slots=True)
class GradeCounts(Result):
    """`stale` counts the graded decisions that `regrade` would look at again, and `ungraded` the new ones."""

    adopted: StatusCounts
    dismissed: StatusCounts
    stale: int
    ungraded: int

    @property
    def graded(self) -> int:
        return sum(self.adopted.verdicts.values()) + sum(self.dismissed.verdicts.values())


def latest_grades(
    context: Context, wanted: GradeFilter, *, after: str | None, expected: int | None
) -> Iterator[Snapshot]:
    after, size = after or "", expected or _PAGE_SIZE
    if wanted.finding is not None:
        size += size // 4  # the database knows only which grades might have it
    size = min(size, _PAGE_SIZE)
    while True:
        load = partial(listing.load_latest, wanted=wanted, policy=context.policy, after=after, limit=size)
        page = context.database.read(load)
        yield from (each.to_snapshot() for each in page if _has_finding(each.saved.counts, wanted.finding))
        if len(page) < size:
            return
        after, size = page[-1].saved.decision_id, min(size * 4, _PAGE_SIZE)


def _has_finding(counts: Counts, wanted: Finding | None) -> bool:
    """The finding is never stored, so that a better method needs no migration."""
    windows = counts.baseline_bad, counts.baseline_observations, counts.result_bad, counts.result_observations
    return wanted is None or wanted is find_change(*windows)


def count_grades(context: Context, wanted: GradeFilter) -> GradeCounts:
    if wanted.finding is None:
        tallies = context.database.read(partial(listing.tally, wanted=wanted, policy=context.policy))
    else:
        found = latest_grades(context, wanted, after=None, expected=None)
        alike = Counter(
            (each.grade.status, each.grade.verdict, ",".join(each.grade.refusal_codes), bool(each.stale))
            for each in found
        )
        tallies = [Tally(*key, decisions) for key, decisions in alike.items()]
    graded = [each for each in tallies if each.verdict is not None]
    return GradeCounts(
        adopted=_add_up(each for each in graded if each.status == Status.ADOPTED),
        dismissed=_add_up(each for each in graded if each.status == Status.DISMISSED),
        stale=sum(each.decisions for each in graded if each.stale),
        ungraded=sum(each.decisions for each in tallies if each.verdict is None),
    )


def _add_up(tallies: Iterable[Tally]) -> StatusCounts:
    counts: Counter[str | None] = Counter()
    for each in tallies:
        for word in (each.verdict, *(each.refusal_codes or "").split(",")):
            counts[word] += each.decisions
    return StatusCounts(
        verdicts={verdict: counts[verdict] for verdict in Verdict},
        refusal_codes={code: counts[code] for code in Refusal if counts[code]},
    )
