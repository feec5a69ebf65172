"""Saving answers, and telling cheaply whether anything that they rest on has changed."""

from collections.abc import Collection, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, RowMapping, Select, Table, delete, func, select, true, union_all, update

from advice_ledger.analysis.effect.answers import AnswerAction
from advice_ledger.analysis.effect.conclusion import KnownFrom
from advice_ledger.analysis.effect.plain import EffectFinding
from advice_ledger.analysis.effect.settings import Measure
from advice_ledger.analysis.effect.snapshots import AnswerSnapshot
from advice_ledger.records import Kind
from advice_ledger.store.db.dialects import same, take_lock
from advice_ledger.store.tables.answers import answer_heads, answers, last_count
from advice_ledger.store.tables.grades import heads, stored_settings
from advice_ledger.store.tables.records import erasures, observations, recommendations, retractions, series
from advice_ledger.store.tables.trials import assignments, stops, trials

# Past any of these, a count takes longer than a visitor should wait.
LARGE = {recommendations: 5000, assignments: 5000, observations: 50_000}


class LastCount(NamedTuple):
    id: str
    inputs: str
    as_of: datetime
    ripens_at: datetime | None
    contents: str


def _count(table: Table) -> Select[int]:
    return select(func.count()).select_from(table)


# Every write moves one of these. Clocks would miss a transaction that commits late.
_MARKS = (
    _count(erasures),
    *map(_count, (recommendations, stored_settings, trials, stops, assignments)),
    _count(retractions).where(retractions.c.kind == Kind.RECOMMENDATIONS.value),
    select(func.sum(heads.c.generation % 2**31 + 1)),  # it starts at random, so high that sums overflow
)
_LOCAL_MARKS = select(*(each.scalar_subquery() for each in _MARKS))


def load_marks(connection: Connection) -> list[int]:
    """Return numbers that change whenever an answer or a grade might. The first counts the erasures."""
    # Apart, because Citus may have spread the series.
    readings = connection.scalar(select(func.sum(series.c.version)))
    return [int(each or 0) for each in (*connection.execute(_LOCAL_MARKS).one(), readings)]


def is_large(connection: Connection) -> bool:
    beyond = (select(true()).select_from(table).offset(most).limit(1) for table, most in LARGE.items())
    return any(map(connection.scalar, beyond))


def load_last_count(connection: Connection) -> LastCount | None:
    row = connection.execute(select(last_count)).first()
    return None if row is None else LastCount._make(row)


def confirm_count(connection: Connection, id: str, as_of: datetime) -> None:
    connection.execute(update(last_count).filter_by(id=id).values(as_of=as_of))


def claim_answers(connection: Connection, *, after: str | None, erased: object) -> bool:
    """Make savers take turns. Return `False` if another count, or an erasure, has come since this one began."""
    take_lock(connection, "answers")
    now = connection.scalar(select(last_count.c.id)), connection.scalar(_count(erasures))
    return now == (after, erased)


def forget_count(connection: Connection) -> None:
    take_lock(connection, "answers")
    connection.execute(delete(last_count))


def save_count(
    connection: Connection, count: LastCount, current: Sequence[AnswerSnapshot], new: Sequence[AnswerSnapshot]
) -> None:
    """Call `claim_answers` first."""
    connection.execute(delete(last_count))
    connection.execute(last_count.insert(), count._asdict())
    connection.execute(delete(answer_heads))
    for table, snapshots in ((answer_heads, current), (answers, new)):
        if snapshots:
            connection.execute(table.insert(), list(map(_to_row, snapshots)))


def load_latest_snapshots(connection: Connection) -> dict[str | None, AnswerSnapshot]:
    newest = select(answers.c.check_key, func.max(answers.c.number).label("number"))
    found = newest.group_by(answers.c.check_key).subquery()
    rows = connection.execute(select(answers).join(found, same(answers, found, "check_key", "number")))
    return {each.check_key: each for each in map(_to_snapshot, rows.mappings())}


def load_history(connection: Connection, checks: Collection[str] | None) -> list[AnswerSnapshot]:
    query = select(answers).order_by(answers.c.check_key, answers.c.number)
    rows = connection.execute(query if checks is None else query.where(answers.c.check_key.in_(checks)))
    return list(map(_to_snapshot, rows.mappings()))


def load_last_advised(connection: Connection, checks: Collection[str]) -> dict[str, datetime]:
    """Return when advice on each of these checks was last logged, or a subject last joined its trial."""
    logged = union_all(
        select(*recommendations.c["check_key", "recorded_at"]),
        select(trials.c.check_key, assignments.c.recorded_at).join_from(assignments, trials),
    ).subquery()
    query = select(logged.c.check_key, func.max(logged.c.recorded_at)).where(logged.c.check_key.in_(checks))
    return (
        {row[0]: row[1] for row in connection.execute(query.group_by(logged.c.check_key))} if checks else {}
    )


_RANGES = {"interval": "effect", "net_interval": "net"}
_WORDS = {
    "finding": EffectFinding,
    "previous_finding": EffectFinding,
    "action": AnswerAction,
    "known_from": KnownFrom,
    "measure": Measure,
}


def _to_row(snapshot: AnswerSnapshot) -> dict[str, Any]:
    row = {each.name: getattr(snapshot, each.name) for each in fields(snapshot)}
    for field, column in _RANGES.items():
        row[f"{column}_low"], row[f"{column}_high"] = row.pop(field) or (None, None)
    return (
        row | {name: row[name] and row[name].value for name in _WORDS} | {"check_key": row["check_key"] or ""}
    )


def _to_snapshot(found: RowMapping) -> AnswerSnapshot:
    row: dict[str, Any] = {**found, "check_key": found["check_key"] or None}
    for field, column in _RANGES.items():
        low, high = row.pop(f"{column}_low"), row.pop(f"{column}_high")
        row[field] = None if low is None else (low, high)
    row.update({name: row[name] and kind(row[name]) for name, kind in _WORDS.items()})
    return AnswerSnapshot(**row)
