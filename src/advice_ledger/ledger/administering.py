"""The database's schema: its state, and upgrading it."""

from advice_ledger.ledger.context import HasContext
from advice_ledger.store.schema import SchemaStatus, refuse_newer


class SchemaMethods(HasContext):
    def schema_status(self) -> SchemaStatus:
        """Say whether the ledger is `missing`, `older` than this release, `current` or `newer`."""
        return self._context.database.status()

    def upgrade(self) -> SchemaStatus:
        """Set up the ledger's tables, or bring them up to this release. Any number of callers may try at once."""
        self._context.database.upgrade()
        return self.schema_status()

    def upgrade_sql(self) -> str:
        """Return the SQL that `upgrade` would run, and run none of it."""
        from advice_ledger.store.migrating import migration_script

        database, status = self._context.database, self.schema_status()
        refuse_newer(status)
        return migration_script(database.dialect, database.schema_name, status.revision)
