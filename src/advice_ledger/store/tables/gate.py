"""The gate's policies, settings, entity states and rulings."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKeyConstraint,
    Index,
    Integer,
    Table,
    Text,
    text,
)

from advice_ledger.store.tables.base import FACTS, Instant, Key, metadata, one_of, stamp_columns

# A policy is text, or else a hand-built chart as JSON. The highest version is in force.
# A threshold policy's text is the word "threshold", which no other policy's can be.
policies = Table(
    "ledger_gate_policies",
    metadata,
    Column("policy", Key, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("text", Text),
    Column("chart", Text),
    Column("fingerprint", Text, nullable=False),
    *stamp_columns(),
    Column("terms", Text),  # what counts as the truth; none means the outcome, with no wait
    CheckConstraint("(text IS NULL) <> (chart IS NULL)", name="form"),
    info=FACTS,
)

# Numbered apart from their policy, so that editing it neither drops a certificate nor mends a broken one.
settings = Table(
    "ledger_gate_settings",
    metadata,
    Column("policy", Key, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("certificate", Integer),  # the version at which these bars were certified
    Column("max_risk", Double),
    Column("ever_certified", Boolean, nullable=False),
    *stamp_columns(),
    # Last, because they are long and SQLite reads a row from its start.
    Column("provenance", Text),
    Column("settings", Text, nullable=False),
    # All that are in force, the newest last. An earlier release's row has only `certificate`.
    Column("certificates", Text),
    CheckConstraint("(certificate IS NULL) = (max_risk IS NULL)", name="certificate"),
    info=FACTS,
)

# Certificates that were broken. They stay so, whatever becomes of the outcomes that broke them.
alarms = Table(
    "ledger_gate_alarms",
    metadata,
    Column("policy", Key, primary_key=True),
    Column("certificate", Integer, primary_key=True),
    *stamp_columns(),
    ForeignKeyConstraint(["policy", "certificate"], list(settings.primary_key)),
    info=FACTS,
)

# Each distinct try at a certificate. `digest` stands for its cases, their labels and its terms.
attempts = Table(
    "ledger_gate_attempts",
    metadata,
    Column("digest", Key, primary_key=True),
    Column("policy", Key, nullable=False),
    Column("attempt", Integer, nullable=False),
    *stamp_columns(),
    info=FACTS,
)

# Bookkeeping: the cases that have been in so many attempts, each known only by a hash, thousands to a row.
tried = Table(
    "ledger_gate_tried",
    metadata,
    Column("attempts", Integer, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("hashes", Text, nullable=False),
)

# The same as earlier releases kept it. The next attempt moves these rows into `tried`.
tried_cases = Table(
    "ledger_gate_tried_cases",
    metadata,
    Column("hash", Key, primary_key=True),
    Column("attempts", Integer, nullable=False),
)

UNREAD, WAITS = text("changes > 0"), text("waits")
_REBUILT = {"exported": False}

# Bookkeeping: each audit that a certificate's watch counts. Triggers on pairs and retractions add to `changes`,
# whoever writes, so a ruling reads only what is new, and a restore rebuilds this and the next three tables.
watched = Table(
    "ledger_gate_watched",
    metadata,
    Column("id", Key, primary_key=True),
    Column("policy", Key, nullable=False),
    Column("certificate", Integer, nullable=False),
    Column("acted", Boolean, nullable=False),
    Column("ruled_at", Instant, nullable=False),
    Column("noticed_at", Instant, nullable=False),
    Column("changes", Integer, nullable=False),
    Column("waits", Boolean),  # for its label, when it was last read
    Index("ledger_gate_watched_unread", "policy", "noticed_at", postgresql_where=UNREAD, sqlite_where=UNREAD),
    Index(
        "ledger_gate_watched_waiting",
        *("policy", "certificate", "acted", "ruled_at"),
        postgresql_where=WAITS,
        sqlite_where=WAITS,
    ),
    info=_REBUILT,
)


def _place_in_a_watch() -> list[Column[Any]]:
    return [
        Column("policy", Key, primary_key=True),
        Column("certificate", Integer, primary_key=True),
        Column("limit_number", Integer, primary_key=True),
        Column("counts_at", Instant, primary_key=True),
        Column("id", Key, primary_key=True),
    ]


# Whether each audit was within each limit, in the order in which they count.
verdicts = Table(
    "ledger_gate_verdicts",
    metadata,
    *_place_in_a_watch(),
    Column("correct", Boolean, nullable=False),
    Index("ledger_gate_verdicts_by_id", "id"),
    info=_REBUILT,
)

# The watch's bets after some of those verdicts, and always after the last that has counted.
tallies = Table(
    "ledger_gate_tallies", metadata, *_place_in_a_watch(), Column("bets", Text, nullable=False), info=_REBUILT
)

# What rulings need to know of the watch. The highest number is in force. Rows are added, not updated: within
# one transaction, PostgreSQL would have to pass every earlier version of an updated row.
readings = Table(
    "ledger_gate_readings",
    metadata,
    Column("policy", Key, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("read_at", Instant, nullable=False),
    Column("writer", BigInteger),  # PostgreSQL's transaction
    Column("turns", Integer, nullable=False),  # how many readings that transaction has made
    Column("findings", Text, nullable=False),
    info=_REBUILT,
)

# Bookkeeping. Its row is the lock that orders one entity's steps. No state means the policy's start.
entities = Table(
    "ledger_gate_entities",
    metadata,
    Column("entity_id", Key, primary_key=True),
    Column("policy", Key, primary_key=True),
    Column("state", Text),
    Column("fingerprint", Text),
    Column("steps", BigInteger, nullable=False),
    CheckConstraint("(state IS NULL) = (fingerprint IS NULL)", name="state"),
)

AUDITED = text("audited")
WATCHED = text("audited AND outcome = 'act'")

# Ids sort by time. A ruling's judgment pair, if it has one, has the same id. There is no foreign key to
# the policy or the settings, whose one row every concurrent ruling would then have to lock.
rulings = Table(
    "ledger_gate_rulings",
    metadata,
    Column("id", Key, primary_key=True),
    Column("idempotency_key", Key),
    Column("request_digest", Text, nullable=False),
    Column("policy", Key, nullable=False),
    Column("policy_version", Integer, nullable=False),
    Column("settings_version", Integer, nullable=False),
    Column("certificate", Integer),
    Column("entity_id", Key, nullable=False),
    Column("step", BigInteger, nullable=False),
    Column("event", Text, nullable=False),
    Column("outcome", Key, nullable=False),
    Column("cause", Text, nullable=False),
    Column("proposed_action", Key),
    Column("state_before", Text, nullable=False),
    Column("state_after", Text, nullable=False),
    Column("audited", Boolean, nullable=False),
    Column("source", Key),
    Column("confidence", Double),
    *stamp_columns(),
    Column("evidence", Text, nullable=False),
    Column("details", Text, nullable=False),  # the checks, the words and the bars, as they were at the time
    # 1 for a hold, and the audit rate for an act. Older rows have that rate only in `details`.
    Column("review_chance", Double),
    Column("metadata", Text),  # the case, with its keys in the order written
    Column("segment", Key),
    Column("audit", Text),  # why it was audited; earlier releases did not say
    one_of("outcome", ["act", "hold"]),
    CheckConstraint("proposed_action IS NOT NULL OR (outcome = 'hold' AND NOT audited)", name="action"),
    Index("ledger_gate_rulings_by_key", "idempotency_key", unique=True),
    Index("ledger_gate_rulings_by_policy", "policy", "id"),
    Index("ledger_gate_rulings_by_entity", "entity_id", "id"),
    Index("ledger_gate_rulings_by_outcome", "outcome", "id"),
    Index("ledger_gate_rulings_audited", "id", postgresql_where=AUDITED, sqlite_where=AUDITED),
    Index(
        "ledger_gate_rulings_watched",
        "policy",
        "certificate",
        "id",
        postgresql_where=WATCHED,
        sqlite_where=WATCHED,
    ),
    info=FACTS,
)
