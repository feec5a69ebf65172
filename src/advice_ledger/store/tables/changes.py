"""Bookkeeping that says who has written lately. Triggers keep it, on PostgreSQL only."""

from sqlalchemy import BigInteger, Column, Table

from advice_ledger.store.tables.base import metadata

RULES_SLOT = 0

# `mark` is the latest transaction that wrote. `slot` is its server process, or `RULES_SLOT` if it added a gate
# policy, gate settings, an alarm or a token.
changes = Table(
    "ledger_changes",
    metadata,
    Column("slot", BigInteger, primary_key=True, autoincrement=False),
    Column("mark", BigInteger, nullable=False),
    info={"exported": False},
)
