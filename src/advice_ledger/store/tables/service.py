"""What the server keeps: tokens, sign-ins, webhooks and their outbox. None of it is exported."""

from sqlalchemy import Column, Index, Integer, Table, Text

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
    one_of("scope", ["read", "write"]),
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

# Signing needs the secret itself, so it cannot be hashed as a token is.
webhooks = Table(
    "ledger_webhooks",
    metadata,
    Column("name", Key, primary_key=True),
    Column("url", Text, nullable=False),
    Column("secret", Text, nullable=False),
    *stamp_columns(),
    Column("paused_until", Instant),
    Column("disabled_at", Instant),
    info=_PRIVATE,
)

# A row names a snapshot and goes once it is delivered. The message is built when it is sent.
outbox = Table(
    "ledger_outbox",
    metadata,
    Column("webhook", Key, primary_key=True),
    Column("decision_id", Key, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("attempts", Integer, nullable=False),
    Column("due_at", Instant, nullable=False),
    Column("last_error", Text),
    Index("ledger_outbox_due", "webhook", "due_at", "decision_id", "number"),
    info=_PRIVATE,
)
