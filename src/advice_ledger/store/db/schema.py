"""Which revision of the schema a database has. Asking imports no Alembic."""

from sqlalchemy import Column, Connection, MetaData, Table, Text, select, text

from advice_ledger.errors import SchemaError
from advice_ledger.store.db.dialects import on_postgresql
from advice_ledger.store.tables import metadata
from advice_ledger.stored.schema import REVISIONS as REVISIONS
from advice_ledger.stored.schema import SchemaStatus as SchemaStatus
from advice_ledger.stored.schema import State as State
from advice_ledger.text import show

# Of the tables that only schema 0005 has.
RETIRED_PREFIX = "ledger_search_"

version_table = Table("ledger_schema_version", MetaData(), Column("version_num", Text))


def status_of(database_name: str, revision: str | None) -> SchemaStatus:
    state: State = "missing" if revision is None else "newer"
    if revision in REVISIONS:
        state = "current" if revision == REVISIONS[-1] else "older"
    return SchemaStatus(database=database_name, state=state, revision=revision)


def load_revision(connection: Connection) -> str | None:
    if not _has_version_table(connection):
        return None
    revision: str | None = connection.scalar(select(version_table.c.version_num))
    return revision


def refuse_newer(status: SchemaStatus) -> None:
    if status.state == "newer":
        raise SchemaError(
            f"the ledger at {status.database} has schema {show(status.revision)}, which is newer than this "
            f"release knows ({status.head}); install a newer advice-ledger"
        )


def refuse_older(status: SchemaStatus) -> None:
    if status.state == "older":
        raise SchemaError(
            f"the ledger at {status.database} has schema {status.revision} and this release needs "
            f"{status.head}; back it up, then run: advice-ledger db upgrade"
        )


def _has_version_table(connection: Connection) -> bool:
    if not on_postgresql(connection):
        query = text("SELECT 1 FROM sqlite_master WHERE name = :name")
        return connection.scalar(query, {"name": version_table.name}) is not None
    # A query sees a table that was committed while we waited for a lock. The catalogue's cache may not.
    query = text(
        "SELECT 1 FROM pg_catalog.pg_tables WHERE tablename = :name AND "
        "coalesce(schemaname = CAST(:schema AS text), schemaname = ANY(current_schemas(false)))"
    )
    parameters = {"name": version_table.name, "schema": connection.schema_for_object(version_table)}
    return connection.scalar(query, parameters) is not None


def is_our_table(name: str) -> bool:
    return name in (version_table.name, *metadata.tables) or name.startswith(RETIRED_PREFIX)
