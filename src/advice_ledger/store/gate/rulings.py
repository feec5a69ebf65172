"""Entities' states, the rulings on them, and what people have since said about each ruling."""

import json
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, Row, and_, bindparam, func, not_, select, update

from advice_ledger.gate.checks import Check, Trust
from advice_ledger.gate.evidence import Evidence, PastCase
from advice_ledger.gate.ruling import Cause, EntityState, Outcome
from advice_ledger.records import Kind
from advice_ledger.results import Result
from advice_ledger.store.db.dialects import chunks, same, upsert
from advice_ledger.store.records.rows import standing
from advice_ledger.store.tables.gate import AUDITED, WATCHED, entities, rulings
from advice_ledger.store.tables.records import pairs, retractions
from advice_ledger.values import canonical_json

ITS_LIVE_PAIR = and_(pairs.c.id == rulings.c.id, standing(Kind.PAIRS))
_DETAILS = ("checks", "reason", "explanation", "settings", "fingerprint")
_SELECT = select(
    rulings, pairs.c.id.label("pair_id"), pairs.c.human_judgment, pairs.c.later_outcome
).outerjoin_from(rulings, pairs, ITS_LIVE_PAIR)
_BY_KEY = _SELECT.where(rulings.c.idempotency_key == bindparam("key"))
_BY_IDS = _SELECT.where(rulings.c.id.in_(bindparam("ids", expanding=True))).order_by(rulings.c.id)
_RESETTING = update(entities).where(entities.c.state.is_not(None)).values(state=None, fingerprint=None)
_ADVANCING = (
    update(entities)
    .where(entities.c.policy == bindparam("its_policy"), entities.c.entity_id == bindparam("its_id"))
    .values(steps=entities.c.steps + 1)
)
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


@dataclass(frozen=True, kw_only=True, slots=True)
class StoredRuling(Result):
    """A ruling as it was made. `step` counts the entity's rulings under the policy, from 1.

    `settings` are those that applied, without their calibration scores. `pair_id` is set while the ruling
    has a judgment pair, which is where `human_judgment` and `later_outcome` come from.
    """

    id: str
    policy: str
    entity_id: str
    step: int
    event: str
    outcome: Outcome
    cause: Cause
    proposed_action: str | None
    state_before: str
    state_after: str
    failed: tuple[str, ...]
    checks: tuple[Check, ...]
    reason: str
    explanation: str
    evidence: Evidence
    settings: Mapping[str, Any]
    fingerprint: str
    policy_version: int
    settings_version: int
    certificate: int | None
    audited: bool
    review_chance: float
    source: str | None
    confidence: float | None
    idempotency_key: str | None
    recorded_at: datetime
    recorded_by: str | None
    pair_id: str | None = None
    human_judgment: str | None = None
    later_outcome: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)


_COLUMNS = [each.name for each in fields(StoredRuling) if each.name in rulings.c]


def insert_ruling(connection: Connection, ruling: StoredRuling, request_digest: str) -> bool:
    """Return `False` if another ruling has taken its idempotency key."""
    plain = ruling.to_dict()
    row = {name: plain[name] for name in _COLUMNS} | {
        "request_digest": request_digest,
        "recorded_at": ruling.recorded_at,
        "evidence": canonical_json(plain["evidence"]),
        "metadata": json.dumps(plain["metadata"], ensure_ascii=False) if ruling.metadata else None,
        "details": canonical_json({name: plain[name] for name in _DETAILS}),
    }
    return connection.scalar(_inserting(connection.dialect.name), row) is not None


def find_by_key(connection: Connection, idempotency_key: str) -> tuple[StoredRuling, str] | None:
    """Return the ruling that was made under a key, and the digest of its request."""
    row = connection.execute(_BY_KEY, {"key": idempotency_key}).first()
    return None if row is None else (_to_ruling(row), row.request_digest)


def load_rulings(connection: Connection, ids: Iterable[str]) -> dict[str, StoredRuling]:
    return {
        row.id: _to_ruling(row)
        for chunk in chunks(ids)
        for row in connection.execute(_BY_IDS, {"ids": chunk})
    }


def load_page_of_rulings(
    connection: Connection,
    equal_to: Mapping[str, str],
    *,
    audited: bool | None,
    after: str | None,
    limit: int,
) -> list[StoredRuling]:
    """Return the rulings that match, newest first, from just past the id `after`."""
    query = _SELECT.where(*(rulings.c[name] == value for name, value in equal_to.items()))
    if audited is not None:
        query = query.where(AUDITED if audited else not_(rulings.c.audited))
    if after is not None:
        query = query.where(rulings.c.id < after)
    return [_to_ruling(row) for row in connection.execute(query.order_by(rulings.c.id.desc()).limit(limit))]


def _to_ruling(row: Row[Any]) -> StoredRuling:
    found = {name: row._mapping[name] for name in (*_COLUMNS, "pair_id", "human_judgment", "later_outcome")}
    found |= json.loads(row.details)
    if row.review_chance is None:
        found["review_chance"] = 1.0 if row.outcome == Outcome.HOLD else found["settings"]["audit_rate"]
    checks = tuple(Check(**each | {"trust": Trust(each["trust"])}) for each in found["checks"])
    found |= {
        "outcome": Outcome(row.outcome),
        "cause": Cause(row.cause),
        "checks": checks,
        "failed": tuple(check.name for check in checks if not check.passed),
        "evidence": Evidence(**json.loads(row.evidence)),
        "metadata": json.loads(row.metadata or "{}"),
    }
    return StoredRuling(**found)


@cache
def _inserting(dialect: str) -> Executable:
    return (
        upsert(dialect, rulings)
        .on_conflict_do_nothing(index_elements=["idempotency_key"])
        .returning(rulings.c.id)
    )


class EntityPosition(NamedTuple):
    """No state means the start, of whichever version of the policy is in force."""

    state: EntityState | None
    steps: int


def lock_entity(connection: Connection, policy: str, entity_id: str) -> EntityPosition:
    """Hold an entity until the transaction ends, or two callers would both step from the same state."""
    row = connection.execute(
        _locking(connection.dialect.name), {"policy": policy, "entity_id": entity_id, "steps": 0}
    ).one()
    return EntityPosition(None if row.state is None else EntityState(row.state, row.fingerprint), row.steps)


def advance_entity(connection: Connection, policy: str, entity_id: str, state: EntityState) -> None:
    moved = {"state": str(state), "fingerprint": state.fingerprint}
    connection.execute(_ADVANCING, {"its_policy": policy, "its_id": entity_id, **moved})


def reset_entity(connection: Connection, policy: str, entity_id: str) -> bool:
    return connection.execute(_RESETTING.filter_by(policy=policy, entity_id=entity_id)).rowcount > 0


def reset_outdated(connection: Connection, policy: str, fingerprint: str) -> int:
    statement = _RESETTING.filter_by(policy=policy).where(entities.c.fingerprint != fingerprint)
    return connection.execute(statement).rowcount


@cache
def _locking(dialect: str) -> Executable:
    # An upsert locks the row whether or not it existed, which SELECT FOR UPDATE cannot.
    return (
        upsert(dialect, entities)
        .on_conflict_do_update(index_elements=list(entities.primary_key), set_={"steps": entities.c.steps})
        .returning(*entities.c["state", "fingerprint", "steps"])
    )


_CHANGE_MARK = select(
    select(func.min(rulings.c.id)).where(*_UNDER_CERTIFICATE).scalar_subquery(),
    _WATCHED_ACTS.join(pairs, same(rulings, pairs, "id")).where(pairs.c.revision > 1).scalar_subquery(),
    _WATCHED_ACTS.join(retractions, same(rulings, retractions, "id"))
    .where(retractions.c.kind == Kind.PAIRS)
    .scalar_subquery(),
)


def load_past_cases(connection: Connection, policy: str, *, since: datetime | None) -> list[PastCase]:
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
