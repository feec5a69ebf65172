"""Review events, the pairs that wait, and the indexes that keep the console's reads cheap."""

from sqlalchemy import CheckConstraint, Column, Index, Integer, Table, Text, TextClause, text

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

# A batch shares one instant, the latest, so it only appends to these.
for _table in (recommendations, decisions, retractions, snapshots):
    Index(f"{_table.name}_by_recorded_at", _table.c.recorded_at)
Index(
    "ledger_pairs_unjudged_by_recorded_at",
    pairs.c.recorded_at,
    postgresql_where=UNJUDGED,
    sqlite_where=UNJUDGED,
)


def _might_be(direction: str) -> TextClause:
    """Return a condition that every grade whose finding goes this way meets, and few others do.

    Pearson's chi-square bounds the log of the best likelihood ratio, and the prior divides the likelihood of n
    readings by at least sqrt(pi * n). So at the default alpha, windows whose sizes multiply to over 13,700 need
    a chi-square over 8.9. Among all smaller windows, the least for a finding is 9, at 0 of 3 and then 6 of 6.
    """
    before, after, bar = (f"CAST({each} AS DOUBLE PRECISION)" for each in ("baseline_bad", "result_bad", 8.9))
    rise = f"({after} * baseline_observations - {before} * result_observations)"
    total, bad = "(baseline_observations + result_observations)", "(baseline_bad + result_bad)"
    # As an equality, PostgreSQL takes it to be rare, and does not read every head to join it.
    return text(
        f"CASE WHEN {rise} {direction} 0 AND {rise} * {rise} * {total} > "
        f"{bar} * baseline_observations * result_observations * {bad} * ({total} - {bad}) THEN 1 END = 1"
    )


MIGHT_BE = {"improved": _might_be("<"), "worsened": _might_be(">")}
for _finding, _condition in MIGHT_BE.items():
    for _suffix, _columns in (("", ["decision_id"]), ("_by_verdict", ["verdict", "decision_id"])):
        Index(
            f"ledger_snapshots_maybe_{_finding}{_suffix}",
            *(snapshots.c[name] for name in _columns),
            postgresql_where=_condition,
            sqlite_where=_condition,
        )
