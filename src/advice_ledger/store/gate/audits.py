"""The outcomes of audited rulings, read from the live revisions of their pairs."""

import json
from collections.abc import Hashable
from datetime import datetime

from sqlalchemy import Connection, bindparam, func, select

from advice_ledger.gate.history import PastCase
from advice_ledger.records import Kind
from advice_ledger.store.gate.rulings import ITS_LIVE_PAIR
from advice_ledger.store.sql import same
from advice_ledger.store.tables.gate import AUDITED, WATCHED, rulings
from advice_ledger.store.tables.records import pairs, retractions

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

# An audited act's pair starts with no outcome, so each change to one adds a later revision or a retraction.
# Indexes alone count them. The first act's id tells one ledger from another.
_WATCHED_ACTS = select(func.count()).select_from(rulings).where(*_UNDER_CERTIFICATE)
_CHANGE_MARK = select(
    select(func.min(rulings.c.id)).where(*_UNDER_CERTIFICATE).scalar_subquery(),
    _WATCHED_ACTS.join(pairs, same(rulings, pairs, "id")).where(pairs.c.revision > 1).scalar_subquery(),
    _WATCHED_ACTS.join(retractions, same(rulings, retractions, "id"))
    .where(retractions.c.kind == Kind.PAIRS)
    .scalar_subquery(),
)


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


def load_change_mark(connection: Connection, policy: str, certificate: int) -> Hashable:
    """Return a value that moves with each change to these outcomes, and costs much less to read."""
    return tuple(connection.execute(_CHANGE_MARK, {"policy": policy, "version": certificate}).one())
