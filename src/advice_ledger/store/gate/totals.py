"""How much a policy has acted, held and audited, under each of its certificates."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, case, func, select

from advice_ledger.gate.auditing import AuditedAct
from advice_ledger.gate.scope import Certificate, Truth, source_of
from advice_ledger.store.gate.rulings import ITS_LIVE_PAIR, label_of
from advice_ledger.store.tables.gate import WATCHED, rulings
from advice_ledger.store.tables.records import pairs


class Totals(NamedTuple):
    acts: int
    audited: int
    holds: int
    first_act: datetime | None
    last_act: datetime | None


def count_rulings(connection: Connection, policy: str) -> dict[int | None, Totals]:
    """Rulings that no certificate covered are under `None`."""
    acted = rulings.c.outcome == "act"
    acted_at = case((acted, rulings.c.recorded_at))
    query = select(
        rulings.c.certificate,
        *(func.count(case((each, 1))) for each in (acted, acted & rulings.c.audited, ~acted)),
        func.min(acted_at),
        func.max(acted_at),
    )
    rows = connection.execute(query.where(rulings.c.policy == policy).group_by(rulings.c.certificate))
    return {row[0]: Totals._make(row[1:]) for row in rows}


def count_closed_audits(connection: Connection, policy: str, certificate: Certificate) -> int:
    """Count the audited acts that will get no label: they were retracted, or left the queue without one."""
    return _count_audited_acts(connection, policy, certificate.version, _closed(certificate))


def load_last_audited_acts(
    connection: Connection, policy: str, certificate: Certificate, *, after: int, most: int
) -> list[AuditedAct]:
    """Return those under a certificate and its forerunners `after` a version, oldest first."""
    query = select(
        *rulings.c["proposed_action", "segment"], label_of(certificate.terms.truth), _closed(certificate)
    ).outerjoin_from(rulings, pairs, ITS_LIVE_PAIR)
    query = query.where(
        WATCHED, rulings.c.policy == policy, rulings.c.certificate.between(after + 1, certificate.version)
    )
    if (source := source_of(certificate)) is not None:
        query = query.where(rulings.c.source == source)
    rows = connection.execute(query.order_by(rulings.c.certificate.desc(), rulings.c.id.desc()).limit(most))
    return list(map(AuditedAct._make, rows))[::-1]


def _closed(certificate: Certificate) -> ColumnElement[bool]:
    closed: ColumnElement[bool] = pairs.c.id.is_(None)
    if certificate.terms.truth is Truth.HUMAN and certificate.terms.settle_days is None:
        closed |= label_of(Truth.HUMAN).is_(None) & (pairs.c.auto_accepted | pairs.c.resolution.is_not(None))
    return closed


def count_unsettled_audits(connection: Connection, policy: str, certificate: int, *, after: str) -> int:
    return _count_audited_acts(connection, policy, certificate, pairs.c.id > after)


def _count_audited_acts(
    connection: Connection, policy: str, certificate: int, which: ColumnElement[bool]
) -> int:
    query = select(func.count()).select_from(rulings).outerjoin(pairs, ITS_LIVE_PAIR)
    under_it = WATCHED, rulings.c.policy == policy, rulings.c.certificate == certificate
    return connection.execute(query.where(*under_it, which)).scalar_one()
