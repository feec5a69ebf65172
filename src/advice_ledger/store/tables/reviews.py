"""Review events, and the pairs that wait."""

from sqlalchemy import Boolean, CheckConstraint, Column, Double, Index, Integer, Table, Text

from advice_ledger.store.tables.base import FACTS, Instant, Key, metadata, one_of, stamp_columns

# Ids sort by time. A decision or an observation that a review added has the review's id.
reviews = Table(
    "ledger_reviews",
    metadata,
    Column("id", Key, primary_key=True),
    Column("kind", Key, nullable=False),
    Column("item_id", Key, nullable=False),
    Column("revision", Integer, nullable=False),  # of the item, as the reviewer read it
    Column("action", Text, nullable=False),
    Column("value", Text),
    Column("note", Text),
    Column("undoes", Key),
    Column(
        "pair_revision", Integer
    ),  # the revision of its pair that the review added; none if it awaits another
    *stamp_columns(),
    Column("blind", Boolean),
    one_of("kind", ["pair", "recommendation"]),
    CheckConstraint("(action = 'undo') = (undoes IS NOT NULL)", name="undo"),
    Index("ledger_reviews_by_item", "kind", "item_id", "revision", unique=True),
    Index("ledger_reviews_by_reviewer", "recorded_by", "id"),
    info=FACTS,
)

HOLDS, AUDITS, OTHER_PAIRS = range(3)

# Bookkeeping: the unjudged revisions that stand. An index on the facts would keep every pair that ever waited.
# Triggers on pairs and retractions fill and empty it, whoever writes, so a restore rebuilds it.
waiting_pairs = Table(
    "ledger_waiting_pairs",
    metadata,
    Column("id", Key, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("lane", Integer, nullable=False),  # HOLDS, AUDITS or OTHER_PAIRS
    Index("ledger_waiting_pairs_in_order", "lane", "id"),
    info={"exported": False},
)

# How the pairs of a sample, of a group or of the whole ledger are reviewed. A null is left to the wider scope.
review_settings = Table(
    "ledger_review_settings",
    metadata,
    Column("scope", Key, primary_key=True),
    Column("name", Key, primary_key=True),  # empty for the ledger
    Column("words", Text),  # a JSON list
    Column("blind", Boolean),
    Column("second_opinions", Double),
    Column("skip_with_outcome", Boolean),
    *stamp_columns(),
    one_of("scope", ["sample", "group", "ledger"]),
)

# Bookkeeping: who has which item open. A row means nothing once it has expired.
leases = Table(
    "ledger_review_leases",
    metadata,
    Column("kind", Key, primary_key=True),
    Column("item_id", Key, primary_key=True),
    Column("reviewer", Key, nullable=False),
    Column("desk", Key, nullable=False),
    Column("expires_at", Instant, nullable=False),
    info={"exported": False},
)
