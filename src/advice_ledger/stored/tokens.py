"""Who may call the server."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Literal

from advice_ledger.results import Result


class Scope(StrEnum):
    READ = "read"
    WRITE = "write"
    ENGINE = "engine"
    REVIEW = "review"


ScopeLike = Scope | Literal["read", "write", "engine", "review"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Token(Result):
    """Writes made with a token are recorded under its `name`. The write scope includes reading."""

    name: str
    scope: Scope
    created_at: datetime
    revoked_at: datetime | None
