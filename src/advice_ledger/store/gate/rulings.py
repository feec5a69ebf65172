"""Stored rulings, each read together with what people have since said about it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import Connection, Executable, Row, and_, bindparam, not_, select

from advice_ledger.gate.checks import Check, Trust
from advice_ledger.gate.evidence import Evidence
from advice_ledger.gate.ruling import Cause, Outcome
from advice_ledger.records import Kind
from advice_ledger.results import Result
from advice_ledger.store.rows import standing
from advice_ledger.store.sql import chunks, upsert
from advice_ledger.store.tables.gate import AUDITED, rulings
from advice_ledger.store.tables.records import pairs
from advice_ledger.values import canonical_json

ITS_LIVE_PAIR = and_(pairs.c.id == rulings.c.id, standing(Kind.PAIRS))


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
    source: str | None
    confidence: float | None
    idempotency_key: str | None
    recorded_at: datetime
    recorded_by: str | None
    pair_id: str | None = None
    human_judgment: str | None = None
    later_outcome: str | None = None


_DETAILS = ("checks", "reason", "explanation", "settings", "fingerprint")
_COLUMNS = [each.name for each in fields(StoredRuling) if each.name in rulings.c]
_SELECT = select(
    rulings, pairs.c.id.label("pair_id"), pairs.c.human_judgment, pairs.c.later_outcome
).outerjoin_from(rulings, pairs, ITS_LIVE_PAIR)
_BY_KEY = _SELECT.where(rulings.c.idempotency_key == bindparam("key"))
_BY_IDS = _SELECT.where(rulings.c.id.in_(bindparam("ids", expanding=True))).order_by(rulings.c.id)


def insert_ruling(connection: Connection, ruling: StoredRuling, request_digest: str) -> bool:
    """Return `False` if another ruling has taken its idempotency key."""
    plain = ruling.to_dict()
    row = {name: plain[name] for name in _COLUMNS} | {
        "request_digest": request_digest,
        "recorded_at": ruling.recorded_at,
        "evidence": canonical_json(plain["evidence"]),
        "details": canonical_json({name: plain[name] for name in _DETAILS}),
    }
    return connection.scalar(_inserting(connection.dialect.name), row) is not None


def find_by_key(connection: Connection, idempotency_key: str) -> tuple[StoredRuling, str] | None:
    """Return the ruling that was made under a key, and the digest of its request."""
    row = connection.execute(_BY_KEY, {"key": idempotency_key}).first()
    return None if row is None else (_to_ruling(row), row.request_digest)


def load_by_ids(connection: Connection, ids: Iterable[str]) -> dict[str, StoredRuling]:
    return {
        row.id: _to_ruling(row)
        for chunk in chunks(ids)
        for row in connection.execute(_BY_IDS, {"ids": chunk})
    }


def load_page(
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
    checks = tuple(Check(**each | {"trust": Trust(each["trust"])}) for each in found["checks"])
    found |= {
        "outcome": Outcome(row.outcome),
        "cause": Cause(row.cause),
        "checks": checks,
        "failed": tuple(check.name for check in checks if not check.passed),
        "evidence": Evidence(**json.loads(row.evidence)),
    }
    return StoredRuling(**found)


@cache
def _inserting(dialect: str) -> Executable:
    return (
        upsert(dialect, rulings)
        .on_conflict_do_nothing(index_elements=["idempotency_key"])
        .returning(rulings.c.id)
    )
