"""What every use case works with."""

import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from advice_ledger.analysis.grading.settings import GradePolicy, PolicyLike, to_policy
from advice_ledger.instants import EARLIEST
from advice_ledger.store.db.database import Database
from advice_ledger.store.db.transactions import Checkout, from_their_engine
from advice_ledger.store.grades.settings import load_policy
from advice_ledger.store.tables.base import Stamp
from advice_ledger.values import check_id, check_number

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection, Engine

Progress = Callable[[int], None]

DEFAULT_URL = "sqlite:///advice-ledger.db"
_LONGEST_TIMEOUT_SECONDS = 7 * 86_400


def _now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, kw_only=True, slots=True)
class Context:
    database: Database
    own_policy: GradePolicy | None = None  # in place of the stored settings
    actor: str | None = None
    looked_until: datetime | None = None  # when the actor could last see calls that blind review hides
    queue_only: bool = False  # the actor may see only what waits, and their own reviews
    now: Callable[[], datetime] = _now

    def stamp(self) -> Stamp:
        return Stamp(self.now(), self.actor)

    def acting_as(self, actor: str) -> "Context":
        return replace(self, actor=check_id(actor, "actor"))

    @property
    def policy(self) -> GradePolicy:
        """The grade settings in force. Inside a transaction, call `policy_on`."""
        return self.own_policy or self.database.read(load_policy)

    def policy_on(self, connection: "Connection") -> GradePolicy:
        return self.own_policy or load_policy(connection)

    def policy_or(self, settings: PolicyLike) -> GradePolicy:
        """Return the settings given to one call, which stand in for the ledger's own."""
        return self.policy if settings is None else to_policy(settings)


def open_context(
    url: "str | URL | Engine | None",
    *,
    schema: str | None,
    create: bool,
    settings: PolicyLike,
    lock_timeout: float | None,
    pool_timeout: float | None,
    lend: Checkout = from_their_engine,
) -> Context:
    policy = None if settings is None else to_policy(settings)
    database = Database.open(
        (os.environ.get("ADVICE_LEDGER_URL") or DEFAULT_URL) if url is None else url,
        schema_name=schema,
        create=create,
        lock_seconds=_check_timeout(lock_timeout, "lock_timeout"),
        pool_seconds=_check_timeout(pool_timeout, "pool_timeout"),
        lend=lend,
    )
    return Context(database=database, own_policy=policy)


def _check_timeout(seconds: object, field: str) -> float | None:
    return (
        None if seconds is None else check_number(seconds, field, minimum=0, maximum=_LONGEST_TIMEOUT_SECONDS)
    )


class HasContext:
    """The base of the classes that each give `Ledger` one family of methods."""

    def __init__(self, context: Context) -> None:
        self._context = context


def time_sorted_id(now: datetime) -> str:
    """Return 28 hexadecimal digits that sort by time, and differ even within one microsecond."""
    return f"{(now - EARLIEST) // timedelta(microseconds=1):016x}{secrets.token_hex(6)}"
