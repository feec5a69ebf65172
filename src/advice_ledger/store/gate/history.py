"""The calls that a policy learns from, and how often each has been used in an attempt."""

import hashlib
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, case, exists, func, null, or_, select

from advice_ledger.gate.sampling import PastRow
from advice_ledger.gate.scope import Truth
from advice_ledger.records import Kind
from advice_ledger.store.db.dialects import as_given, chunks, given_rows, take_lock, upsert
from advice_ledger.store.gate.rulings import ITS_LIVE_PAIR, LABELS
from advice_ledger.store.records.rows import standing
from advice_ledger.store.tables.base import Key, Stamp
from advice_ledger.store.tables.gate import AUDITED, attempts, rulings, tried_cases
from advice_ledger.store.tables.records import pairs
from advice_ledger.store.tables.samples import draws, pool, samples

_LOGGED = standing(Kind.PAIRS), pairs.c.engine_judgment != "", ~exists().where(rulings.c.id == pairs.c.id)
_MOST_SOURCES = 50


def load_audits(connection: Connection, policy: str, truth: Truth) -> list[PastRow]:
    """Return a policy's audited rulings, oldest first."""
    query = select(
        *rulings.c["id", "source", "proposed_action", "confidence"],
        _label(truth),
        rulings.c.recorded_at,
        _drawn(),
        *rulings.c["evidence", "event"],
    )
    return list(map(PastRow._make, connection.execute(_of_audits(query, policy).order_by(rulings.c.id))))


def count_labels(
    connection: Connection,
    policy: str,
    truth: Truth,
    *,
    settled_by: datetime | None,
    starts: Mapping[str | None, datetime],
) -> dict[str | None, tuple[int, int]]:
    """Count each source's audits that learning can use, and the others. A start under `None` is everyone's."""
    ready = _label(truth).is_not(None) if settled_by is None else rulings.c.recorded_at <= settled_by
    query = select(rulings.c.source, func.count().filter(ready), func.count().filter(~ready))
    for source, start in starts.items():
        late = rulings.c.recorded_at >= start
        query = query.where(late if source is None else or_(late, rulings.c.source != source))
    rows = connection.execute(_of_audits(query, policy).group_by(rulings.c.source))
    return {source: (usable, waiting) for source, usable, waiting in rows}


def load_logged(connection: Connection, source: str | None, group: str | None, truth: Truth) -> list[PastRow]:
    """Return the pairs that came from a source by any door but the gate, in id order."""
    chosen = [*_LOGGED, pairs.c.source == source, *([] if group is None else [pairs.c.group == group])]
    groups = connection.scalars(select(pairs.c.group).where(*chosen).distinct().limit(2)).all()
    # A sample of one group does not speak for the others.
    whole = or_(samples.c.group.is_(None), samples.c.group.in_(groups if len(groups) == 1 else []))
    first = pairs.alias("first")
    made_at = case((pairs.c.judged_at < first.c.recorded_at, pairs.c.judged_at), else_=first.c.recorded_at)
    query = select(
        *pairs.c["id", "source", "engine_judgment", "confidence"],
        _label(truth),
        made_at,
        _drawn(whole),
        null(),
        null(),
    ).join_from(pairs, first, and_(first.c.id == pairs.c.id, first.c.revision == 1))
    return list(map(PastRow._make, connection.execute(query.where(*chosen).order_by(pairs.c.id))))


def load_logged_sources(connection: Connection) -> list[str]:
    query = select(pairs.c.source).where(*_LOGGED, pairs.c.source != "").distinct().order_by(pairs.c.source)
    return list(connection.scalars(query.limit(_MOST_SOURCES)))


def load_ruled_sources(connection: Connection, policy: str, *, until: datetime) -> tuple[str | None, ...]:
    query = select(rulings.c.source).where(rulings.c.policy == policy, rulings.c.recorded_at <= until)
    return tuple(sorted(connection.scalars(query.distinct()), key=lambda name: name or ""))


def load_first_source(connection: Connection, policy: str) -> tuple[str | None, ...]:
    """Return the source of a policy's first ruling, or nothing if it has made none."""
    query = select(rulings.c.source).where(rulings.c.policy == policy).order_by(rulings.c.id)
    return tuple(connection.scalars(query.limit(1)))


def find_attempt(connection: Connection, digest: str) -> int | None:
    """Keep other learners out, and return the number of the attempt that had these very cases and terms."""
    take_lock(connection, "gate-attempts")
    attempt: int | None = connection.scalar(select(attempts.c.attempt).where(attempts.c.digest == digest))
    return attempt


def count_attempts(connection: Connection, keys: Iterable[str]) -> int:
    """Return the most attempts that any of these cases has been in, under any policy."""
    given = given_rows(connection.dialect.name, hash=Key)
    query = select(func.max(tried_cases.c.attempts)).join_from(
        given, tried_cases, given.c.hash == tried_cases.c.hash
    )
    counts = (
        connection.scalar(query, as_given([(each,) for each in chunk])) for chunk in chunks(_hashes(keys))
    )
    return max((count or 0 for count in counts), default=0)


def insert_attempt(
    connection: Connection, policy: str, digest: str, attempt: int, keys: Iterable[str], stamp: Stamp
) -> None:
    connection.execute(
        attempts.insert(), {"digest": digest, "policy": policy, "attempt": attempt, **stamp._asdict()}
    )
    counting = upsert(connection.dialect.name, tried_cases).on_conflict_do_update(
        index_elements=["hash"], set_={"attempts": tried_cases.c.attempts + 1}
    )
    for chunk in chunks(_hashes(keys)):
        connection.execute(counting, [{"hash": each, "attempts": 1} for each in chunk])


def _hashes(keys: Iterable[str]) -> list[str]:
    return sorted({hashlib.sha256(key.encode()).hexdigest()[:16] for key in keys})


def _of_audits(query: Select[*tuple[Any, ...]], policy: str) -> Select[*tuple[Any, ...]]:
    return query.join_from(rulings, pairs, ITS_LIVE_PAIR).where(AUDITED, rulings.c.policy == policy)


def _label(truth: Truth) -> ColumnElement[str | None]:
    """A judgment that a rule accepted is no person's."""
    label = func.nullif(LABELS[truth], "")
    return case((~pairs.c.auto_accepted, label)) if truth is Truth.HUMAN else label


def _drawn(*of_sample: ColumnElement[bool]) -> ColumnElement[bool | None]:
    drawn = exists().where(draws.c.pair_id == pairs.c.id, draws.c.sample == samples.c.number, *of_sample)
    return case((exists().where(pool.c.pair_id == pairs.c.id), drawn))
