"""Random samples of pairs for review: what each could have drawn, and what it drew."""

from sqlalchemy import BigInteger, CheckConstraint, Column, Index, Integer, Table, Text

from advice_ledger.store.tables.base import FACTS, Key, metadata, stamp_columns

# Each pair that a sample could have drawn had the chance `size / drawn_from`, or that of its word.
samples = Table(
    "ledger_samples",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("name", Key, nullable=False),
    Column("source", Key),
    Column("group", Key),
    Column("seed", BigInteger, nullable=False),
    Column("size", Integer, nullable=False),
    Column("drawn_from", Integer, nullable=False),
    *stamp_columns(),
    Column("drawn_by", Text),  # a `SampledBy`, unless every pair had the same chance
    Column("words", Text),  # JSON: each word's size and drawn_from
    CheckConstraint("size BETWEEN 1 AND drawn_from", name="size"),
    Index("ledger_samples_by_name", "name", unique=True),
    info=FACTS,
)

# The pairs that the draws stand for. A pair joins with the first sample that finds it waiting, and never leaves:
# every later sample of its source and group can draw it. So pairs alike in those three had the same chance.
pool = Table(
    "ledger_sample_pool",
    metadata,
    Column("pair_id", Key, primary_key=True),
    Column("since", Integer, nullable=False),  # that sample's number
    info=FACTS,
)

draws = Table(
    "ledger_sample_draws",
    metadata,
    Column("pair_id", Key, primary_key=True),
    Column("sample", Integer, nullable=False),
    Column("position", Integer),  # in the queue; none if it had been reviewed before it was drawn
    Index("ledger_sample_draws_in_order", "sample", "position"),
    info=FACTS,
)

# What a comparison's sample could have drawn, in place of the pool: one pair for each disagreement.
frames = Table(
    "ledger_sample_frames",
    metadata,
    Column("pair_id", Key, primary_key=True),
    Column("sample", Integer, primary_key=True),
    info=FACTS,
)

# Pairs that a comparison had queued when a random sample drew them. Left out, it would lack their kind.
redraws = Table(
    "ledger_sample_redraws",
    metadata,
    Column("pair_id", Key, primary_key=True),
    Column("sample", Integer, nullable=False),
    info=FACTS,
)
