"""Troubles that last a while, such as a failing sync."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, select, update

from advice_ledger.store.db.dialects import upsert
from advice_ledger.store.tables.events import troubles


class Trouble(NamedTuple):
    """`type` is that of the event that told of it, unless that event has several kinds of trouble."""

    type: str
    name: str
    summary: str
    since: datetime


def begin_trouble(connection: Connection, trouble: Trouble) -> bool:
    """Return `False` if it had begun already."""
    insert = upsert(connection.dialect.name, troubles).on_conflict_do_nothing().returning(troubles.c.name)
    return connection.scalar(insert, trouble._asdict()) is not None


def reword_trouble(connection: Connection, type: str, name: str, summary: str) -> None:
    connection.execute(update(troubles).filter_by(type=type, name=name).values(summary=summary))


def end_trouble(connection: Connection, type: str, name: str) -> bool:
    """Return `False` if there was none."""
    return connection.execute(delete(troubles).filter_by(type=type, name=name)).rowcount > 0


def load_troubles(connection: Connection, *types: str) -> list[Trouble]:
    query = select(troubles).where(troubles.c.type.in_(types)).order_by(troubles.c.type, troubles.c.name)
    return [Trouble(*row) for row in connection.execute(query)]
