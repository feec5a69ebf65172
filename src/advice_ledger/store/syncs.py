"""What each sync remembers between its runs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, delete, exists, select

from advice_ledger.records import Kind
from advice_ledger.store.db.dialects import upsert
from advice_ledger.store.records.rows import RecordKey
from advice_ledger.store.tables.records import RECORD_TABLES
from advice_ledger.store.tables.sync import synced_rows, syncs
from advice_ledger.values import canonical_json


@dataclass(frozen=True, kw_only=True, slots=True)
class SyncState:
    name: str
    source: str = ""
    cursors: Mapping[str, str] = field(default_factory=dict)
    version: int = 0


def load_state(connection: Connection, name: str) -> SyncState:
    row = connection.execute(select(syncs).where(syncs.c.name == name)).first()
    if row is None:
        return SyncState(name=name)
    return SyncState(**row._asdict() | {"cursors": json.loads(row.cursors)})


def save_state(connection: Connection, state: SyncState) -> None:
    values = {"source": state.source, "cursors": canonical_json(state.cursors), "version": state.version}
    insert = upsert(connection.dialect.name, syncs).values(name=state.name, **values)
    connection.execute(insert.on_conflict_do_update(index_elements=[syncs.c.name], set_=values))


def forget_rows(connection: Connection, kind: Kind, keys: Sequence[RecordKey]) -> None:
    """Every sync forgets them, so that one whose source still has them brings them back."""
    names = ("sync", "kind", "subject_id", "check_key", "id")
    statement = delete(synced_rows).where(
        *(synced_rows.c[name] == bindparam(f"its_{name}") for name in names)
    )
    for sync in {*connection.scalars(select(syncs.c.name))}:
        rows = [(sync, kind.value, *("", "", *key)[-3:]) for key in keys]
        connection.execute(
            statement, [{f"its_{n}": cell for n, cell in zip(names, row, strict=True)} for row in rows]
        )


def erase_synced_rows(connection: Connection, subject_id: str) -> list[str]:
    """Forget the records that an erasure has just removed. Return the names of the syncs that had any."""
    row = synced_rows.c
    erased = (row.kind == Kind.OBSERVATIONS.value) & (row.subject_id == subject_id)
    for kind in (Kind.RECOMMENDATIONS, Kind.DECISIONS, Kind.PAIRS):
        erased |= (row.kind == kind.value) & ~exists().where(RECORD_TABLES[kind].c.id == row.id)
    return sorted({*connection.scalars(delete(synced_rows).where(erased).returning(row.sync))})
