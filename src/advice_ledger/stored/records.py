"""What became of records: their revisions, and erasures."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from advice_ledger.records import Record
from advice_ledger.results import Result


@dataclass(frozen=True, kw_only=True, slots=True)
class Revision(Result):
    """One version of a record. It stands unless `retracted_at` is set."""

    number: int
    record: Record
    recorded_at: datetime
    recorded_by: str | None
    retracted_at: datetime | None
    retracted_by: str | None
    reason: str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Erasure(Result):
    """An entry in the log of erasures: how many rows went and why, but not whose they were."""

    id: str
    reason: str
    counts: Mapping[str, int]
    recorded_at: datetime
    recorded_by: str | None
