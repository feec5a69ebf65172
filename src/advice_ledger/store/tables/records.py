"""The four kinds of record, and their retractions.

A record's revisions share its id. One stands until it has a retraction, so at most the latest does.
Observations, their retractions and their series are keyed by subject first, and have no foreign key to any
other table, so that Citus can spread them.
"""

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

from advice_ledger.records import Basis, Kind, Resolution, State, Status
from advice_ledger.store.tables.base import FACTS, Instant, Key, metadata, one_of, stamp_columns

recommendations = Table(
    "ledger_recommendations",
    metadata,
    Column("id", Key, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("subject_id", Key, nullable=False),
    Column("check_key", Key),
    Column("proposed_at", Instant),
    Column("source", Key),
    Column("confidence", Double),
    Column("basis", Text, nullable=False),
    Column("text", Text),
    # Canonical JSON as text: jsonb would rewrite its numbers, and content must compare equal.
    Column("metadata", Text),
    *stamp_columns(),
    Column("key_order", Text),
    one_of("basis", Basis),
    CheckConstraint("id <> '' AND subject_id <> '' AND revision >= 1", name="keys"),
    CheckConstraint("confidence BETWEEN 0 AND 1", name="confidence"),
    # For an erasure, and for the advice that a trial keeps out of the queue.
    Index("ledger_recommendations_by_subject", "subject_id"),
    info=FACTS,
)

# Bookkeeping. Its row is the lock that orders the writers of one recommendation and its decisions.
recommendation_heads = Table(
    "ledger_recommendation_heads",
    metadata,
    Column("id", Key, primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("state", Text, nullable=False),
    one_of("state", ["open", "decided", "retracted"]),
    Index(
        "ledger_recommendation_heads_open",
        "id",
        postgresql_where=text("state = 'open'"),
        sqlite_where=text("state = 'open'"),
    ),
)

decisions = Table(
    "ledger_decisions",
    metadata,
    Column("id", Key, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("recommendation_id", Key, nullable=False),
    # The revision that stood when the decision was recorded.
    Column("recommendation_revision", Integer, nullable=False),
    Column("status", Text, nullable=False),
    Column("decided_at", Instant, nullable=False),
    Column("decided_by", Key),
    Column("note", Text),
    *stamp_columns(),
    ForeignKeyConstraint(
        ["recommendation_id", "recommendation_revision"], [recommendations.c.id, recommendations.c.revision]
    ),
    one_of("status", Status),
    CheckConstraint("id <> '' AND revision >= 1", name="keys"),
    Index("ledger_decisions_by_recommendation", "recommendation_id", "decided_at"),
    info=FACTS,
)

# Bookkeeping. Every write to a series raises its version, under its row lock.
series = Table(
    "ledger_series",
    metadata,
    Column("subject_id", Key, primary_key=True),
    Column("check_key", Key, primary_key=True),
    Column("version", BigInteger, nullable=False),
    CheckConstraint("version >= 0", name="version"),
)

observations = Table(
    "ledger_observations",
    metadata,
    Column("subject_id", Key, primary_key=True),
    Column("check_key", Key, primary_key=True),
    Column("id", Key, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("version", BigInteger, nullable=False),
    Column("observed_at", Instant, nullable=False),
    Column("state", Text, nullable=False),
    Column("exposed", Boolean),
    Column("value", Double),
    Column("metadata", Text),
    *stamp_columns(),
    one_of("state", State),
    CheckConstraint("id <> '' AND subject_id <> '' AND revision >= 1 AND version >= 1", name="keys"),
    # Covers counting, which then reads no table page.
    Index(
        "ledger_observations_by_instant",
        *("subject_id", "check_key", "observed_at", "version", "state", "exposed", "value"),
    ),
    info=FACTS,
)

observation_retractions = Table(
    "ledger_observation_retractions",
    metadata,
    Column("subject_id", Key, primary_key=True),
    Column("check_key", Key, primary_key=True),
    Column("id", Key, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("version", BigInteger, nullable=False),
    Column("reason", Text, nullable=False),
    *stamp_columns(),
    ForeignKeyConstraint(["subject_id", "check_key", "id", "revision"], list(observations.primary_key)),
    info=FACTS,
)

DIVERGENT = text("engine_judgment <> human_judgment")
# Longer text is no word to choose from, and might not fit in an index.
WORD_COLUMNS = {
    "engine_judgment": text("length(engine_judgment) <= 100"),
    "human_judgment": text("engine_judgment <> human_judgment AND length(human_judgment) <= 100"),
    "later_outcome": text("engine_judgment <> later_outcome AND length(later_outcome) <= 100"),
}

pairs = Table(
    "ledger_pairs",
    metadata,
    Column("id", Key, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("engine_judgment", Key),
    Column("human_judgment", Key),
    Column("later_outcome", Key),
    Column("group", Key),
    Column("confidence", Double),
    Column("source", Key),
    Column("judged_at", Instant),
    Column("auto_accepted", Boolean, nullable=False),
    Column("resolution", Text),
    Column("metadata", Text),
    *stamp_columns(),
    Column("key_order", Text),
    one_of("resolution", Resolution),
    CheckConstraint("id <> '' AND revision >= 1", name="keys"),
    CheckConstraint("confidence BETWEEN 0 AND 1", name="confidence"),
    Index("ledger_pairs_divergent", "group", "id", postgresql_where=DIVERGENT, sqlite_where=DIVERGENT),
    *(
        Index(f"ledger_pairs_by_{name}", "group", name, postgresql_where=where, sqlite_where=where)
        for name, where in WORD_COLUMNS.items()
    ),
    info=FACTS,
)

retractions = Table(
    "ledger_retractions",
    metadata,
    Column("kind", Key, primary_key=True),
    Column("id", Key, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("reason", Text, nullable=False),
    *stamp_columns(),
    one_of("kind", [Kind.RECOMMENDATIONS, Kind.DECISIONS, Kind.PAIRS]),
    info=FACTS,
)

# The log of erasures. It does not say whose rows they were.
erasures = Table(
    "ledger_erasures",
    metadata,
    Column("id", Key, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("counts", Text, nullable=False),
    *stamp_columns(),
    info=FACTS,
)

# The triggers let a transaction delete facts while it sees a row here. No row is ever committed.
erasure_permits = Table("ledger_erasure_permits", metadata, Column("id", Key, primary_key=True))

runs = Table(
    "ledger_runs",
    metadata,
    Column("journal", Key, primary_key=True),
    Column("position", BigInteger, primary_key=True),
    Column("id", Key, nullable=False),
    Column("occurred_at", Instant, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("steps", Double),
    Column("tags", Text),
    Column("metadata", Text),
    *stamp_columns(),
    one_of("outcome", ["success", "failure"]),
    info=FACTS,
)

# The change stream reads the ends of these. A batch shares one instant, the latest, so it only appends to them.
for _table in (recommendations, decisions, pairs, retractions):
    Index(f"{_table.name}_by_recorded_at", _table.c.recorded_at)

RECORD_TABLES = {
    Kind.RECOMMENDATIONS: recommendations,
    Kind.DECISIONS: decisions,
    Kind.OBSERVATIONS: observations,
    Kind.PAIRS: pairs,
}
