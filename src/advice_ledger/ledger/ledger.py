"""The `Ledger`: opening one, and views of it."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from advice_ledger.analysis.grading.settings import PolicyLike, to_policy
from advice_ledger.ledger.administering import SchemaMethods
from advice_ledger.ledger.context import Context
from advice_ledger.ledger.exporting import ExportMethods
from advice_ledger.ledger.gate import LedgerGate
from advice_ledger.ledger.grades import GradeMethods
from advice_ledger.ledger.importing import ImportMethods
from advice_ledger.ledger.overview import OverviewMethods
from advice_ledger.ledger.pairs import PairMethods
from advice_ledger.ledger.recording import RecordMethods
from advice_ledger.ledger.reviews import LedgerReviews
from advice_ledger.ledger.service import ServiceMethods
from advice_ledger.ledger.sources import SourceMethods
from advice_ledger.store.database import Database
from advice_ledger.store.guest import GuestDatabase
from advice_ledger.values import check_id

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection, Engine
    from sqlalchemy.orm import Session

DEFAULT_URL = "sqlite:///advice-ledger.db"


class Ledger(
    RecordMethods,
    GradeMethods,
    OverviewMethods,
    PairMethods,
    SourceMethods,
    ImportMethods,
    ExportMethods,
    ServiceMethods,
    SchemaMethods,
):
    """A ledger in one database. Make one with `Ledger.open`; it can be shared between threads."""

    @classmethod
    def open(
        cls,
        url: "str | URL | Engine | None" = None,
        *,
        schema: str | None = None,
        create: bool = True,
        settings: PolicyLike = None,
    ) -> Self:
        """Open the ledger at `url`, else at `ADVICE_LEDGER_URL`, else in `advice-ledger.db`.

        Nothing connects until the first call. The first write sets up a database that has no ledger, unless
        `create` is false. `settings` are for every grade that is given none of its own.
        """
        target = (os.environ.get("ADVICE_LEDGER_URL") or DEFAULT_URL) if url is None else url
        policy = to_policy(settings)
        return cls(Context(database=Database(target, schema_name=schema, create=create), policy=policy))

    @property
    def gate(self) -> LedgerGate:
        """The gate's policies, rulings and learning."""
        return LedgerGate(self._context)

    @property
    def reviews(self) -> LedgerReviews:
        """What waits for a person, and the calls that people have made."""
        return LedgerReviews(self._context)

    def within(self, session: "Session | Connection") -> Self:
        """Return this ledger inside your transaction. It never commits, and a failed call undoes only itself."""
        return type(self)(replace(self._context, database=GuestDatabase(self._context.database, session)))

    def acting_as(self, actor: str) -> Self:
        """Return this ledger with `actor` recorded as the author of whatever is written through it."""
        return type(self)(replace(self._context, actor=check_id(actor, "actor")))

    def close(self) -> None:
        """Close the ledger's own connections. An engine that you passed in is left open."""
        self._context.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Ledger {self._context.database.name}>"
