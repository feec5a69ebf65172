"""Running the Alembic migrations, on a connection or as a script."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, Dialect, func, select, text
from sqlalchemy.schema import CreateSchema

from advice_ledger.store.db.dialects import POSTGRESQL
from advice_ledger.store.db.schema import version_table

# Alembic keeps the running migration in module globals.
_ALEMBIC_LOCK = threading.Lock()
# Where the ledger is, or would go. A search path with "$user" in it would mean another place to another role.
_HOME = """
    SELECT coalesce((
        SELECT nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE pg_class.oid = to_regclass('ledger_schema_version')
    ), current_schema())
"""


def migrations_folder() -> Path:
    package = Path(__file__).resolve().parents[2]
    in_wheel = package / "_migrations"
    return in_wheel if in_wheel.is_dir() else package.parents[1] / "migrations"


def migrate(connection: Connection, revision: str = "head") -> None:
    """Upgrade inside the connection's transaction. The caller holds the database's migration lock."""
    schema = connection.schema_for_object(version_table)
    with _ALEMBIC_LOCK, _creating_in(connection, schema):
        command.upgrade(_config(connection=connection), revision)


def migration_script(dialect: Dialect, schema: str | None, current: str | None) -> str:
    """Return the SQL that upgrades from `current`, for someone with more rights to run."""
    script = io.StringIO()
    script.write("BEGIN;\n\n")
    if schema is not None:
        quoted = '"' + schema.replace('"', '""') + '"'
        script.write(f"CREATE SCHEMA IF NOT EXISTS {quoted};\n\nSET LOCAL search_path TO {quoted};\n\n")
    elif dialect.name == POSTGRESQL:
        script.write(f"SELECT set_config('search_path', quote_ident(({_HOME})), true);\n\n")
    config = _config(
        dialect_name=dialect.name,
        dialect_opts={"paramstyle": "named"},
        output_buffer=script,
        literal_binds=True,
        transactional_ddl=False,
    )
    with _ALEMBIC_LOCK:
        command.upgrade(config, f"{current}:head" if current else "head", sql=True)
    return script.getvalue() + "COMMIT;\n"


def _config(**options: Any) -> Config:
    config = Config(attributes={"options": {"version_table": version_table.name, **options}})
    config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
    return config


@contextmanager
def _creating_in(connection: Connection, schema: str | None) -> Iterator[None]:
    """Point unqualified names at the schema, so that migrations need not mention it."""
    if connection.dialect.name != POSTGRESQL or (schema := schema or connection.scalar(text(_HOME))) is None:
        yield
        return
    # Even IF NOT EXISTS needs the right to create schemas.
    if not connection.scalar(text("SELECT 1 FROM pg_namespace WHERE nspname = :name"), {"name": schema}):
        connection.execute(CreateSchema(schema))
    search_path = connection.scalar(select(func.current_setting("search_path")))
    connection.execute(select(func.set_config("search_path", func.quote_ident(schema), True)))
    yield
    connection.execute(select(func.set_config("search_path", search_path, True)))
