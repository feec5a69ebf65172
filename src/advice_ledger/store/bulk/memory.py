"""What one sync remembers of one kind's rows, beside the rows that it has just staged."""

from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    ScalarSelect,
    Select,
    and_,
    case,
    exists,
    func,
    literal,
    or_,
    select,
    tuple_,
    update,
)

from advice_ledger.records import Kind
from advice_ledger.store.bulk.indexes import indexing_afterwards
from advice_ledger.store.bulk.staged import StagedRows, count_rows
from advice_ledger.store.db.dialects import same, upsert
from advice_ledger.store.db.statistics import analyse_outgrown
from advice_ledger.store.records.rows import KEY_FIELDS
from advice_ledger.store.tables.sync import synced_rows


class Memory:
    def __init__(self, sync: str, staged: StagedRows) -> None:
        self.staged = staged
        self._connection, self._key = staged.connection, staged.key
        unused = [name for name in KEY_FIELDS[Kind.OBSERVATIONS] if name not in staged.key]
        self._constants = {"sync": sync, "kind": staged.kind.value, **dict.fromkeys(unused, "")}
        self._own = and_(*(synced_rows.c[name] == value for name, value in self._constants.items()))
        self._is_staged = and_(self._own, same(synced_rows, staged.table, *self._key))
        self._keys = select(*synced_rows.c[self._key]).where(self._own)
        self.is_empty = self._connection.execute(self._keys.limit(1)).first() is None

    def count(self) -> int:
        return count_rows(self._connection, self._keys.subquery())

    def beside_staged(self) -> FromClause:
        """Return the staged rows, each with the `known_revision` that says what the source said last time."""
        known = select(self.staged.table, synced_rows.c.revision.label("known_revision"))
        return known.outerjoin(synced_rows, self._is_staged).subquery("known")

    def select_absent(self) -> Select[*tuple[Any, ...]]:
        return self._keys.where(~exists().where(same(self.staged.table, synced_rows, *self._key)))

    def replaced_checksum(self) -> int:
        """Return the sum of the checksums that the staged rows had last time. A wide row counts once."""
        table = self.staged.table
        by_line = (
            select(func.max(self._last_checksum()).label("checksum"))
            .select_from(table)
            .group_by(table.c.line)
        )
        return int(self._connection.scalar(select(func.sum(by_line.subquery().c.checksum))) or 0)

    def lost_a_reading(self) -> bool:
        """Whether a wide row has been read again without one of the readings that it gave before."""
        table, known = self.staged.table, synced_rows.c
        replaced = select(table.c.subject_id, self._last_checksum())
        siblings = self.select_absent().where(tuple_(known.subject_id, known.checksum).in_(replaced))
        return self._connection.execute(siblings.limit(1)).first() is not None

    def is_respelt(self, absent: FromClause, new: StagedRows) -> ColumnElement[bool]:
        """Return the condition that a new key differs from an absent one only in how it is written."""
        spellings = select(*map(_plain, new.table.c[self._key])).where(new.part)
        return tuple_(*map(_plain, absent.c[self._key])).in_(spellings)

    def is_rekeyed(self, absent: FromClause, new: StagedRows) -> ColumnElement[bool]:
        """A reading's subject and check are part of its key, so an edit of either also leaves the old one behind."""
        ids = self.staged.table.c.id
        repeated = select(ids).group_by(ids).having(func.count() > 1).limit(1)
        moved = absent.c.id.in_(select(new.table.c.id).where(new.part))
        if self._connection.scalar(select(absent.c.id).where(moved).limit(1)) is None or (
            self._connection.scalar(repeated) is not None
        ):
            return self.is_respelt(absent, new)
        return or_(moved, self.is_respelt(absent, new))

    def remember(self, said: FromClause, *, may_index_later: bool) -> int:
        """Save keys with their `revision` and `checksum`, and return how many that changed."""
        query = select(*map(literal, self._constants.values()), said).where(said.c.revision >= 1)
        insert = upsert(self._connection.dialect.name, synced_rows).from_select(
            [*self._constants, *said.c.keys()], query
        )
        if not self.is_empty:
            insert = insert.on_conflict_do_update(
                index_elements=list(synced_rows.primary_key),
                set_={"revision": insert.excluded.revision, "checksum": insert.excluded.checksum},
                where=synced_rows.c.revision != insert.excluded.revision,
            )
        expected = self.staged.count() if may_index_later and self.is_empty else 0
        with indexing_afterwards(self._connection, synced_rows, expected):
            changed = self._connection.execute(insert.execution_options(preserve_rowcount=True)).rowcount
        analyse_outgrown(self._connection, synced_rows)
        return changed

    def touch(self) -> int:
        """Save the checksums of rows that changed without changing their records, and return how many."""
        if self.is_empty:
            return 0
        checksum = self.staged.table.c.checksum
        statement = update(synced_rows).where(
            self._is_staged, synced_rows.c.checksum.is_distinct_from(checksum)
        )
        return self._connection.execute(statement.values(checksum=checksum)).rowcount

    def _last_checksum(self) -> ScalarSelect[int]:
        return (
            select(synced_rows.c.checksum)
            .where(self._is_staged)
            .correlate(self.staged.table)
            .scalar_subquery()
        )


def _plain(key: ColumnElement[str]) -> ColumnElement[str]:
    """Return what 7, 7.00 and 007 have in common, or a UUID in any case, with or without its dashes."""
    text: ColumnElement[str] = func.lower(func.trim(key))
    text = case((text.like("%.%"), func.rtrim(func.rtrim(text, "0"), ".")), else_=text)
    undashed = case(
        (text.like("________-____-____-____-____________"), func.replace(text, "-", "")), else_=text
    )
    return func.ltrim(undashed, "0")
