"""The gate's part in erasing a subject."""

from sqlalchemy import Connection, select

from advice_ledger.records import Kind
from advice_ledger.store.deleting import delete_records, delete_where
from advice_ledger.store.sql import on_postgresql, qualified_name
from advice_ledger.store.tables.gate import entities, rulings


def erase_entity(connection: Connection, entity_id: str) -> dict[str, int]:
    """Delete what the gate holds about an entity, under an erasure permit. Return the counts by name."""
    if on_postgresql(connection):  # or a ruling that is under way would outlive the erasure
        connection.exec_driver_sql(f"LOCK TABLE {qualified_name(connection, entities)} IN EXCLUSIVE MODE")
    about_it = rulings.c.entity_id == entity_id
    delete_where(connection, entities, entities.c.entity_id == entity_id)
    return {
        "pairs": delete_records(connection, Kind.PAIRS, select(rulings.c.id).where(about_it)),
        "rulings": delete_where(connection, rulings, about_it),
    }
