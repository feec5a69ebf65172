"""Spreading the big tables over a Citus cluster, by subject."""

from sqlalchemy import Connection, text

from advice_ledger.errors import LedgerError
from advice_ledger.store.db.dialects import on_postgresql, qualified_name, take_lock
from advice_ledger.store.tables.records import observation_retractions, observations, series

_FACTS = (observations, observation_retractions)
_OTHER_WRITERS = text("""
    SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    FROM pg_class, aclexplode(relacl) WHERE oid = CAST(:name AS regclass) AND grantee <> relowner
""")


def is_distributed(connection: Connection) -> bool:
    if not _has_citus(connection):
        return False
    query = text(
        "SELECT 1 FROM pg_dist_partition WHERE logicalrelid = to_regclass(:name) AND partmethod = 'h'"
    )
    return connection.scalar(query, {"name": qualified_name(connection, observations)}) is not None


def distribute(connection: Connection, shard_count: int | None) -> bool:
    """Distribute the tables and move their rows to the workers. Return `False` if that was done before."""
    if not _has_citus(connection):
        raise LedgerError(
            "only a PostgreSQL database with the Citus extension can be distributed; "
            "run CREATE EXTENSION citus on the coordinator and the workers, and add the workers first",
            code="citus_missing",
        )
    take_lock(connection, "migrate")
    if is_distributed(connection):
        return False
    # Tables that a foreign key ties together cannot be distributed in parallel within one transaction.
    connection.exec_driver_sql("SET LOCAL citus.multi_shard_modify_mode = sequential")
    _replace_triggers_with_grants(connection)
    first, *others = (qualified_name(connection, table) for table in (series, *_FACTS))
    create = "SELECT create_distributed_table(CAST(:name AS regclass), 'subject_id', {})"
    connection.execute(text(create.format("shard_count => :count")), {"name": first, "count": shard_count})
    for name in others:
        connection.execute(text(create.format("colocate_with => :first")), {"name": name, "first": first})
    # The coordinator's old copies would otherwise outlive an erasure.
    for name in (first, *others):
        connection.execute(
            text("SELECT truncate_local_data_after_distributing_table(CAST(:name AS regclass))"),
            {"name": name},
        )
    return True


def _has_citus(connection: Connection) -> bool:
    query = text("SELECT 1 FROM pg_extension WHERE extname = 'citus'")
    return on_postgresql(connection) and connection.scalar(query) is not None


def _replace_triggers_with_grants(connection: Connection) -> None:
    """Citus refuses triggers on distributed tables. From here on, only their owner can change these facts."""
    for table in _FACTS:
        name = qualified_name(connection, table)
        connection.exec_driver_sql(f"DROP TRIGGER {table.name}_append_only ON {name}")
        for role in connection.scalars(_OTHER_WRITERS, {"name": name}).all():
            connection.exec_driver_sql(
                f"REVOKE UPDATE, DELETE, TRUNCATE ON {name} FROM {role.replace('%', '%%')}"
            )
