"""What every use case works with."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from advice_ledger.analysis.grading.settings import GradePolicy, PolicyLike, to_policy
from advice_ledger.instants import EARLIEST
from advice_ledger.store.db.database import Database
from advice_ledger.store.grades.settings import load_policy
from advice_ledger.store.tables.base import Stamp

if TYPE_CHECKING:
    from sqlalchemy import Connection

if TYPE_CHECKING:
    pass

Progress = Callable[[int], None]


def _now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, kw_only=True, slots=True)
class Context:
    database: Database
    own_policy: GradePolicy | None = None  # in place of the stored settings
    actor: str | None = None
    now: Callable[[], datetime] = _now

    def stamp(self) -> Stamp:
        return Stamp(self.now(), self.actor)

    @property
    def policy(self) -> GradePolicy:
        """The grade settings in force. Inside a transaction, call `policy_on`."""
        return self.own_policy or self.database.read(load_policy)

    def policy_on(self, connection: "Connection") -> GradePolicy:
        return self.own_policy or load_policy(connection)

    def policy_or(self, settings: PolicyLike) -> GradePolicy:
        """Return the settings given to one call, which stand in for the ledger's own."""
        return self.policy if settings is None else to_policy(settings)


class HasContext:
    """The base of the classes that each give `Ledger` one family of methods."""

    def __init__(self, context: Context) -> None:
        self._context = context


def time_sorted_id(now: datetime) -> str:
    """Return 28 hexadecimal digits that sort by time, and differ even within one microsecond."""
    return f"{(now - EARLIEST) // timedelta(microseconds=1):016x}{secrets.token_hex(6)}"
