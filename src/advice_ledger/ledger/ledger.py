"""The `Ledger` and its main job: add records, and grade decisions. Each base class brings one more feature."""

import uuid
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from advice_ledger.analysis.grading.settings import PolicyLike, to_policy
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.frames.notebook import ResultList
from advice_ledger.instants import InstantLike, parse_instant
from advice_ledger.ledger.accuracy import AccuracyMethods
from advice_ledger.ledger.context import open_context
from advice_ledger.ledger.effect import EffectMethods
from advice_ledger.ledger.exports import ExportMethods
from advice_ledger.ledger.gate import LedgerGate
from advice_ledger.ledger.gate.rulings import refuse_stray_pairs
from advice_ledger.ledger.grades import Regraded, grade_as_of, grade_one, regrade_stale
from advice_ledger.ledger.history import load_history
from advice_ledger.ledger.imports import ImportMethods
from advice_ledger.ledger.overview import OverviewMethods
from advice_ledger.ledger.pairs import PairMethods
from advice_ledger.ledger.records import Added, RecordMethods, kind_of
from advice_ledger.ledger.refresh import RefreshMethods
from advice_ledger.ledger.report import ReportMethods
from advice_ledger.ledger.reviews import LedgerReviews
from advice_ledger.ledger.saved_answers import SavedAnswerMethods
from advice_ledger.ledger.schema import SchemaMethods
from advice_ledger.ledger.settings import LedgerSettings
from advice_ledger.ledger.status import StatusMethods
from advice_ledger.ledger.sync import SyncMethods
from advice_ledger.ledger.tokens import TokenMethods
from advice_ledger.ledger.track_records import TrackRecordMethods
from advice_ledger.ledger.verification import Verification, verify_snapshots
from advice_ledger.ledger.webhooks import WebhookMethods
from advice_ledger.records import Kind, Record
from advice_ledger.store.db.callers import check_target, lender_for
from advice_ledger.store.records.rows import to_row
from advice_ledger.store.records.writes import add_rows
from advice_ledger.values import check_id, check_integer

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection, Engine
    from sqlalchemy.orm import Session

    from advice_ledger.store.db.django import DjangoConnection

_MOST_SNAPSHOTS = 10**9


class Ledger(
    RecordMethods,
    OverviewMethods,
    ReportMethods,
    PairMethods,
    AccuracyMethods,
    EffectMethods,
    TrackRecordMethods,
    ImportMethods,
    SyncMethods,
    ExportMethods,
    TokenMethods,
    WebhookMethods,
    SavedAnswerMethods,
    StatusMethods,
    RefreshMethods,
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
        lock_timeout: float | None = None,
        pool_timeout: float | None = None,
    ) -> Self:
        """Open the ledger at `url`, else at `ADVICE_LEDGER_URL`, else in `advice-ledger.db`.

        Nothing connects until the first call. The first write sets up a database that has no ledger, unless
        `create` is false. `settings` stand in for those that are stored in the ledger. A call waits
        `lock_timeout` seconds for other writers, and `pool_timeout` for a connection, before a `BusyError`.
        """
        context = open_context(
            check_target(url),
            schema=schema,
            create=create,
            settings=settings,
            lock_timeout=lock_timeout,
            pool_timeout=pool_timeout,
        )
        return cls(context)

    def add(self, *records: Record) -> Added:
        """Store records in one transaction, in any order.

        A record whose id and content are already there is a duplicate. The same id with other content is a
        `ConflictError`, and nothing is stored. A record with no id gets a new one, so it is not safe to retry.
        """
        rows: dict[Kind, list[dict[str, Any]]] = {}
        ids = []
        for record in records:
            kind = kind_of(record)
            row = to_row(kind, record)
            row["id"] = row["id"] or uuid.uuid4().hex
            ids.append(row["id"])
            rows.setdefault(kind, []).append(row)

        def work(connection: "Connection") -> int:
            refuse_stray_pairs(connection, rows.get(Kind.PAIRS, ()))
            return add_rows(connection, rows, self._context.stamp())

        added = self._context.database.write(work, create=True)
        return Added(added=added, duplicates=len(ids) - added, ids=ids)

    def grade(
        self,
        decision_id: str,
        settings: PolicyLike = None,
        *,
        save: bool = True,
        as_of: InstantLike | None = None,
    ) -> Snapshot:
        """Grade one decision, and save a snapshot if its grade or settings changed.

        With `save=False` it only looks. With `as_of` it looks at what had been recorded by that instant.
        """
        decision_id, context = check_id(decision_id, "decision_id"), self._context
        if as_of is not None:
            return grade_as_of(
                context, decision_id, context.policy_or(settings), parse_instant(as_of, "as_of")
            )
        return grade_one(context, decision_id, None if settings is None else to_policy(settings), save=save)

    def regrade(
        self,
        settings: PolicyLike = None,
        *,
        all: bool = False,
        dry_run: bool = False,
        progress: Callable[[int], None] | None = None,
    ) -> Regraded:
        """Grade every stale decision, or `all` of them. `progress` hears how many are done so far.

        A `dry_run` saves nothing, and lists the verdicts that would change.
        """
        policy = self._context.policy_or(settings)
        return regrade_stale(self._context, policy, everything=all, dry_run=dry_run, progress=progress)

    def history(self, decision_id: str, *, after: int = 0, limit: int | None = None) -> list[Snapshot]:
        """Return a decision's snapshots, oldest first, each after the first with the `change` that led to it.

        For the next page, pass the last `number` as `after`.
        """
        decision_id = check_id(decision_id, "decision_id")
        after = check_integer(after, "after", maximum=_MOST_SNAPSHOTS)
        limit = None if limit is None else check_integer(limit, "limit", maximum=_MOST_SNAPSHOTS)
        return self._context.database.read(
            lambda each: ResultList(load_history(each, decision_id, after=after, limit=limit))
        )

    def verify(self, *, progress: Callable[[int], None] | None = None) -> Verification:
        """Recompute every snapshot from the rows and settings that it saw, and name each that differs."""
        return verify_snapshots(self._context, progress)

    @property
    def settings(self) -> LedgerSettings:
        """The grade settings that are stored in the ledger."""
        return LedgerSettings(self._context)

    @property
    def gate(self) -> LedgerGate:
        """The gate's policies, rulings and learning."""
        return LedgerGate(self._context)

    @property
    def reviews(self) -> LedgerReviews:
        """What waits for a person, and the calls that people have made."""
        return LedgerReviews(self._context)

    def within(self, session: "Session | Connection | DjangoConnection") -> Self:
        """Return this ledger inside your transaction. It never commits, and a failed call undoes only itself."""
        return type(self)(replace(self._context, database=self._context.database.within(lender_for(session))))

    def acting_as(self, actor: str) -> Self:
        """Return this ledger with `actor` recorded as the author of whatever is written through it."""
        return type(self)(self._context.acting_as(actor))

    def close(self) -> None:
        """Close the ledger's own connections. An engine that you passed in is left open."""
        self._context.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Ledger {self._context.database.name}>"
