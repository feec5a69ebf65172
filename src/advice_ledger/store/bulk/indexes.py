"""Filling an empty PostgreSQL table and then building its indexes, which is twice as fast as the reverse.

It all happens in the transaction, so a kill leaves the indexes in place. Others wait for the commit.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Table, text
from sqlalchemy.exc import DBAPIError

from advice_ledger.store.bulk.staged import has_rows
from advice_ledger.store.db.dialects import on_postgresql, qualified_name, try_lock
from advice_ledger.store.db.waits import FILLING_LOCK

# Fewer rows gain nothing that is worth holding up readers. More could keep others waiting for minutes.
WORTHWHILE_ROWS = range(50_000, 2_000_001)

# How to drop and to make again each of our indexes, and the foreign keys that rest on them. An index that
# someone has moved, described or given a role has more to it than its definition, so it stays.
_STATEMENTS = text("""
    WITH ours AS (
        SELECT indexrelid, indisprimary FROM pg_catalog.pg_index
        JOIN pg_catalog.pg_class AS index ON index.oid = indexrelid
        JOIN pg_catalog.pg_class AS owner ON owner.oid = indrelid
        WHERE indrelid = to_regclass(:table) AND index.relname = ANY(CAST(:names AS text[]))
            AND owner.relkind = 'r' AND pg_has_role(owner.relowner, 'USAGE') AND NOT owner.relrowsecurity
            AND index.reltablespace = 0 AND current_setting('default_tablespace') = ''
            AND NOT indisreplident AND NOT indisclustered AND obj_description(indexrelid, 'pg_class') IS NULL
            AND (NOT indisprimary OR index.reloptions IS NULL)
    )
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', CAST(conrelid AS regclass), conname),
        format('ALTER TABLE %s ADD CONSTRAINT %I %s', CAST(conrelid AS regclass), conname, pg_get_constraintdef(oid)),
        contype = 'p' AS is_last
    FROM ours JOIN pg_catalog.pg_constraint ON conindid = indexrelid
    UNION ALL
    SELECT format('DROP INDEX %s', CAST(indexrelid AS regclass)), pg_get_indexdef(indexrelid), false
    FROM ours WHERE NOT indisprimary
    ORDER BY is_last
""")


@contextmanager
def indexing_afterwards(connection: Connection, table: Table, rows: int) -> Iterator[bool]:
    """Use it around the insertion of `rows` rows. After an error, the caller's rollback restores the indexes.

    Yields whether the table is empty, and ours alone until the commit.
    """
    remakes = (
        _drop_indexes(connection, table) if rows in WORTHWHILE_ROWS and on_postgresql(connection) else []
    )
    yield bool(remakes)
    for statement in remakes:
        _run(connection, statement)


def _drop_indexes(connection: Connection, table: Table) -> list[str]:
    name = qualified_name(connection, table)
    names = [table.primary_key.name, *(index.name for index in table.indexes)]
    if has_rows(connection, table):
        return []
    statements = connection.execute(_STATEMENTS, {"table": name, "names": names}).all()
    if not statements:
        return []
    try:
        with connection.begin_nested() as attempt:
            # Waiting for a reader would hold up everyone who came later.
            _run(connection, f"LOCK TABLE {name} IN ACCESS EXCLUSIVE MODE NOWAIT")
            if has_rows(connection, table) or not try_lock(connection, FILLING_LOCK):
                attempt.rollback()
                return []
            for drop, _, _ in statements:
                _run(connection, drop)
            # A trial, since owning a table is not enough to create in its schema.
            with connection.begin_nested() as trial:
                for _, remake, _ in reversed(statements):
                    _run(connection, remake)
                trial.rollback()
    except DBAPIError:  # it is in use, or something of the application's depends on an index
        return []
    return [remake for _, remake, _ in reversed(statements)]


def _run(connection: Connection, statement: str) -> None:
    connection.execute(text(statement.replace(":", r"\:")))
