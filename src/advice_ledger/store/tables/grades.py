"""Snapshots of grades, the settings that they saw, and each decision's head."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    ForeignKeyConstraint,
    Index,
    Integer,
    Table,
    Text,
    text,
)

from advice_ledger.analysis.grading.rule import Counts, Verdict
from advice_ledger.store.tables.base import FACTS, Instant, Key, metadata, one_of, stamp_columns
from advice_ledger.store.tables.records import decisions


def _question_columns() -> list[Column[Any]]:
    """What is being graded, copied from the revisions that are named, so that grading joins nothing."""
    return [
        Column("decision_revision", Integer, nullable=False),
        Column("recommendation_id", Key, nullable=False),
        Column("recommendation_revision", Integer, nullable=False),
        Column("subject_id", Key, nullable=False),
        Column("check_key", Key, nullable=False),
        Column("status", Text, nullable=False),
        Column("basis", Text, nullable=False),
        Column("decided_at", Instant, nullable=False),
        Column("superseded_at", Instant),
    ]


# The id is a digest of the other two columns.
grade_settings = Table(
    "ledger_grade_settings",
    metadata,
    Column("id", Key, primary_key=True),
    Column("rules_version", Integer, nullable=False),
    Column("settings", Text, nullable=False),
    info=FACTS,
)

# What people have set for the whole ledger. The highest version is in force.
stored_settings = Table(
    "ledger_settings",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("given", Text, nullable=False),  # JSON: only what was named, in common and by check
    *stamp_columns(),
    info=FACTS,
)

# Bookkeeping: the processes that regrade in the background, and under which settings.
regraders = Table(
    "ledger_regraders",
    metadata,
    Column("id", Key, primary_key=True),
    Column("policy_digest", Text, nullable=False),
    Column("live_until", Instant, nullable=False),
    info={"exported": False},
)

VERDICT_CHANGED = text("verdict <> previous_verdict")

snapshots = Table(
    "ledger_snapshots",
    metadata,
    Column("decision_id", Key, primary_key=True),
    Column("number", Integer, primary_key=True),
    *_question_columns(),
    Column("series_version", BigInteger, nullable=False),
    Column("settings_id", Key, nullable=False),
    *(Column(name, BigInteger, nullable=False) for name in Counts._fields),
    Column("verdict", Text, nullable=False),
    Column("refusal_codes", Text, nullable=False),  # joined by commas
    Column("would_be_verdict", Text, nullable=False),
    Column("previous_verdict", Text),
    Column("recorded_at", Instant, nullable=False),
    ForeignKeyConstraint(["decision_id", "decision_revision"], [decisions.c.id, decisions.c.revision]),
    one_of("verdict", Verdict),
    CheckConstraint("number >= 1", name="number"),
    CheckConstraint("(verdict = 'refused') = (refusal_codes <> '')", name="refusal"),
    CheckConstraint(
        "baseline_bad BETWEEN 0 AND baseline_observations AND result_bad BETWEEN 0 AND result_observations "
        "AND after_bad BETWEEN result_bad AND after_observations",
        name="counts",
    ),
    Index("ledger_snapshots_by_recorded_at", "recorded_at"),
    Index(
        "ledger_snapshots_verdict_changes",
        "recorded_at",
        postgresql_where=VERDICT_CHANGED,
        sqlite_where=VERDICT_CHANGED,
    ),
    info=FACTS,
)

# Bookkeeping: one row for each decision, with its latest snapshot and what was last checked.
heads = Table(
    "ledger_heads",
    metadata,
    Column("decision_id", Key, primary_key=True),
    *_question_columns(),
    Column("source", Key),
    Column("retracted", Boolean, nullable=False),
    Column("number", Integer, nullable=False),  # 0 until the first snapshot
    Column("verdict", Text),
    Column("series_version", BigInteger),  # null until the question as it now stands has been checked
    Column("settings_id", Key),
    # Raised by every update. A grader saves only if it is still what the grader read.
    Column("generation", BigInteger, nullable=False),
    Index("ledger_heads_by_series", "subject_id", "check_key"),
    Index("ledger_heads_by_verdict", "verdict", "decision_id"),
)
