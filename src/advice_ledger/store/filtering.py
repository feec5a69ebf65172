"""A filter of grades, as conditions on heads, their series and their latest snapshots."""

from typing import NamedTuple

from sqlalchemy import Column, ColumnElement, TextClause, func, literal, or_

from advice_ledger.analysis.grading.filters import GradeFilter
from advice_ledger.analysis.grading.settings import GradePolicy
from advice_ledger.store.heads import is_stale
from advice_ledger.store.sql import contains, leading, lower_as_keys, unseen
from advice_ledger.store.tables.grades import heads, snapshots
from advice_ledger.store.tables.reviews import MIGHT_BE
from advice_ledger.store.tables.search import SEARCHED_NAMES

_SEARCHED = [func.lower(heads.c[name]) for name in SEARCHED_NAMES]


class Conditions(NamedTuple):
    """A filter in SQL. Those `by_name` can also be looked up in the search texts, and those `by_state` cannot."""

    by_name: dict[str, ColumnElement[bool]]  # by the filter's field
    by_state: list[ColumnElement[bool] | TextClause]
    needs_snapshots: bool
    order: list[Column[str]]  # always that of the ids

    def limit_of(self, count: int) -> ColumnElement[int] | int:
        """PostgreSQL takes a finding to be rare, so if it saw the limit it might sort them all."""
        return unseen(literal(count)) if self.needs_snapshots else count


def to_conditions(dialect: str, wanted: GradeFilter, policy: GradePolicy) -> Conditions:
    by_state: list[ColumnElement[bool] | TextClause] = [~heads.c.retracted]
    might_be = MIGHT_BE.get(wanted.finding or "")
    if might_be is not None:
        by_state.append(might_be)
    if wanted.stale is not None:
        by_state.append(is_stale(policy) if wanted.stale else ~is_stale(policy))
    if wanted.changed_since is not None:
        by_state.append(snapshots.c.recorded_at >= wanted.changed_since)
    # The planner starts from the table that gives the order, and the indexes of findings are on the snapshots.
    leader = snapshots if might_be is not None and wanted.subject_id is None else heads
    order = [leader.c.decision_id]
    if wanted.subject_id is not None:
        by_state.append(heads.c.subject_id == wanted.subject_id)
        if wanted.verdict is not None:
            # SQLite would prefer the verdict's index to the subject's. An expression hides it.
            by_state.append(func.coalesce(heads.c.verdict, "") == wanted.verdict.value)
    elif wanted.verdict is not None:
        by_state.append(leading(leader.c.verdict, wanted.verdict.value))
        order.insert(0, leader.c.verdict)
    needs_snapshots = might_be is not None or wanted.changed_since is not None
    return Conditions(_by_name(dialect, wanted), by_state, needs_snapshots, order)


def _by_name(dialect: str, wanted: GradeFilter) -> dict[str, ColumnElement[bool]]:
    # The planner has no index for these, and for a value that it knew to be rare it would read every head.
    conditions = {
        name: heads.c[name] == unseen(literal(str(value)))
        for name in ("status", "check_key", "source")
        if (value := getattr(wanted, name)) is not None
    }
    if wanted.search:
        part = literal(lower_as_keys(wanted.search))
        conditions["search"] = or_(*(contains(dialect, name, part) for name in _SEARCHED))
    return conditions
