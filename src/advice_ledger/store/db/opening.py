"""The first statement of every transaction. One round trip bounds its waits and reads the schema's revision."""

from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, TextClause, text

from advice_ledger.store.db.dialects import on_postgresql, qualified_name
from advice_ledger.store.db.schema import version_table

# Writers share this lock and an upgrade takes it alone, so that no write spans an upgrade. It has the number of
# the version table, since ledgers in other schemas need not wait.
_UPGRADE_LOCK = "CAST(tableoid AS bigint) + 7020382891413454848"
_THEIRS_MS = "CAST(extract(epoch FROM CAST(current_setting('lock_timeout') AS interval)) * 1000 AS integer)"
_SHORTEN = f"set_config('lock_timeout', CAST(least(nullif({_THEIRS_MS}, 0), :wait_ms) AS text), true)"
_LIMIT_ONLY = text(f"SELECT {_THEIRS_MS}, {_SHORTEN}")


class Opening(NamedTuple):
    """`their_lock_ms` is PostgreSQL's `lock_timeout` as we found it, where 0 is none."""

    their_lock_ms: int = 0
    revision: str | None = None
    is_being_upgraded: bool = False


def open_ledger(connection: Connection, *, wait_seconds: float, writes: bool) -> Opening:
    if not on_postgresql(connection):
        found = connection.exec_driver_sql(f"SELECT version_num FROM {version_table.name}")
        return Opening(revision=found.scalar())
    statement = _opening(qualified_name(connection, version_table), writes=writes)
    row = connection.execute(statement, _wait(wait_seconds)).first()
    return Opening() if row is None else Opening(row[0], row[2], not row[3])


def open_database(connection: Connection, *, wait_seconds: float) -> Opening:
    """Like `open_ledger`, where there may be none."""
    if not on_postgresql(connection):
        return Opening()
    return Opening(connection.execute(_LIMIT_ONLY, _wait(wait_seconds)).one()[0])


def wait_for_writers(connection: Connection) -> None:
    """Before an upgrade, see out the writes that are under way, and keep new ones out until it ends."""
    if on_postgresql(connection):
        table = qualified_name(connection, version_table)
        connection.execute(text(f"SELECT CAST(pg_advisory_xact_lock({_UPGRADE_LOCK}) AS text) FROM {table}"))


@cache
def _opening(table: str, *, writes: bool) -> TextClause:
    may_go_on = f"pg_try_advisory_xact_lock_shared({_UPGRADE_LOCK})" if writes else "true"
    return text(f"SELECT {_THEIRS_MS}, {_SHORTEN}, version_num, {may_go_on} FROM {table}")


def _wait(seconds: float) -> dict[str, int]:
    return {"wait_ms": max(round(seconds * 1000), 1)}  # 0 would be for ever
