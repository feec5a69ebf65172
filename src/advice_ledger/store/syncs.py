"""What each sync remembers between its runs."""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, exists, func, select, update

from advice_ledger.errors import BusyError
from advice_ledger.records import Kind
from advice_ledger.store.db.dialects import take_lock, upsert
from advice_ledger.store.db.sqlite_locks import take_write_lock
from advice_ledger.store.records.rows import RecordKey
from advice_ledger.store.tables.records import RECORD_TABLES
from advice_ledger.store.tables.sync import synced_rows, syncs
from advice_ledger.text import show
from advice_ledger.values import canonical_json

# A new version makes a run that is under way start again.
_READ_EVERYTHING_NEXT = update(syncs).values(cursors="{}", version=syncs.c.version + 1)


class Bookmark(NamedTuple):
    """The cursor's value to go on from, the sum of every row's checksum, and a digest of the columns' names."""

    position: str
    checksum: int
    columns: str


@dataclass(frozen=True, kw_only=True, slots=True)
class SyncState:
    name: str
    source: str = ""
    bookmarks: Mapping[str, Bookmark] = field(default_factory=dict)
    scales: Mapping[str, int] = field(default_factory=dict)
    erased: int = 0
    version: int = 0


def load_state(connection: Connection, name: str) -> SyncState:
    row = connection.execute(select(syncs).where(syncs.c.name == name)).first()
    if row is None:
        return SyncState(name=name)
    # Before revision 0018 a bookmark was a bare position, which vouches for nothing.
    saved = {digest: each for digest, each in json.loads(row.cursors).items() if isinstance(each, list)}
    return SyncState(
        name=name,
        source=row.source,
        bookmarks={digest: Bookmark(*each) for digest, each in saved.items()},
        scales=json.loads(row.scales or "{}"),
        erased=row.erased or 0,
        version=row.version,
    )


def take_turn(connection: Connection, state: SyncState) -> None:
    """Keep the sync's other runs out, or an older snapshot of the source could be merged over a newer one."""
    take_write_lock(connection)
    take_lock(connection, f"sync:{state.name}")
    if load_state(connection, state.name) != state:
        raise _overtaken(state)


def save_state(connection: Connection, state: SyncState) -> None:
    """Save it as the next version after its own."""
    values = {
        "source": state.source,
        "cursors": canonical_json(state.bookmarks),
        "scales": canonical_json(state.scales),
        "erased": state.erased,
        "version": state.version + 1,
    }
    insert = upsert(connection.dialect.name, syncs).values(name=state.name, **values)
    statement = insert.on_conflict_do_update(
        index_elements=[syncs.c.name], set_=values, where=syncs.c.version == state.version
    )
    if connection.scalar(statement.returning(syncs.c.name)) is None:
        raise _overtaken(state)


def _overtaken(state: SyncState) -> BusyError:
    return BusyError(
        f"another run of the sync {show(state.name)}, or an erasure, has just finished; try again"
    )


def held_by_others(connection: Connection, by_sync: str, ids: Sequence[str]) -> set[str]:
    """Return those of the pairs that another sync's source holds too."""
    row, others = synced_rows.c, select(syncs.c.name).where(syncs.c.name != by_sync)
    pairs = row.sync.in_(others), row.kind == Kind.PAIRS.value, row.subject_id == "", row.check_key == ""
    return {*connection.scalars(select(row.id).where(*pairs, row.id.in_(ids)))}


def forget_rows(
    connection: Connection, by_sync: str, kind: Kind, keys: Sequence[RecordKey], shared: Collection[str]
) -> None:
    """Every sync forgets them, so that one whose source still has them brings them back.

    The pairs in `shared` still stand. Other syncs forget only what they said, so that they notice a deletion.
    """
    names = ("sync", "kind", "subject_id", "check_key", "id")
    is_it = [synced_rows.c[name] == bindparam(f"its_{name}") for name in names]
    forget, unsay = delete(synced_rows).where(*is_it), update(synced_rows).where(*is_it).values(revision=0)
    for sync in sorted({*connection.scalars(select(syncs.c.name))}):
        for statement, stays in ((forget, False), (unsay, True)):
            some = (key for key in keys if (sync != by_sync and key[-1] in shared) == stays)
            rows = ((sync, kind.value, *("", "", *key)[-3:]) for key in some)
            cells = [{f"its_{n}": cell for n, cell in zip(names, row, strict=True)} for row in rows]
            if cells and connection.execute(statement, cells).rowcount and sync != by_sync:
                connection.execute(_READ_EVERYTHING_NEXT.where(syncs.c.name == sync))


def erase_synced_rows(connection: Connection, subject_id: str) -> list[str]:
    """Forget the records that an erasure has just removed. Return the names of the syncs that had any."""
    # Any cursor may hold the subject's id, or a part of it.
    connection.execute(_READ_EVERYTHING_NEXT)
    row = synced_rows.c
    erased = (row.kind == Kind.OBSERVATIONS.value) & (row.subject_id == subject_id)
    for kind in (Kind.RECOMMENDATIONS, Kind.DECISIONS, Kind.PAIRS):
        erased |= (row.kind == kind.value) & ~exists().where(RECORD_TABLES[kind].c.id == row.id)
    counts = Counter(connection.scalars(delete(synced_rows).where(erased).returning(row.sync)))
    for sync, count in counts.items():
        connection.execute(
            update(syncs).where(syncs.c.name == sync).values(erased=func.coalesce(syncs.c.erased, 0) + count)
        )
    return sorted(counts)
