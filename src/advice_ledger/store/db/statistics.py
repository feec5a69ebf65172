"""Keeping PostgreSQL's planner informed during bulk work, which autovacuum is too late for."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Table, func, select, text

from advice_ledger.store.db.dialects import on_postgresql, qualified_name
from advice_ledger.store.tables.grades import heads, snapshots
from advice_ledger.store.tables.records import series

# Below this many rows, no plan is slow.
BULK_ROWS = 500
GRADED_TABLES = (heads, series, snapshots)

# Autovacuum cannot see an open transaction's rows. If it comes by during a first import, or after one that
# failed, it records pages with no rows. The planner then expects one row at any size, and joins in square time.
_OUTGROWN = text("""
    SELECT name FROM unnest(CAST(:names AS text[])) AS name
    JOIN pg_catalog.pg_class ON oid = to_regclass(name)
    WHERE pg_relation_size(oid) / CAST(current_setting('block_size') AS integer) > greatest(4, 2 * relpages)
        OR reltuples BETWEEN 0 AND relpages - 1
""")


def analyse_outgrown(connection: Connection, *tables: Table) -> None:
    """Refresh the statistics that are far off. Those of a distributed table are out of sight, on the workers."""
    if on_postgresql(connection):
        by_name = {qualified_name(connection, table): table for table in tables}
        for name in connection.scalars(_OUTGROWN, {"names": list(by_name)}).all():
            analyse(connection, by_name[name])


def analyse(connection: Connection, table: Table) -> None:
    """For a role that does not own the table, the server skips it."""
    if on_postgresql(connection):
        connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {qualified_name(connection, table)}")


@contextmanager
def planned_for_counting(connection: Connection) -> Iterator[None]:
    """For a count of many rows in few groups, by keys that are computed.

    The planner expects a group for each row. It would sort the table on disk, in one process, and first spend
    longer compiling the query than that saves. The settings are put back, since the transaction may be the caller's.
    """
    if not on_postgresql(connection):
        yield
        return
    wanted = {"enable_sort": "off", "jit": "off", "parallel_tuple_cost": "0.01", "work_mem": "64MB"}
    before = dict(
        zip(wanted, connection.execute(select(*map(func.current_setting, wanted))).one(), strict=True)
    )
    if before["work_mem"] != "4MB":  # someone chose it
        del wanted["work_mem"]
    connection.execute(select(*(func.set_config(*each, True) for each in wanted.items())))
    yield
    connection.execute(select(*(func.set_config(*each, True) for each in before.items())))
