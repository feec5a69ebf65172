"""A filter of grades, as conditions on heads, their series and their latest snapshots."""

from typing import NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, TextClause, func, literal, or_

from advice_ledger.analysis.grading.filters import GradeFilter
from advice_ledger.analysis.grading.settings import GradePolicy
from advice_ledger.store.heads import is_stale
from advice_ledger.store.sql import contains, leading, lower_as_keys, on_postgresql
from advice_ledger.store.tables.grades import heads, snapshots
from advice_ledger.store.tables.reviews import MIGHT_BE

_SEARCHED = [
    func.lower(heads.c[name])
    for name in ("decision_id", "recommendation_id", "subject_id", "check_key", "source")
]


class Conditions(NamedTuple):
    """The search texts can stand in for `by_name`, and know nothing of `by_state`."""

    by_name: list[ColumnElement[bool]]
    by_state: list[ColumnElement[bool] | TextClause]
    needs_snapshots: bool
    order: list[Column[str]]  # always that of the ids


def to_conditions(connection: Connection, wanted: GradeFilter, policy: GradePolicy) -> Conditions:
    by_subject, by_finding = wanted.subject_id is not None, wanted.finding in MIGHT_BE
    by_state: list[ColumnElement[bool] | TextClause] = [~heads.c.retracted]
    # SQLite starts from the table that gives the order, and the indexes of findings are on the snapshots.
    order = [(snapshots if by_finding and not by_subject else heads).c.decision_id]
    if by_subject:
        by_state.append(heads.c.subject_id == wanted.subject_id)
    if wanted.finding in MIGHT_BE:
        by_state.append(MIGHT_BE[wanted.finding])
    if wanted.verdict is not None and (by_subject or by_finding):
        # With no statistics, SQLite would prefer the verdict's index to theirs. An expression hides it.
        verdict = heads.c.verdict if on_postgresql(connection) else func.coalesce(heads.c.verdict, "")
        by_state.append(verdict == wanted.verdict.value)
    elif wanted.verdict is not None:
        by_state.append(leading(heads.c.verdict, wanted.verdict.value))
        order.insert(0, heads.c.verdict)
    if wanted.stale is not None:
        by_state.append(is_stale(policy) if wanted.stale else ~is_stale(policy))
    if wanted.changed_since is not None:
        by_state.append(snapshots.c.recorded_at >= wanted.changed_since)
    needs_snapshots = by_finding or wanted.changed_since is not None
    return Conditions(_by_name(connection.dialect.name, wanted), by_state, needs_snapshots, order)


def _by_name(dialect: str, wanted: GradeFilter) -> list[ColumnElement[bool]]:
    conditions = [
        heads.c[name] == str(value)
        for name in ("status", "check_key", "source")
        if (value := getattr(wanted, name)) is not None
    ]
    if wanted.search:
        part = literal(lower_as_keys(wanted.search))
        conditions.append(or_(*(contains(dialect, name, part) for name in _SEARCHED)))
    return conditions
