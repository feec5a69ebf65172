"""What the server keeps: tokens and sign-ins. Neither is exported."""

from sqlalchemy import Column, Table, Text

from advice_ledger.store.tables.base import Instant, Key, metadata, one_of, stamp_columns

_PRIVATE = {"exported": False}

# A revoked token keeps its row, so that its name, which stands in `recorded_by`, keeps its meaning.
tokens = Table(
    "ledger_tokens",
    metadata,
    Column("digest", Key, primary_key=True),
    Column("name", Key, nullable=False),
    Column("scope", Text, nullable=False),
    Column("revoked_at", Instant),
    *stamp_columns(),
    one_of("scope", ["read", "write", "engine", "review"]),
    info=_PRIVATE,
)

sign_ins = Table(
    "ledger_sign_ins",
    metadata,
    Column("digest", Key, primary_key=True),
    Column("token_digest", Key, nullable=False),
    Column("expires_at", Instant, nullable=False),
    info=_PRIVATE,
)
