"""A distributed ledger on the cluster that ADVICE_LEDGER_TEST_CITUS_URL names. Any ledger there is wiped."""

import os

import psycopg

from advice_ledger import Ledger
from advice_ledger.store.db.schema import REVISIONS
from advice_ledger.store.tables import metadata
from tests.support.postgres import plain_url

CITUS_URL = plain_url(given) if (given := os.environ.get("ADVICE_LEDGER_TEST_CITUS_URL")) else None


def drop():
    with psycopg.connect(CITUS_URL, autocommit=True) as connection:
        for name in (*metadata.tables, "ledger_schema_version"):
            connection.execute(f"DROP TABLE IF EXISTS {name} CASCADE")
        for (name,) in connection.execute(
            "SELECT proname FROM pg_proc WHERE proname ~ '^ledger_'"
        ).fetchall():
            connection.execute(f"DROP FUNCTION {name}")


def rebuild():
    drop()
    with Ledger.open(CITUS_URL) as ledger:
        ledger.upgrade()
        ledger.distribute(shard_count=4)


def clear():
    """Much quicker than `rebuild`."""
    with psycopg.connect(CITUS_URL) as connection:
        connection.execute("ANALYZE ledger_observations")  # for the reason that `erase` does
        connection.execute("INSERT INTO ledger_erasure_permits VALUES ('tests')")
        names = [table.name for table in reversed(metadata.sorted_tables)]
        for name in sorted(names, key=lambda name: name == "ledger_erasure_permits"):
            connection.execute(f"DELETE FROM {name}")
        connection.execute("UPDATE ledger_schema_version SET version_num = %s", REVISIONS[-1:])
