"""A merge that remembers what its source said, and so can tell an edited row from a corrected record."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Table,
    and_,
    exists,
    func,
    literal,
    select,
)

from advice_ledger.errors import BusyError
from advice_ledger.records import Kind
from advice_ledger.store.bulk.amend import Amendment, amend
from advice_ledger.store.bulk.merge import Refused
from advice_ledger.store.bulk.stage import Stage
from advice_ledger.store.bulk.staged import StagedRows, in_chunks
from advice_ledger.store.bulk.update import GONE_FROM, MAX_EXAMPLES, RowAction, Update, amended_here
from advice_ledger.store.db.dialects import fenced, same, take_lock, upsert
from advice_ledger.store.db.sqlite_locks import take_write_lock
from advice_ledger.store.db.statistics import analyse_outgrown
from advice_ledger.store.records import revisions
from advice_ledger.store.records.rows import KEY_FIELDS, Row, key_of
from advice_ledger.store.syncs import SyncState, forget_rows, load_state, save_state
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.tables.sync import synced_rows
from advice_ledger.text import show

_KEPT = "it was corrected or retracted in the ledger, and stays so until the source's row changes"
_STILL_DECIDED = "it is gone from the source, but stays until its decisions are retracted"


class NeedsFullReadError(Exception):
    """Only the whole source can show whether a reading has moved to another subject or check."""


class Loss(NamedTuple):
    """A sync is about to retract `gone` of the `held` records that it knows of."""

    kind: Kind
    gone: int
    held: int


@dataclass(frozen=True, kw_only=True, slots=True)
class MirrorPlan:
    """`before` is the state from before the source was read, and `after` the one to save."""

    before: SyncState
    after: SyncState
    kinds: Collection[Kind]
    retracting: Collection[Kind]
    partly_read: Collection[Kind]
    check_loss: Callable[[Loss], None]


class Mirror(Update):
    def __init__(
        self, plan: MirrorPlan, stage: Stage, stamp: Stamp, refuse: Callable[[Refused], None]
    ) -> None:
        super().__init__(stage, stamp, refuse)
        self._plan = plan
        self._name = plan.before.name
        self._has_written = False

    def run(self, commit: Callable[[Connection], None], commit_every: int | None) -> None:
        """A sync is one transaction, so this never commits."""
        tables = {kind: self._prepare(kind) for kind in Kind if kind in self._plan.kinds}
        self._take_turn()
        changed, gone = {}, {}
        for kind, table in tables.items():
            rows = self._staged(kind, table)
            changed[kind] = self._narrow(rows)
            gone[kind] = self._find_gone(rows, changed[kind])
        for kind, rows in changed.items():
            self.added[kind] = 0
            self._merge(rows)
        # Decisions go before their recommendations.
        for kind in sorted(gone, key=lambda each: each is not Kind.DECISIONS):
            if (keys := gone[kind]) is not None:
                for chunk in in_chunks(self._connection, select(keys).order_by(*keys.c)):
                    self._retract(kind, chunk)
        if (after := self._plan.after) != self._plan.before or self._has_written:
            save_state(self._connection, replace(after, version=after.version + 1))

    def _take_turn(self) -> None:
        take_write_lock(self._connection)
        take_lock(self._connection, f"sync:{self._name}")
        # Or an older snapshot of the source could be merged over a newer one.
        if load_state(self._connection, self._name) != self._plan.before:
            raise BusyError(f"another run of the sync {show(self._name)} has just finished; try again")

    def _own(self, kind: Kind) -> ColumnElement[bool]:
        blank = (synced_rows.c[name] == "" for name in _unused_keys(kind))
        return and_(synced_rows.c.sync == self._name, synced_rows.c.kind == kind.value, *blank)

    def _narrow(self, rows: StagedRows) -> StagedRows:
        """Keep the rows that differ from what the source said last time, whatever the ledger says now."""
        is_known = and_(self._own(rows.kind), same(synced_rows, rows.table, *rows.key))
        known = select(rows.table, synced_rows.c.revision.label("known_revision"))
        both = replace(rows, table=known.outerjoin(synced_rows, is_known).subquery("known"))

        def as_last_time(staged: FromClause) -> ColumnElement[bool]:
            return and_(rows.as_any_revision(staged), rows.target.c.revision == staged.c.known_revision)

        return self._keep(rows, both.select_absent(as_last_time))

    def _find_gone(self, rows: StagedRows, changed: StagedRows) -> Table | None:
        kind, state = rows.kind, synced_rows.c
        new = replace(changed, part=changed.table.c.known_revision.is_(None))
        retracting = kind in self._plan.retracting and kind not in self._plan.partly_read
        if not retracting and not (kind is Kind.OBSERVATIONS and new.count()):
            return None
        own = select(*state[rows.key]).where(self._own(kind))
        held = self._count(own.subquery())
        if held == rows.count() - new.count():
            return None
        absent = own.where(~exists().where(same(rows.table, synced_rows, *rows.key)))
        if not retracting:
            # The subject and check are part of a reading's key, so editing one leaves the old reading behind.
            absent = absent.where(state.id.in_(select(new.table.c.id).where(new.part)))
        table = self._stage.keep(f"{kind}_gone", absent)
        if not (count := self._count(table)):
            return None
        if kind in self._plan.partly_read:
            if self._has_unique_ids(own.subquery()):
                raise NeedsFullReadError
            return None
        if not retracting and not self._has_unique_ids(rows.table):
            return None
        self._plan.check_loss(Loss(kind, count, held))
        return table

    def _count(self, rows: FromClause) -> int:
        return self._connection.execute(select(func.count()).select_from(rows)).scalar_one()

    def _has_unique_ids(self, rows: FromClause) -> bool:
        repeated = select(rows.c.id).group_by(rows.c.id).having(func.count() > 1)
        return self._connection.scalar(repeated.limit(1)) is None

    def _merge(self, rows: StagedRows) -> None:
        if not rows.count():
            return
        self._has_written = True
        self._note_additions(rows)
        if self._insert_all(rows):
            said = select(*rows.table.c[rows.key], literal(1).label("revision"))
        else:
            self._correct_the_rest(rows)
            staged = rows.for_joining()
            said = (
                select(*staged.c[rows.key], func.max(rows.target.c.revision).label("revision"))
                .join_from(staged, rows.target, rows.as_any_revision(staged))
                .group_by(*staged.c[rows.key])
            )
        self._remember(rows.kind, fenced(said).subquery("said"))

    def _note_additions(self, rows: StagedRows) -> None:
        new = rows.select().where(~rows.are_stored(lambda staged: same(rows.target, staged, *rows.key)))
        for row in self._connection.execute(new.limit(MAX_EXAMPLES)).mappings():
            self._note_example(rows.kind, RowAction.ADDED, dict(row), dict(row))

    def _remember(self, kind: Kind, said: FromClause) -> None:
        constants = {"sync": self._name, "kind": kind.value, **dict.fromkeys(_unused_keys(kind), "")}
        query = select(*map(literal, constants.values()), said).where(said.c.revision >= 1)
        insert = upsert(self._connection.dialect.name, synced_rows).from_select(
            [*constants, *said.c.keys()], query
        )
        self._connection.execute(
            insert.on_conflict_do_update(
                index_elements=list(synced_rows.primary_key), set_={"revision": insert.excluded.revision}
            )
        )
        analyse_outgrown(self._connection, synced_rows)

    def _ledger_prevails(self, history: Sequence[Row], row: Row) -> str | None:
        # A row that this sync has seen before is only here because it has changed since.
        return _KEPT if row["known_revision"] is None and amended_here(history) else None

    def _origin(self, row: Row) -> str:
        return f"the source of the sync {show(self._name)}"

    def _retract(self, kind: Kind, rows: Sequence[Row]) -> None:
        keys = [key_of(kind, row) for row in rows]
        if kind is Kind.DECISIONS:
            rows = [history[-1] for history in revisions.load_rows(self._connection, kind, keys).values()]
        heads = self._lock_advice(kind, rows)
        amendments, staying = [], set()
        for key, (*_, latest) in sorted(revisions.load_rows(self._connection, kind, keys).items()):
            if kind is Kind.RECOMMENDATIONS and heads[latest["id"]].state == "decided":
                self._doubt(_STILL_DECIDED, kind, latest)
                staying.add(key)
            elif latest["reason"] is None:
                self._note(kind, RowAction.RETRACTED, latest, latest)
                amendments.append(Amendment(latest, None, GONE_FROM + self._origin(latest)))
        amend(self._connection, kind, amendments, self._stamp)
        if forgotten := [key for key in keys if key not in staying]:
            self._has_written = True
            forget_rows(self._connection, kind, forgotten)


def _unused_keys(kind: Kind) -> list[str]:
    return [name for name in KEY_FIELDS[Kind.OBSERVATIONS] if name not in KEY_FIELDS[kind]]
