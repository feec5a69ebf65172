"""Random samples of pairs for review: what each could have drawn, and what it drew."""

from sqlalchemy import BigInteger, CheckConstraint, Column, Index, Integer, Table

from advice_ledger.store.tables.base import FACTS, Key, metadata, stamp_columns

# Each pair that a sample could have drawn had the chance `size / drawn_from`.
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
