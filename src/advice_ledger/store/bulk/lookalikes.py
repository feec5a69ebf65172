"""Stored rows that a file seems to have edited, though the edit has given them another key."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    FromClause,
    Select,
    Text,
    and_,
    cast,
    except_,
    func,
    literal_column,
    or_,
    select,
    tuple_,
)

from advice_ledger.records import Kind
from advice_ledger.store.bulk.staged import StagedRows, count_rows, has_rows
from advice_ledger.store.db.dialects import fenced, same
from advice_ledger.store.records.rows import standing
from advice_ledger.store.records.twins import MADE_FROM_CONTENT

# What still tells such a row from the others.
IDENTITY = {
    Kind.OBSERVATIONS: ("subject_id", "check_key", "observed_at"),
    Kind.DECISIONS: ("recommendation_id", "decided_at"),
    Kind.PAIRS: ("source", "group", "judged_at", "metadata"),
}
# A pair has no key of its own. Its other columns serve as one only if they differ in nearly every row, as a
# ticket's number does and a team's name does not.
_DISTINCT_SHARE = 0.9
# With fewer different confidences, two days' calls could have the same by chance.
_VARIED = 5


def may_have_lookalikes(rows: StagedRows) -> bool:
    return rows.kind in IDENTITY and has_rows(rows.connection, rows.target)


def are_told_apart(rows: StagedRows) -> bool:
    """Whether an edited row can be told from a new one."""
    if rows.kind is not Kind.PAIRS:
        return rows.kind in IDENTITY
    marks = select(*_marks(rows.table)).where(_is_marked(rows.table)).distinct().subquery()
    count = count_rows(rows.connection, marks)
    return count > 1 and count >= _DISTINCT_SHARE * rows.count()


def find_overlap(rows: StagedRows) -> tuple[int, bool]:
    """Count the rows without ids that are stored, if others are new. Say if new ones lie among them.

    A file that has only grown has its new rows at one end.
    """
    line, unnamed = rows.table.c.line, rows.table.c.id.like(MADE_FROM_CONTENT)
    stored = rows.are_stored(rows.as_any_revision)
    span = select(func.count(), func.min(line), func.max(line))
    known, first, last = rows.connection.execute(span.where(unnamed, stored)).one()
    if not known or known == rows.connection.scalar(select(func.count()).where(unnamed)):
        return 0, False
    among = rows.connection.execute(
        select(func.count()).where(unnamed, line.between(first, last))
    ).scalar_one()
    return known, among > known


def repeats_an_import(rows: StagedRows) -> bool:
    """Whether these pairs are new by their ids, yet have just the confidences of one earlier import's."""

    def summary(pairs: FromClause) -> Select[*tuple[Any, ...]]:
        # In whole numbers, whose sums do not depend on the order.
        millionths = cast(pairs.c.confidence * 1e6, BigInteger)
        sums = func.count(), func.sum(millionths), func.sum(millionths * millionths % 1_000_003)
        return select(*sums).where(pairs.c.id.like(MADE_FROM_CONTENT), pairs.c.confidence.is_not(None))

    connection = rows.connection
    variety = connection.execute(select(func.count(rows.table.c.confidence.distinct()))).scalar_one()
    if variety < _VARIED or has_rows(
        connection, rows.select().where(rows.are_stored(rows.as_any_revision)).subquery()
    ):
        return False
    earlier = summary(rows.target).where(standing(rows.kind)).group_by(rows.target.c.recorded_at)
    return has_rows(connection, earlier.intersect(summary(rows.table)).subquery())


def select_lookalikes(rows: StagedRows, chosen: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """Select the keys of standing rows that have a chosen row's identity, and are not staged themselves."""
    identity = IDENTITY[rows.kind]
    unnamed = and_(chosen, rows.table.c.id.like(MADE_FROM_CONTENT))
    stored = select(*rows.target.c[rows.key]).where(
        rows.target.c.id.like(MADE_FROM_CONTENT), standing(rows.kind)
    )
    if rows.kind is Kind.PAIRS:
        marks = _marks(rows.table)
        lone = select(*marks).where(_is_marked(rows.table)).group_by(*marks).having(func.count() == 1)
        alike = stored.where(tuple_(*_marks(rows.target)).in_(lone.intersect(select(*marks).where(unnamed))))
    else:
        places = fenced(select(*rows.table.c[identity]).where(unnamed).distinct()).subquery("places")
        alike = stored.join_from(places, rows.target, same(rows.target, places, *identity))
    staged = select(*rows.table.c[rows.key])
    return select(except_(select(fenced(alike).subquery("alike")), staged).subquery("lookalikes"))


def moved_from(places: FromClause, new: StagedRows) -> FromClause:
    """Return the keys of standing readings, of the subjects in `places`, that have a new row's id and time.

    A reading's subject and check are part of its key, so an edit of either makes a new reading.
    """
    its, marks = new.target.c, select(*new.table.c["id", "observed_at"]).where(new.part)
    alike = select(*its[new.key]).where(
        its.subject_id.in_(fenced(select(places.c.subject_id).distinct())),
        tuple_(its.id, its.observed_at).in_(fenced(marks)),
        standing(Kind.OBSERVATIONS),
    )
    return fenced(alike).subquery("alike")


def _marks(pairs: FromClause) -> list[ColumnElement[Any]]:
    """With no nulls, which a database cannot join by hashing."""
    return [func.coalesce(cast(pairs.c[name], Text), literal_column("''")) for name in IDENTITY[Kind.PAIRS]]


def _is_marked(pairs: FromClause) -> ColumnElement[bool]:
    return or_(pairs.c.metadata.is_not(None), pairs.c.judged_at.is_not(None))
