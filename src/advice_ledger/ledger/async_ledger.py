"""The `AsyncLedger`: how it is opened, and joins a transaction. Its other methods are `Ledger`'s own."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from advice_ledger.analysis.grading.settings import PolicyLike
from advice_ledger.ledger.async_parts import AsyncJournal, AsyncLedgerMethods
from advice_ledger.ledger.context import open_context
from advice_ledger.ledger.ledger import Ledger
from advice_ledger.ledger.records import Added
from advice_ledger.records import Record
from advice_ledger.store.db import event_loop
from advice_ledger.store.db.callers import check_async_caller, check_async_target

if TYPE_CHECKING:
    from sqlalchemy import URL
    from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, AsyncSession, async_scoped_session

# As many as take the event loop about a millisecond.
_FEW_RECORDS = 20


class AsyncLedger(AsyncLedgerMethods):
    """A `Ledger` whose methods are awaited. None blocks the event loop, and a cancelled one is whole or undone."""

    _synchronous: Ledger

    @classmethod
    def open(
        cls,
        url: "str | URL | AsyncEngine | None" = None,
        *,
        schema: str | None = None,
        create: bool = True,
        settings: PolicyLike = None,
        lock_timeout: float | None = None,
        pool_timeout: float | None = None,
    ) -> Self:
        """Like `Ledger.open`. Nothing connects until the first call, so there is nothing to await."""
        context = open_context(
            check_async_target(url),
            schema=schema,
            create=create,
            settings=settings,
            lock_timeout=lock_timeout,
            pool_timeout=pool_timeout,
            lend=event_loop.from_async_engine,
        )
        return cls(Ledger(context), partial(event_loop.run_alone, dialect=context.database.dialect))

    async def add(self, *records: Record) -> Added:
        """Like `Ledger.add`."""
        added: Added = await self._run(partial(self._synchronous.add, *records), len(records) <= _FEW_RECORDS)
        return added

    def within(self, session: "AsyncSession | AsyncConnection | async_scoped_session[Any]") -> Self:
        """Return this ledger inside your transaction. A failed or cancelled call undoes only itself."""
        check_async_caller(session)
        context = self._synchronous._context
        guest = Ledger(replace(context, database=context.database.within(event_loop.from_async_caller)))
        return type(self)(guest, partial(event_loop.run_as_a_guest, caller=session, url=context.database.url))

    def acting_as(self, actor: str) -> Self:
        """Return this ledger with `actor` recorded as the author of whatever is written through it."""
        return type(self)(self._synchronous.acting_as(actor), self._run)

    def journal(self, name: str = "default", *, with_grades: bool = False) -> AsyncJournal:
        """Like `Ledger.journal`. It is the journal's `append` and `load` that are awaited."""
        return AsyncJournal(self._synchronous.journal(name, with_grades=with_grades), self._run)

    async def close(self) -> None:
        """Close the ledger's own connections. An engine that you passed in is left open."""
        await event_loop.run_alone(
            self._synchronous.close, False, dialect=self._synchronous._context.database.dialect
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"<AsyncLedger {self._synchronous._context.database.name}>"
