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
    TextClause,
    text,
)

from advice_ledger.analysis.grading.rule import Counts, Verdict
from advice_ledger.store.tables.base import FACTS, Instant, Key, metadata, one_of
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
