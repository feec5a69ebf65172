"""The gate's policies, settings, entity states and rulings."""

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

# Bookkeeping: how many attempts have used each case, which is known only by a hash.
tried_cases = Table(
    "ledger_gate_tried_cases",
    metadata,
    Column("hash", Key, primary_key=True),
    Column("attempts", Integer, nullable=False),
)

UNREAD = text("changes > 0")

# Bookkeeping: each audited act under a certificate, and what the tally counts it as. Triggers on pairs and
# retractions add to `changes`, whoever writes, so a ruling reads only what is new and a restore rebuilds it.
watched = Table(
    "ledger_gate_watched",
    metadata,
    Column("id", Key, primary_key=True),
    Column("policy", Key, nullable=False),
    Column("certificate", Integer, nullable=False),
    Column("ruled_at", Instant, nullable=False),
    Column("changes", Integer, nullable=False),
    Column("counted", Boolean),
    Index("ledger_gate_watched_unread", "policy", "ruled_at", postgresql_where=UNREAD, sqlite_where=UNREAD),
    info={"exported": False},
)

tallies = Table(
    "ledger_gate_tallies",
    metadata,
    Column("policy", Key, primary_key=True),
    Column("certificate", Integer, primary_key=True),
    Column("right_acts", BigInteger, nullable=False),
    Column("wrong_acts", BigInteger, nullable=False),
    info={"exported": False},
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
