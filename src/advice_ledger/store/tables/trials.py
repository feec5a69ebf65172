"""Randomised trials: their terms, their ends, and each subject's arm."""

from sqlalchemy import (
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKeyConstraint,
    Index,
    Integer,
    Table,
    Text,
)

from advice_ledger.store.tables.base import FACTS, Instant, Key, metadata, stamp_columns

trials = Table(
    "ledger_trials",
    metadata,
    Column("name", Key, primary_key=True),
    Column("check_key", Key, nullable=False),
    Column("withhold", Double, nullable=False),
    Column("follow_up_days", Integer, nullable=False),
    Column("salt", Text, nullable=False),
    *stamp_columns(),
    Column("planned_subjects", Integer),
    CheckConstraint("withhold > 0 AND withhold < 1 AND follow_up_days >= 1", name="terms"),
    info=FACTS,
)

stops = Table(
    "ledger_trial_stops",
    metadata,
    Column("trial", Key, primary_key=True),
    *stamp_columns(),
    ForeignKeyConstraint(["trial"], [trials.c.name]),
    info=FACTS,
)

assignments = Table(
    "ledger_trial_assignments",
    metadata,
    Column("trial", Key, primary_key=True),
    Column("subject_id", Key, primary_key=True),
    Column("withheld", Boolean, nullable=False),
    Column("assigned_at", Instant, nullable=False),
    *stamp_columns(),
    Column("metadata", Text),
    ForeignKeyConstraint(["trial"], [trials.c.name]),
    Index("ledger_trial_assignments_by_subject", "subject_id"),
    info=FACTS,
)
