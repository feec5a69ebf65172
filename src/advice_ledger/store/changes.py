"""Noticing other writers, by the order of their commits and never by their clocks."""

import hashlib

from sqlalchemy import Connection, func, literal_column, select, union_all

from advice_ledger.store.db.dialects import on_postgresql
from advice_ledger.store.tables.answers import last_count
from advice_ledger.store.tables.changes import RULES_SLOT, changes
from advice_ledger.store.tables.events import troubles
from advice_ledger.store.tables.gate import alarms, policies, rulings, settings
from advice_ledger.store.tables.grades import snapshots
from advice_ledger.store.tables.records import decisions, erasures, pairs, recommendations, retractions
from advice_ledger.store.tables.reviews import reviews

# On PostgreSQL, a trigger on each marks its writer.
_WATCHED = (recommendations, decisions, pairs, retractions, snapshots, reviews, rulings, erasures)
_MARKS = select(changes).order_by(changes.c.slot)
# SQLite's writers take turns, so its row ids rise in the order of their commits.
_LAST_ROWS = select(
    *(
        select(func.max(literal_column("rowid"))).select_from(table).scalar_subquery()
        for table in (*_WATCHED, policies, settings, alarms)
    )
)
# What the overview shows besides. Each table has only a few rows.
_NEWS = union_all(select(last_count.c.id), select(troubles.c.name)).order_by("id")
_LOCK_RULES = select(changes).filter_by(slot=RULES_SLOT).with_for_update(read=True, skip_locked=True)


def load_change_token(connection: Connection) -> str:
    """Return a value that changes when the queue, a pair, a grade, the saved answers or the gate does."""
    marks = connection.execute(_MARKS if on_postgresql(connection) else _LAST_ROWS).all()
    return hashlib.sha256(repr([*marks, *connection.execute(_NEWS)]).encode()).hexdigest()[:16]


def require_current_rules(connection: Connection) -> None:
    """Fail a transaction that reads one moment, if it has missed a change of the rules, such as a hold.

    PostgreSQL refuses it the lock of a row that has changed since.
    """
    with connection.begin_nested() as savepoint:
        connection.execute(_LOCK_RULES)
        savepoint.rollback()  # or nobody could change the rules until the caller commits
