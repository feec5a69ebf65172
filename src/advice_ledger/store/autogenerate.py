"""Keeps an application's own Alembic from dropping the ledger's tables."""

from collections.abc import Mapping

from advice_ledger.store.schema import version_table
from advice_ledger.store.tables import TABLE_NAMES


def include_name(name: str | None, type_: str, parent_names: Mapping[str, str | None]) -> bool:
    """Pass this as `context.configure(include_name=...)` in the application's `env.py`."""
    return type_ != "table" or (name != version_table.name and name not in TABLE_NAMES)
