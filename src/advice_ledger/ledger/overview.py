"""The saved grades across decisions: lists, counts and recent changes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Unpack

from advice_ledger.analysis.evidence import Finding, find_change
from advice_ledger.analysis.filters import GradeFilter, GradeFilters
from advice_ledger.analysis.grading.detail import DecisionDetail
from advice_ledger.analysis.grading.prose import REFUSAL_CAUSES
from advice_ledger.analysis.grading.rule import Counts, Refusal, Verdict
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.errors import InvalidValueError
from advice_ledger.frames.notebook import ResultList
from advice_ledger.ledger.context import Context, HasContext
from advice_ledger.ledger.grades import VerdictChange
from advice_ledger.ledger.history import load_detail
from advice_ledger.records import Status
from advice_ledger.results import Result
from advice_ledger.store.grades.lists import Listed, VerdictCount, count_graded, count_verdicts, load_latest
from advice_ledger.store.grades.snapshots import load_verdict_changes
from advice_ledger.values import check_id, check_integer, check_name, convert

_PAGE_SIZE = 2000
_RECENT = 8
_MOST_CHANGES = 10_000
_MOST_PAGES = 10**7
_NO_LIMIT = 2**62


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

    @property
    def refused(self) -> int:
        return self.adopted.verdicts[Verdict.REFUSED] + self.dismissed.verdicts[Verdict.REFUSED]

    def explain_refusals(self) -> str | None:
        """If most grades are refused, give the commonest cause."""
        refused = self.refused
        if 2 * refused <= self.graded:
            return None
        counts = Counter(self.adopted.refusal_codes) + Counter(self.dismissed.refusal_codes)
        # Too few readings of any kind are also too few bad or exposed ones, and are then the true cause.
        for true, implied in (
            (Refusal.BASELINE, Refusal.NO_NEGATIVE_SIGNAL),
            (Refusal.RESULT, Refusal.EXPOSED_RESULT),
        ):
            if 2 * counts[true] > counts[implied]:
                del counts[implied]
        cause = REFUSAL_CAUSES[max(Refusal, key=counts.__getitem__)]
        return f"Most grades are refused ({refused:,} of {self.graded:,}). The commonest cause is {cause}."


class OverviewMethods(HasContext):
    def grades(
        self,
        *,
        after: str | None = None,
        before: str | None = None,
        limit: int | None = None,
        **filters: Unpack[GradeFilters],
    ) -> list[Snapshot]:
        """Return the latest saved snapshot of each decision that stands, in id order.

        For the next page, pass the last `decision_id` as `after`; for the one before, the first as `before`.
        """
        if before is None:
            return ResultList(self.iter_grades(after=after, limit=limit, **filters))
        if after is not None:
            raise InvalidValueError("give after or before, not both", field="before")
        wanted = convert(GradeFilter, filters, "the filter")
        found = _latest_grades(
            self._context, wanted, past=check_name(before, "before"), backwards=True, limit=limit
        )
        return ResultList([each.to_snapshot() for each in found][::-1])

    def iter_grades(
        self, *, after: str | None = None, limit: int | None = None, **filters: Unpack[GradeFilters]
    ) -> Iterator[Snapshot]:
        """Like `grades`, holding only a page in memory at a time."""
        return iter_grades(self._context, filters, after=after, limit=limit)

    def count_graded(self, *, up_to: int = 1000, **filters: Unpack[GradeFilters]) -> int:
        """Say how many decisions `grades` would list. It stops counting at `up_to`, and so stays quick."""
        context, wanted = self._context, convert(GradeFilter, filters, "the filter")
        up_to = check_integer(up_to, "up_to", minimum=1, maximum=_NO_LIMIT)
        if wanted.finding is not None:
            return sum(1 for _ in _latest_grades(context, wanted, limit=up_to))
        return context.database.read(partial(count_graded, wanted=wanted, policy=context.policy, up_to=up_to))

    def grade_counts(self, **filters: Unpack[GradeFilters]) -> GradeCounts:
        """Count the latest grades by verdict and refusal code, adopted and dismissed apart."""
        return count_grades(self._context, filters)

    def recent_changes(self, *, limit: int = _RECENT) -> list[VerdictChange]:
        """Return the latest snapshots that overturned a verdict, newest first."""
        return recent_changes(self._context, check_integer(limit, "limit", minimum=1, maximum=_MOST_CHANGES))

    def decision_detail(
        self, decision_id: str, *, readings_page: int = 0, history_page: int | None = None
    ) -> DecisionDetail:
        """Return a decision with its advice, its grade, its history and the readings nearest to it.

        Pages of readings count away from the decision, below 0 for earlier ones. A `history_page` keeps the
        history to 25 snapshots, with the newest on page 0.
        """
        load = partial(
            load_detail,
            context=self._context,
            decision_id=check_id(decision_id, "decision_id"),
            readings_page=check_integer(
                readings_page, "readings_page", minimum=-_MOST_PAGES, maximum=_MOST_PAGES
            ),
            history_page=history_page and check_integer(history_page, "history_page", maximum=_MOST_PAGES),
        )
        return self._context.database.read(load, consistent=True)


def iter_grades(
    context: Context, filters: GradeFilters, *, after: str | None = None, limit: int | None = None
) -> Iterator[Snapshot]:
    past = "" if after is None else check_name(after, "after")
    found = _latest_grades(context, convert(GradeFilter, filters, "the filter"), past=past, limit=limit)
    return (each.to_snapshot() for each in found)


def recent_changes(context: Context, limit: int = _RECENT) -> list[VerdictChange]:
    changes = context.database.read(lambda each: list(load_verdict_changes(each, limit=limit)))
    return [VerdictChange(previous_verdict=was, snapshot=now) for was, now in changes]


def _latest_grades(
    context: Context,
    wanted: GradeFilter,
    *,
    past: str = "",
    backwards: bool = False,
    limit: int | None = None,
) -> Iterator[Listed]:
    def pages(past: str, size: int) -> Iterator[Listed]:
        load = partial(load_latest, wanted=wanted, policy=context.policy, backwards=backwards)
        while True:
            page = context.database.read(partial(load, past=past, limit=size))
            yield from (each for each in page if _has_finding(each.saved.counts, wanted.finding))
            if len(page) < size:
                return
            past, size = page[-1].saved.decision_id, min(size * 4, _PAGE_SIZE)

    limit = None if limit is None else check_integer(limit, "limit", maximum=_NO_LIMIT)
    size = limit or _PAGE_SIZE
    if wanted.finding is not None:
        size += size // 4  # the database knows only which grades might have it
    return islice(pages(past, min(size, _PAGE_SIZE)), limit)


def _has_finding(counts: Counts, wanted: Finding | None) -> bool:
    """The finding is never stored, so that a better method needs no migration."""
    windows = counts.baseline_bad, counts.baseline_observations, counts.result_bad, counts.result_observations
    return wanted is None or wanted is find_change(*windows)


def count_grades(context: Context, filters: GradeFilters) -> GradeCounts:
    wanted = convert(GradeFilter, filters, "the filter")
    if wanted.finding is None:
        tallies = context.database.read(partial(count_verdicts, wanted=wanted, policy=context.policy))
    else:
        alike = Counter(
            (saved.question.status, saved.judgment.verdict, ",".join(saved.judgment.refusal_codes), stale)
            for saved, _, _, stale in _latest_grades(context, wanted)
        )
        tallies = [VerdictCount(*key, decisions) for key, decisions in alike.items()]
    graded = [each for each in tallies if each.verdict is not None]
    return GradeCounts(
        adopted=_add_up(each for each in graded if each.status == Status.ADOPTED),
        dismissed=_add_up(each for each in graded if each.status == Status.DISMISSED),
        stale=sum(each.decisions for each in graded if each.stale),
        ungraded=sum(each.decisions for each in tallies if each.verdict is None),
    )


def _add_up(tallies: Iterable[VerdictCount]) -> StatusCounts:
    counts: Counter[str | None] = Counter()
    for each in tallies:
        for word in (each.verdict, *(each.refusal_codes or "").split(",")):
            counts[word] += each.decisions
    return StatusCounts(
        verdicts={verdict: counts[verdict] for verdict in Verdict},
        refusal_codes={code: counts[code] for code in Refusal if counts[code]},
    )
