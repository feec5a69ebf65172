"""The schema's revisions, and which one a database has."""

from dataclasses import dataclass
from typing import Literal

from advice_ledger.results import Result

# Oldest first. A test holds this equal to the migrations.
REVISIONS = tuple(f"{number:04}" for number in range(1, 22))
State = Literal["missing", "older", "current", "newer"]


@dataclass(frozen=True, kw_only=True, slots=True)
class SchemaStatus(Result):
    database: str
    state: State
    revision: str | None
    head: str = REVISIONS[-1]
