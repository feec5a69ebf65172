"""The audits that a certificate's watch has yet to read, the verdicts that it has, and its bets after those."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Select,
    Table,
    and_,
    bindparam,
    case,
    delete,
    func,
    literal,
    literal_column,
    null,
    or_,
    select,
    tuple_,
    update,
)

from advice_ledger.gate.auditing import AuditedRuling, Place, Reading
from advice_ledger.gate.scope import Truth
from advice_ledger.gate.watch import Bets
from advice_ledger.instants import EARLIEST
from advice_ledger.results import to_plain
from advice_ledger.store.db.dialects import POSTGRESQL, chunks, on_postgresql, same
from advice_ledger.store.gate.rulings import ITS_LIVE_PAIR, LABELS, label_of
from advice_ledger.store.tables.base import Instant, Key
from advice_ledger.store.tables.gate import (
    UNREAD,
    WAITS,
    readings,
    rulings,
    tallies,
    verdicts,
    watched,
)
from advice_ledger.store.tables.records import pairs

START: Place = (EARLIEST, "")
# Every ruling sends these, so they are spelt out and not bound.
_ONE: ColumnElement[int] = literal_column("1")
_LONG_TRANSACTION: ColumnElement[int] = literal_column("20")  # readings
_POLICY = bindparam("policy", type_=Key)
_LOCK_KEY = func.hashtext("gate-tally"), func.hashtext(_POLICY)
_CLAIMING = select(func.pg_try_advisory_xact_lock(*_LOCK_KEY))
_FORGETTING = delete(readings).where(readings.c.policy == _POLICY)
# Less what was read, not set to 0: a change that came since then must stay unread.
_MARKING = (
    update(watched)
    .where(watched.c.id == bindparam("its_id"))
    .values(changes=watched.c.changes - bindparam("read"), waits=bindparam("it_waits"))
)


class Watching(NamedTuple):
    """One limit of one certificate."""

    policy: str
    certificate: int
    limit_number: int

    def rows(self, table: Table) -> ColumnElement[bool]:
        return and_(*(table.c[name] == value for name, value in self._asdict().items()))

    def row(self, place: Place, **cells: object) -> dict[str, object]:
        return self._asdict() | {"counts_at": place[0], "id": place[1], **cells}


class Unread(NamedTuple):
    """An audit that has changed, as each kind of truth would have it."""

    certificate: int
    changes: int
    was_read: bool
    audit: Mapping[Truth, AuditedRuling]


def claim(connection: Connection, policy: str) -> bool:
    """Become the one who writes a policy's watch. Nobody waits for that, since reading it will do."""
    if not on_postgresql(connection):
        return True
    return bool(connection.scalar(_CLAIMING, {"policy": policy}))


def head_columns(dialect: str, policy: ColumnElement[str]) -> tuple[ColumnElement[Any], ...]:
    """Return the last reading's findings, and whether any audit has changed since."""
    first = select(func.min(watched.c.noticed_at)).where(_is_unread(dialect, policy))
    return _last_reading(policy, readings.c.findings).scalar_subquery(), first.scalar_subquery().is_not(None)


@lru_cache(maxsize=64)
def to_readings(findings: str | None) -> Mapping[int, Reading]:
    """Return each certificate's, by its version."""
    return {
        int(version): Reading(
            act and datetime.fromisoformat(act),
            hold and datetime.fromisoformat(hold),
            {int(number): datetime.fromisoformat(at) for number, at in upcoming.items()},
            frozenset(doubted),
            unwatched,
        )
        for version, (act, hold, upcoming, doubted, unwatched) in json.loads(findings or "{}").items()
    }


def save_readings(connection: Connection, policy: str, found: Mapping[int, Reading], now: datetime) -> None:
    finding, adding = _saving_readings(connection.dialect.name)
    number, turns = connection.execute(finding, {"policy": policy}).first() or (0, 0)
    if not turns:
        connection.execute(_FORGETTING, {"policy": policy})
    findings = json.dumps(to_plain(found), default=sorted)
    row = {"policy": policy, "number": number + 1, "read_at": now, "turns": turns + 1, "findings": findings}
    connection.execute(adding, row)


@cache
def _saving_readings(dialect: str) -> tuple[Executable, Executable]:
    writer = func.txid_current() if dialect == POSTGRESQL else null()
    turns = case((readings.c.writer == writer, readings.c.turns), else_=0)
    return _last_reading(_POLICY, readings.c.number, turns), readings.insert().values(writer=writer)


def load_unread(connection: Connection, policy: str) -> list[Unread]:
    rows = connection.execute(_unread_query(connection.dialect.name), {"policy": policy})
    return [
        Unread(
            row.certificate,
            row.changes,
            row.waits is not None,
            {
                truth: AuditedRuling._make((*row[:5], *row[at : at + 2], bool(row.closed), row.audit is None))
                for truth, at in zip(Truth, (5, 7), strict=True)
            },
        )
        for row in rows
    ]


def mark_read(connection: Connection, marks: Iterable[tuple[str, int, bool]]) -> None:
    """Each mark is an audit's id, how many of its changes were read, and whether it waits."""
    if rows := [{"its_id": id_, "read": changes, "it_waits": waits} for id_, changes, waits in sorted(marks)]:
        connection.execute(_MARKING, rows)


def find_oldest_waiting(
    connection: Connection, policy: str, certificate: int, *, acted: bool, since: datetime
) -> datetime | None:
    """Of the audits that have not changed since they were read."""
    query = select(watched.c.ruled_at).filter_by(
        policy=policy, certificate=certificate, acted=acted, changes=0
    )
    query = query.where(WAITS, watched.c.ruled_at >= since).order_by(watched.c.ruled_at)
    return connection.scalars(query.limit(1)).first()


def count_waiting(connection: Connection, policy: str, certificate: int) -> int:
    """Of the audits that have not changed since they were read."""
    query = (
        select(func.count()).select_from(watched).filter_by(policy=policy, certificate=certificate, changes=0)
    )
    return connection.execute(query.where(WAITS)).scalar_one()


def load_verdicts_on(connection: Connection, ids: Iterable[str]) -> set[tuple[int, Place, bool]]:
    query = select(*verdicts.c["limit_number", "counts_at", "id", "correct"])
    rows = (row for chunk in chunks(ids) for row in connection.execute(query.where(verdicts.c.id.in_(chunk))))
    return {(number, (at, id_), correct) for number, at, id_, correct in rows}


def load_verdicts(connection: Connection, of: Watching, after: Place, until: datetime) -> dict[Place, bool]:
    query = select(*verdicts.c["counts_at", "id", "correct"]).where(
        of.rows(verdicts), _place(verdicts) > _given(after), verdicts.c.counts_at <= until
    )
    return {(at, id_): correct for at, id_, correct in connection.execute(query)}


def find_next_verdict(connection: Connection, of: Watching, after: datetime) -> datetime | None:
    query = select(verdicts.c.counts_at).where(of.rows(verdicts), verdicts.c.counts_at > after)
    return connection.scalars(query.order_by(verdicts.c.counts_at).limit(1)).first()


def save_verdicts(
    connection: Connection, of: Watching, gone: Collection[Place], new: Mapping[Place, bool]
) -> None:
    for chunk in chunks(id_ for _, id_ in gone):
        connection.execute(
            delete(verdicts).where(verdicts.c.id.in_(chunk)).filter_by(limit_number=of.limit_number)
        )
    for places in chunks(new):
        connection.execute(verdicts.insert(), [of.row(place, correct=new[place]) for place in places])


def load_tally(connection: Connection, of: Watching, before: Place | None) -> tuple[Place, Bets]:
    query = select(*tallies.c["counts_at", "id", "bets"]).where(of.rows(tallies))
    if before is not None:
        query = query.where(_place(tallies) < _given(before))
    row = connection.execute(query.order_by(tallies.c.counts_at.desc(), tallies.c.id.desc()).limit(1)).first()
    return (START, Bets()) if row is None else ((row.counts_at, row.id), _to_bets(row.bets))


def load_tallies(
    connection: Connection, of: Watching, until: Place, *, most: int
) -> list[tuple[Place, Bets]]:
    """Return evenly spaced ones, oldest first."""
    turn = func.row_number().over(order_by=tallies.c["counts_at", "id"])
    numbered = select(
        *tallies.c["counts_at", "id", "bets"], turn.label("turn"), func.count().over().label("total")
    )
    found = numbered.where(of.rows(tallies), _place(tallies) <= _given(until)).subquery()
    spaced = (found.c.total - found.c.turn) % (found.c.total // most + 1) == 0
    rows = connection.execute(
        select(*found.c["counts_at", "id", "bets"]).where(spaced).order_by(found.c.turn)
    )
    return [((at, id_), _to_bets(bets)) for at, id_, bets in rows]


def save_tallies(
    connection: Connection, of: Watching, after: Place, found: Sequence[tuple[Place, Bets]]
) -> None:
    connection.execute(delete(tallies).where(of.rows(tallies), _place(tallies) > _given(after)))
    if found:
        connection.execute(tallies.insert(), [of.row(place, bets=json.dumps(bets)) for place, bets in found])


def keep_out_readers(connection: Connection, which: ColumnElement[bool]) -> None:
    """Wait for whoever is writing the watch of these rulings, or they would put back what is erased."""
    if on_postgresql(connection):
        for policy in sorted(connection.scalars(select(rulings.c.policy).where(which).distinct())):
            connection.execute(select(func.pg_advisory_xact_lock(*_LOCK_KEY)), {"policy": policy})


def unwatch(connection: Connection, which: ColumnElement[bool]) -> None:
    """Forget rulings that are about to be erased. The next reading counts again from the first of them."""
    going = select(rulings.c.id).where(which)
    for *limit, at, id_, _ in connection.execute(select(verdicts).where(verdicts.c.id.in_(going))).all():
        connection.execute(
            delete(tallies).where(Watching(*limit).rows(tallies), _place(tallies) >= _given((at, id_)))
        )
    connection.execute(
        delete(readings).where(readings.c.policy.in_(select(watched.c.policy).where(watched.c.id.in_(going))))
    )
    for table in (verdicts, watched):
        connection.execute(delete(table).where(table.c.id.in_(going)))


def _place(table: Table) -> ColumnElement[Any]:
    return tuple_(table.c.counts_at, table.c.id)


def _given(place: Place) -> ColumnElement[Any]:
    return tuple_(literal(place[0], Instant), literal(place[1], Key))


def _to_bets(text: str) -> Bets:
    bets = Bets(*json.loads(text))
    return bets._replace(stakes=tuple(bets.stakes))


def _last_reading(policy: ColumnElement[str], *columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    return select(*columns).where(readings.c.policy == policy).order_by(readings.c.number.desc()).limit(_ONE)


def _is_unread(dialect: str, policy: ColumnElement[str]) -> ColumnElement[bool]:
    unread = and_(watched.c.policy == policy, UNREAD)
    if dialect != POSTGRESQL:
        return unread
    # What an open transaction has read stays in the index, so a long one starts from its last reading. A label
    # that another was still writing just then is left to the next transaction.
    ours = and_(readings.c.writer == func.txid_current_if_assigned(), readings.c.turns > _LONG_TRANSACTION)
    since = _last_reading(policy, case((ours, readings.c.read_at))).scalar_subquery()
    return and_(unread, watched.c.noticed_at >= func.coalesce(since, literal_column("'-infinity'")))


@cache
def _unread_query(dialect: str) -> Executable:
    labels: list[ColumnElement[Any]] = []
    for truth in Truth:
        # A review that comes after the outcome makes a new revision, and must not move the outcome's place in line.
        revision = pairs.alias()
        first = select(func.min(revision.c.recorded_at)).where(
            same(revision, pairs, "id", LABELS[truth].name)
        )
        labels += [label_of(truth), first.scalar_subquery()]
    return (
        select(
            *watched.c["id", "acted", "ruled_at"],
            rulings.c.segment,
            pairs.c.engine_judgment,
            *labels,
            or_(pairs.c.auto_accepted, pairs.c.resolution.is_not(None)).label("closed"),
            rulings.c.audit,
            *watched.c["certificate", "changes", "waits"],
        )
        .join_from(watched, rulings, rulings.c.id == watched.c.id)
        .outerjoin(pairs, ITS_LIVE_PAIR)
        .where(_is_unread(dialect, _POLICY))
    )
