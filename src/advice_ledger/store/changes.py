"""A value that changes when the queue, a pair or a grade does, read from the ends of a few indexes."""

import hashlib
from functools import cache
from typing import Any

from sqlalchemy import (
    Column,
    Connection,
    Executable,
    Select,
    Text,
    cast,
    func,
    literal_column,
    select,
    union_all,
)

from advice_ledger.store.tables.gate import alarms, policies, rulings, settings
from advice_ledger.store.tables.grades import snapshots
from advice_ledger.store.tables.records import (
    decisions,
    erasures,
    pairs,
    recommendations,
    retractions,
)
from advice_ledger.store.tables.reviews import reviews

# The latest instant alone would miss an import that began before a quick write and committed after it.
_LATEST_WRITES = 16


def load_change_token(connection: Connection) -> str:
    marks = sorted(map(repr, connection.execute(_marks())))
    return hashlib.sha256("".join(marks).encode()).hexdigest()[:16]


@cache
def _marks() -> Executable:
    stamped = (recommendations, decisions, pairs, retractions, snapshots)
    return union_all(
        *(_latest(table.c.recorded_at) for table in stamped),
        _latest(reviews.c.id),
        _latest(rulings.c.id),
        *(
            select(cast(func.count(), Text)).select_from(table)
            for table in (erasures, policies, settings, alarms)
        ),
    )


def _latest(column: Column[Any]) -> Select[str]:
    """Select a column's highest distinct values, with one step down its index for each."""
    highest = select(column).order_by(column.desc()).limit(literal_column("1"))
    first: Select[Any, int] = select(
        highest.scalar_subquery().label("mark"), literal_column("1").label("depth")
    )
    found = first.cte(f"latest_{column.table.name}", recursive=True)
    found = found.union_all(
        select(
            highest.where(column < found.c.mark).scalar_subquery(), found.c.depth + literal_column("1")
        ).where(found.c.mark.is_not(None), found.c.depth < literal_column(str(_LATEST_WRITES)))
    )
    return select(cast(found.c.mark, Text))
