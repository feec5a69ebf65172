"""The outcomes of audited rulings, read from the live revisions of their pairs."""

import json
from datetime import datetime

from sqlalchemy import Connection, bindparam, func, select

from advice_ledger.gate.history import PastCase
from advice_ledger.store.gate.rulings import ITS_LIVE_PAIR
from advice_ledger.store.sql import same
from advice_ledger.store.tables.gate import AUDITED, WATCHED, rulings
from advice_ledger.store.tables.records import pairs

_CORRECT = (pairs.c.later_outcome == rulings.c.proposed_action).label("correct")
_WITH_OUTCOME = select(_CORRECT).join_from(rulings, pairs, ITS_LIVE_PAIR).where(pairs.c.later_outcome != "")
_UNDER_CERTIFICATE = (
    WATCHED,
    rulings.c.policy == bindparam("policy"),
    rulings.c.certificate == bindparam("version"),
)

# A review that comes after the outcome makes a new revision, and must not move the outcome's place in line.
_revision = pairs.alias("revision")
_KNOWN_AT = select(func.min(_revision.c.recorded_at)).where(same(_revision, pairs, "id", "later_outcome"))
_WATCHED_OUTCOMES = _WITH_OUTCOME.where(*_UNDER_CERTIFICATE).order_by(
    _KNOWN_AT.scalar_subquery(), rulings.c.id
)
_NTH_WATCHED = select(rulings.c.id).where(*_UNDER_CERTIFICATE).offset(bindparam("skip")).limit(1)


def load_history(connection: Connection, policy: str, *, since: datetime | None) -> list[PastCase]:
    """Return a policy's audited rulings whose outcome is known, oldest first."""
    query = _WITH_OUTCOME.add_columns(rulings.c.evidence, rulings.c.proposed_action)
    if since is not None:
        query = query.where(rulings.c.recorded_at >= since)
    rows = connection.execute(query.where(AUDITED, rulings.c.policy == policy).order_by(rulings.c.id))
    return [
        PastCase(evidence=json.loads(row.evidence), action=row.proposed_action, correct=row.correct)
        for row in rows
    ]


def load_outcomes(connection: Connection, policy: str, certificate: int) -> list[bool]:
    """Return whether each audited act under a certificate was right, in the order of becoming known."""
    return list(connection.scalars(_WATCHED_OUTCOMES, {"policy": policy, "version": certificate}))


def has_more_acts_than(connection: Connection, policy: str, certificate: int, count: int) -> bool:
    return (
        connection.scalar(_NTH_WATCHED, {"policy": policy, "version": certificate, "skip": count}) is not None
    )
