"""Building blocks for migrations. Released migrations call these, so what they emit must never change."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from alembic import op

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INSTANT = sa.DateTime(timezone=True).with_variant(sa.Text(), "sqlite")


def on_postgresql() -> bool:
    return op.get_context().dialect.name == "postgresql"


def required(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=False)


def optional(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_)


def stamp() -> list[sa.Column[Any]]:
    return [required("recorded_at", INSTANT), optional("recorded_by", KEY)]


def create_table(
    name: str, *parts: sa.schema.SchemaItem, key: Iterable[str], checks: dict[str, str] | None = None
) -> None:
    op.create_table(
        name,
        *parts,
        sa.PrimaryKeyConstraint(*key, name=f"{name}_pkey"),
        *(sa.CheckConstraint(rule, name=f"{name}_{what}_check") for what, rule in (checks or {}).items()),
    )


def create_partial_index(name: str, table: str, columns: list[str], *, where: str) -> None:
    op.create_index(name, table, columns, postgresql_where=sa.text(where), sqlite_where=sa.text(where))


def protect_facts(table: str) -> None:
    """Refuse every change to a table's rows, except deletion by a transaction that holds an erasure permit."""
    if on_postgresql():
        # For each statement, since TRUNCATE passes row triggers.
        op.execute(
            f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
            "FOR EACH STATEMENT EXECUTE FUNCTION ledger_refuse_change()"
        )
        return
    refuse = f"BEGIN SELECT RAISE(ABORT, '{table} is append-only: retract or correct the record'); END"
    op.execute(f"CREATE TRIGGER {table}_no_update BEFORE UPDATE ON {table} {refuse}")
    op.execute(
        f"CREATE TRIGGER {table}_no_delete BEFORE DELETE ON {table} "
        f"WHEN NOT EXISTS (SELECT 1 FROM ledger_erasure_permits) {refuse}"
    )
