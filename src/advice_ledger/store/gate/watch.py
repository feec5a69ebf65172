"""The running count of right and wrong audits under each certificate, and the changes that it has yet to read."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Integer,
    and_,
    bindparam,
    delete,
    func,
    select,
    true,
    update,
)

from advice_ledger.gate.certificate import Watch
from advice_ledger.gate.scope import Truth
from advice_ledger.instants import LATEST
from advice_ledger.store.db.dialects import on_postgresql, same, upsert
from advice_ledger.store.gate.rulings import ITS_LIVE_PAIR, LABELS
from advice_ledger.store.tables.gate import UNREAD, WATCHED, rulings, tallies, watched
from advice_ledger.store.tables.records import pairs

# Less what was read, not set to 0: a change that came since then must stay unread.
_MARKING = (
    update(watched)
    .where(watched.c.id == bindparam("its_id"))
    .values(changes=watched.c.changes - bindparam("read"), counted=bindparam("verdict"))
)


class UnreadAudit(NamedTuple):
    """`action` is `None` if the audit's pair was retracted."""

    id: str
    changes: int
    counted: bool | None
    action: str | None
    label: str | None


def claim_tally(connection: Connection, policy: str) -> bool:
    """Become the one who writes a policy's tallies. Nobody waits for that, since reading them will do."""
    if not on_postgresql(connection):
        return True
    return bool(
        connection.scalar(
            select(func.pg_try_advisory_xact_lock(func.hashtext("gate-tally"), func.hashtext(policy)))
        )
    )


def load_tally(
    connection: Connection, policy: str, certificate: int, truth: Truth, settled_by: datetime | None
) -> tuple[int, int, list[UnreadAudit]]:
    """Return the right and wrong audits so far, and the unread ones in the order in which they count.

    One statement reads them all, so that another writer's progress cannot fall between the two.
    """
    given = {"policy": policy, "version": certificate, "settled_by": settled_by or LATEST}
    rows = connection.execute(_tally_query(truth, in_ruling_order=settled_by is not None), given).all()
    return rows[0][0] or 0, rows[0][1] or 0, [UnreadAudit._make(row[2:]) for row in rows if row[2]]


def save_tally(
    connection: Connection,
    policy: str,
    certificate: int,
    watch: Watch,
    read: Sequence[tuple[UnreadAudit, bool | None]],
) -> None:
    marks = [{"its_id": audit.id, "read": audit.changes, "verdict": verdict} for audit, verdict in read]
    connection.execute(_MARKING, sorted(marks, key=lambda mark: str(mark["its_id"])))
    counts = {"right_acts": watch.right, "wrong_acts": watch.wrong}
    connection.execute(
        _saving(connection.dialect.name), {"policy": policy, "certificate": certificate, **counts}
    )


def forget_retired(connection: Connection, policy: str, in_force: Collection[int], *, up_to: int) -> None:
    """Drop the unread audits of certificates that were replaced, which no ruling would ever read."""
    retired = watched.c.certificate.not_in(in_force), watched.c.certificate <= up_to
    connection.execute(delete(watched).where(watched.c.policy == policy, UNREAD, *retired))


def count_audits(connection: Connection, policy: str, certificate: int) -> int:
    query = select(func.count()).select_from(rulings).join(pairs, ITS_LIVE_PAIR)
    under_it = WATCHED, rulings.c.policy == policy, rulings.c.certificate == certificate
    return connection.execute(query.where(*under_it)).scalar_one()


def unwatch(connection: Connection, which: ColumnElement[bool]) -> None:
    """Take rulings that are about to be erased out of the tallies."""
    going = watched.c.id.in_(select(rulings.c.id).where(which))
    lost = select(func.count()).where(going, same(watched, tallies, "policy", "certificate"))
    right, wrong = (lost.where(watched.c.counted == verdict).scalar_subquery() for verdict in (True, False))
    connection.execute(
        update(tallies).values(
            right_acts=tallies.c.right_acts - right, wrong_acts=tallies.c.wrong_acts - wrong
        )
    )
    connection.execute(delete(watched).where(going))


@cache
def _saving(dialect: str) -> Executable:
    adding = upsert(dialect, tallies)
    counts = {name: adding.excluded[name] for name in ("right_acts", "wrong_acts")}
    return adding.on_conflict_do_update(index_elements=list(tallies.primary_key), set_=counts)


@cache
def _tally_query(truth: Truth, *, in_ruling_order: bool) -> Executable:
    policy, version = bindparam("policy", type_=watched.c.policy.type), bindparam("version", type_=Integer)
    label = LABELS[truth]
    # A review that comes after the outcome makes a new revision, and must not move the outcome's place in line.
    revision = pairs.alias("revision")
    known_at = select(func.min(revision.c.recorded_at)).where(same(revision, pairs, "id", label.name))
    unread = and_(
        UNREAD,
        watched.c.policy == policy,
        watched.c.certificate == version,
        watched.c.ruled_at <= bindparam("settled_by"),
    )
    return (
        select(
            *tallies.c["right_acts", "wrong_acts"],
            *watched.c["id", "changes", "counted"],
            pairs.c.engine_judgment,
            label,
        )
        .select_from(select(true().label("always")).subquery())
        .outerjoin(tallies, and_(tallies.c.policy == policy, tallies.c.certificate == version))
        .outerjoin(watched, unread)
        .outerjoin(rulings, rulings.c.id == watched.c.id)
        .outerjoin(pairs, ITS_LIVE_PAIR)
        .order_by(*([] if in_ruling_order else [known_at.scalar_subquery()]), watched.c.id)
    )
