"""The database's schema: its state, and upgrading it."""

from collections.abc import Mapping

from advice_ledger.ledger.context import HasContext
from advice_ledger.store.db.citus import distribute
from advice_ledger.store.db.schema import is_our_table, refuse_newer
from advice_ledger.stored.schema import SchemaStatus
from advice_ledger.values import check_integer


class SchemaMethods(HasContext):
    def schema_status(self) -> SchemaStatus:
        """Say whether the ledger is `missing`, `older` than this release, `current` or `newer`."""
        return self._context.database.status()

    def upgrade(self) -> SchemaStatus:
        """Set up the ledger's tables, or bring them up to this release. Any number of callers may try at once."""
        self._context.database.upgrade()
        return self.schema_status()

    def distribute(self, *, shard_count: int | None = None) -> bool:
        """Spread the observations over a Citus cluster, by subject. Return `False` if they are already."""
        if shard_count is not None:
            shard_count = check_integer(shard_count, "shard_count", minimum=1, maximum=64_000)
        return self._context.database.write(lambda each: distribute(each, shard_count), create=True)

    def upgrade_sql(self) -> str:
        """Return the SQL that `upgrade` would run, and run none of it."""
        from advice_ledger.store.db.migrations import migration_script

        database, status = self._context.database, self.schema_status()
        refuse_newer(status)
        return migration_script(database.dialect, database.schema_name, status.revision)


def include_name(name: str | None, type_: str, parent_names: Mapping[str, str | None]) -> bool:
    """Pass this as `context.configure(include_name=...)` in the application's `env.py`."""
    return type_ != "table" or not is_our_table(str(name))
