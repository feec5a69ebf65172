"""Who is told of events, the messages that wait for them, and the troubles that they have heard of."""

from sqlalchemy import Column, Index, Integer, Table, Text

from advice_ledger.store.tables.base import Instant, Key, metadata, stamp_columns

_PRIVATE = {"exported": False}

# Signing needs the secret itself, so it cannot be hashed as a token is.
webhooks = Table(
    "ledger_webhooks",
    metadata,
    Column("name", Key, primary_key=True),
    Column("url", Text, nullable=False),
    Column("secret", Text, nullable=False),  # empty for mail and chat
    *stamp_columns(),
    Column("paused_until", Instant),
    Column("disabled_at", Instant),
    Column("events", Text, nullable=False, server_default="verdict.changed"),  # joined by commas
    info=_PRIVATE,
)

# A row goes once it is delivered. For a change of verdict it names the snapshot, by its decision and number, and
# the message is built when it is sent. Any other has an id of its own, the number 0, and its message.
outbox = Table(
    "ledger_outbox",
    metadata,
    Column("webhook", Key, primary_key=True),
    Column("item_id", Key, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("attempts", Integer, nullable=False),
    Column("due_at", Instant, nullable=False),
    Column("last_error", Text),
    Column("message", Text),  # JSON
    Column("report", Text),  # HTML
    Index("ledger_outbox_due", "webhook", "due_at", "item_id", "number"),
    info=_PRIVATE,
)

# A row lasts as long as its trouble, so that each spell of it is told once.
troubles = Table(
    "ledger_troubles",
    metadata,
    Column("type", Key, primary_key=True),
    Column("name", Key, primary_key=True),
    Column("summary", Text, nullable=False),
    Column("since", Instant, nullable=False),
    info=_PRIVATE,
)
