"""Records that stand twice: once under an id of the user's, and once under one made from a row's content."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection, case, func, select

from advice_ledger.records import Kind
from advice_ledger.store.db.dialects import as_given, chunks, given_rows, same
from advice_ledger.store.records.rows import standing
from advice_ledger.store.tables.records import RECORD_TABLES, pairs

MADE_FROM_CONTENT = "_" * 24 + "-_%"
# Any number of readings may share an instant, and a hint must not read them all.
_MOST_ROWS = 600
# A pair has nothing of the sort, so it is known only by its whole content.
SAME_EVENT = {
    Kind.OBSERVATIONS: ("subject_id", "check_key", "observed_at", "state"),
    Kind.DECISIONS: ("recommendation_id", "decided_at", "status"),
}


def find_twin(
    connection: Connection, kind: Kind, events: Collection[tuple[str | datetime, ...]]
) -> str | None:
    """Return the made id of one of these events, if it also stands under another sort of id."""
    table, names = RECORD_TABLES[kind], SAME_EVENT[kind]
    given = given_rows(connection.dialect.name, **{name: table.c[name].type for name in names})
    alike = select(*table.c["id", *names]).join_from(given, table, same(table, given, *names))
    rows = alike.where(standing(kind)).limit(_MOST_ROWS).subquery("alike")
    made = case((rows.c.id.like(MADE_FROM_CONTENT), rows.c.id))
    query = (
        select(func.min(made))
        .group_by(*rows.c[names])
        .having(func.count(made) > 0, func.count(made) < func.count())
    )
    found = (id_ for chunk in chunks(events) for id_ in connection.scalars(query, as_given(chunk)))
    return min(found, default=None)


def find_pair(connection: Connection, digests: Collection[str]) -> str | None:
    """Return the id of a standing pair that came from a row with one of these digests."""
    query = select(func.min(pairs.c.id)).where(standing(Kind.PAIRS))
    wanted = (pairs.c.id.in_([f"{digest}-1" for digest in chunk]) for chunk in chunks(digests))
    return next(filter(None, (connection.scalar(query.where(each)) for each in wanted)), None)
