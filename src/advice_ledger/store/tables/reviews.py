"""Review events, and the indexes that tell cheaply whether anything has changed."""

from sqlalchemy import CheckConstraint, Column, Index, Integer, Table, Text

from advice_ledger.store.tables.base import FACTS, Key, metadata, one_of, stamp_columns
from advice_ledger.store.tables.grades import snapshots
from advice_ledger.store.tables.records import UNJUDGED, decisions, pairs, recommendations, retractions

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
    Column("pair_revision", Integer),  # the revision of its pair that the review added
    *stamp_columns(),
    one_of("kind", ["pair", "recommendation"]),
    CheckConstraint("(action = 'undo') = (undoes IS NOT NULL)", name="undo"),
    Index("ledger_reviews_by_item", "kind", "item_id", "revision", unique=True),
    Index("ledger_reviews_by_reviewer", "recorded_by", "id"),
    info=FACTS,
)

# A batch shares one instant, the latest, so it only appends to these.
for _table in (recommendations, decisions, retractions, snapshots):
    Index(f"{_table.name}_by_recorded_at", _table.c.recorded_at)
Index(
    "ledger_pairs_unjudged_by_recorded_at",
    pairs.c.recorded_at,
    postgresql_where=UNJUDGED,
    sqlite_where=UNJUDGED,
)
