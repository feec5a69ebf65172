"""Deleting facts, which the triggers allow only during an erasure."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Table, delete

from advice_ledger.records import Kind
from advice_ledger.store.tables.records import RECORD_TABLES, retractions


def delete_where(connection: Connection, table: Table, *conditions: ColumnElement[bool]) -> int:
    return connection.execute(delete(table).where(*conditions)).rowcount


def delete_records(connection: Connection, kind: Kind, ids: Select[Any]) -> int:
    """Delete every revision and retraction of some recommendations, decisions or pairs."""
    table = RECORD_TABLES[kind]
    delete_where(connection, retractions, retractions.c.kind == kind.value, retractions.c.id.in_(ids))
    return delete_where(connection, table, table.c.id.in_(ids.correlate(None)))
