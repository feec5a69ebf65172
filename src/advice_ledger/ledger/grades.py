"""The `Ledger` methods about grades."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Unpack

from advice_ledger.analysis.grading.filters import GradeFilter, GradeFilters
from advice_ledger.analysis.grading.settings import PolicyLike
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.instants import InstantLike, parse_instant
from advice_ledger.ledger import grading, history, listing, regrading, verifying
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.listing import GradeCounts
from advice_ledger.ledger.regrading import Regraded
from advice_ledger.ledger.verifying import Verification
from advice_ledger.values import check_id, check_integer, check_name, convert


class GradeMethods(HasContext):
    def grade(
        self,
        decision_id: str,
        settings: PolicyLike = None,
        *,
        save: bool = True,
        as_of: InstantLike | None = None,
    ) -> Snapshot:
        """Grade one decision, and save a snapshot if its grade or settings changed.

        With `save=False` it only looks. With `as_of` it looks at what had been recorded by that instant.
        """
        decision_id, policy = check_id(decision_id, "decision_id"), self._context.policy_or(settings)
        if as_of is not None:
            return grading.grade_as_of(self._context, decision_id, policy, parse_instant(as_of, "as_of"))
        return grading.grade(self._context, decision_id, policy, save=save)

    def regrade(
        self,
        settings: PolicyLike = None,
        *,
        all: bool = False,
        dry_run: bool = False,
        progress: Callable[[int], None] | None = None,
    ) -> Regraded:
        """Grade every stale decision, or `all` of them. `progress` hears how many are done so far.

        A `dry_run` saves nothing, and lists the verdicts that would change.
        """
        policy = self._context.policy_or(settings)
        return regrading.regrade(self._context, policy, everything=all, dry_run=dry_run, progress=progress)

    def grades(
        self, *, after: str | None = None, limit: int | None = None, **filters: Unpack[GradeFilters]
    ) -> list[Snapshot]:
        """Return the latest saved snapshot of each decision that stands, in id order.

        For the next page, pass the last `decision_id` as `after`.
        """
        return list(self.iter_grades(after=after, limit=limit, **filters))

    def iter_grades(
        self, *, after: str | None = None, limit: int | None = None, **filters: Unpack[GradeFilters]
    ) -> Iterator[Snapshot]:
        """Like `grades`, holding only a page in memory at a time."""
        after = None if after is None else check_name(after, "after")
        limit = None if limit is None else check_integer(limit, "limit", maximum=2**62)
        found = listing.latest_grades(
            self._context, convert(GradeFilter, filters, "the filter"), after=after, expected=limit
        )
        return islice(found, limit)

    def grade_counts(self, **filters: Unpack[GradeFilters]) -> GradeCounts:
        """Count the latest grades by verdict and refusal code, adopted and dismissed apart."""
        return listing.count_grades(self._context, convert(GradeFilter, filters, "the filter"))

    def history(self, decision_id: str) -> list[Snapshot]:
        """Return a decision's snapshots, oldest first, each after the first with the `change` that led to it."""
        return history.load_history(self._context, check_id(decision_id, "decision_id"))

    def verify(self, *, progress: Callable[[int], None] | None = None) -> Verification:
        """Recompute every snapshot from the rows and settings that it saw, and name each that differs."""
        return verifying.verify(self._context, progress)
