"""What each sync has brought. Both tables are bookkeeping."""

from sqlalchemy import BigInteger, Column, Integer, Table, Text

from advice_ledger.store.tables.base import Key, metadata

syncs = Table(
    "ledger_syncs",
    metadata,
    Column("name", Key, primary_key=True),
    Column("source", Text, nullable=False),
    # JSON: a bookmark for each query with a cursor, by a digest of the query and its mapping.
    Column("cursors", Text, nullable=False),
    Column("version", BigInteger, nullable=False),
    # JSON: how many decimal places each column's numbers had when it was first read as text.
    Column("scales", Text),
    # How many of its records were erased since its last run.
    Column("erased", Integer),
)

# A row for each record that a sync's source holds. Only observations fill in the subject and the check.
synced_rows = Table(
    "ledger_synced_rows",
    metadata,
    Column("sync", Key, primary_key=True),
    Column("kind", Key, primary_key=True),
    Column("subject_id", Key, primary_key=True),
    Column("check_key", Key, primary_key=True),
    Column("id", Key, primary_key=True),
    # The revision that says what the source last said. Any later one was made in the ledger. 0 is unknown.
    Column("revision", Integer, nullable=False),
    # Of the source's row, where the query has a cursor.
    Column("checksum", BigInteger),
    sqlite_with_rowid=False,
)
