"""Entities' states, the rulings on them, and what people have since said about each ruling."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Row,
    Select,
    Text,
    and_,
    bindparam,
    case,
    func,
    not_,
    select,
    update,
)

from advice_ledger.gate.checks import Check, Trust
from advice_ledger.gate.evidence import Evidence
from advice_ledger.gate.ruling import Cause, EntityState, Outcome
from advice_ledger.gate.scope import Truth
from advice_ledger.key_order import key_order
from advice_ledger.records import Kind
from advice_ledger.results import to_plain
from advice_ledger.store.db.dialects import POSTGRESQL, chunks, on_postgresql, upsert
from advice_ledger.store.records.rows import standing
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.tables.gate import AUDITED, entities, rulings
from advice_ledger.store.tables.records import pairs
from advice_ledger.stored.gate import StoredRuling
from advice_ledger.values import canonical_json

ITS_LIVE_PAIR = and_(pairs.c.id == rulings.c.id, standing(Kind.PAIRS))
_DETAILS = ("checks", "reason", "explanation", "settings", "fingerprint")
LABELS = {Truth.HUMAN: pairs.c.human_judgment, Truth.OUTCOME: pairs.c.later_outcome}
_MOST_RULINGS_READ = 10_000  # so that a source that has fallen silent costs no more with age
_ADDING = rulings.insert()
_RESETTING = update(entities).where(entities.c.state.is_not(None)).values(state=None, fingerprint=None)
_ADVANCING = (
    update(entities)
    .where(entities.c.policy == bindparam("its_policy"), entities.c.entity_id == bindparam("its_id"))
    .values(steps=entities.c.steps + 1)
)
_COLUMNS = [each.name for each in fields(StoredRuling) if each.name in rulings.c]


def insert_ruling(
    connection: Connection, ruling: StoredRuling, request_digest: str, audit: str | None
) -> bool:
    """Return `False` if another ruling has taken its idempotency key."""
    row = {name: getattr(ruling, name) for name in _COLUMNS} | {
        "request_digest": request_digest,
        "audit": audit and str(audit),
        "outcome": ruling.outcome.value,
        "cause": ruling.cause.value,
        "evidence": canonical_json(to_plain(ruling.evidence)),
        "metadata": json.dumps(ruling.metadata, ensure_ascii=False) if ruling.metadata else None,
        "details": canonical_json({name: to_plain(getattr(ruling, name)) for name in _DETAILS}),
    }
    if ruling.idempotency_key is None:
        connection.execute(_ADDING, row)
        return True
    return connection.scalar(_inserting(connection.dialect.name), row) is not None


def insert_pair(
    connection: Connection, ruling: StoredRuling, case: dict[str, Any], stamp: Stamp, *, auto_accepted: bool
) -> None:
    """Add a ruling's pair. Its values were checked with the request, and doing so again would slow every hold."""
    row = {
        "id": ruling.id,
        "revision": 1,
        "engine_judgment": ruling.proposed_action,
        "group": ruling.policy,
        "source": ruling.source,
        "confidence": ruling.confidence,
        "auto_accepted": auto_accepted,
        "metadata": canonical_json(case),
        "key_order": key_order(case),
    }
    connection.execute(_adding_pair(connection.dialect.name), row | stamp._asdict())


@cache
def _adding_pair(dialect: str) -> Executable:
    return upsert(dialect, pairs).on_conflict_do_nothing()


def find_by_key(connection: Connection, idempotency_key: str) -> tuple[StoredRuling, str] | None:
    """Return the ruling that was made under a key, and the digest of its request."""
    row = connection.execute(_finding_by_key(), {"key": idempotency_key}).first()
    return None if row is None else (_to_ruling(row), row.request_digest)


def load_rulings(
    connection: Connection, ids: Iterable[str], *, whole: bool = False
) -> dict[str, StoredRuling]:
    """Only if `whole` does the evidence have its calibration scores."""
    query = _finding_by_ids(None if whole else connection.dialect.name)
    return {
        row.id: _to_ruling(row) for chunk in chunks(ids) for row in connection.execute(query, {"ids": chunk})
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
    query = _selecting(connection.dialect.name).where(
        *(rulings.c[name] == value for name, value in equal_to.items())
    )
    if audited is not None:
        query = query.where(AUDITED if audited else not_(rulings.c.audited))
    if after is not None:
        query = query.where(rulings.c.id < after)
    return [_to_ruling(row) for row in connection.execute(query.order_by(rulings.c.id.desc()).limit(limit))]


def load_recent_acts(connection: Connection, policy: str, certificate: int, limit: int) -> Sequence[bool]:
    """Return whether each of a certificate's latest calls was acted on, newest first. Pauses do not count."""
    latest = select(*rulings.c["id", "certificate", "cause"]).where(rulings.c.policy == policy)
    ruled = latest.order_by(rulings.c.id.desc()).limit(_MOST_RULINGS_READ).subquery()
    judged = [Cause.CHECKS_PASSED.value, Cause.CHECKS_FAILED.value, Cause.OUTSIDE_CERTIFICATE.value]
    acted = ruled.c.cause == Cause.CHECKS_PASSED.value
    query = select(acted).where(ruled.c.certificate == certificate, ruled.c.cause.in_(judged))
    if on_postgresql(connection):  # SQLite keeps the inner order, and would read all of it to sort it again
        query = query.order_by(ruled.c.id.desc())
    return connection.scalars(query.limit(limit)).all()


def label_of(truth: Truth) -> ColumnElement[str | None]:
    """A judgment that a rule accepted is no person's."""
    label = func.nullif(LABELS[truth], "")
    return case((~pairs.c.auto_accepted, label)) if truth is Truth.HUMAN else label


def to_evidence(text: str | None) -> Evidence | None:
    return Evidence(**found) if (found := json.loads(text or "null")) else None


@cache
def _selecting(brief_on: str | None) -> Select[*tuple[Any, ...]]:
    """Given a dialect, cut the calibration scores out. They are the only list in the evidence, and can be long."""
    evidence: Any = rulings.c.evidence
    if brief_on is not None:
        find = func.strpos if brief_on == POSTGRESQL else func.instr
        before = func.substr(evidence, 1, find(evidence, "["), type_=Text)
        evidence = before + func.substr(evidence, find(evidence, "]"), type_=Text)
    return select(
        *(each for each in rulings.c if each is not rulings.c.evidence),
        evidence.label("evidence"),
        pairs.c.id.label("pair_id"),
        *pairs.c["human_judgment", "later_outcome"],
    ).outerjoin_from(rulings, pairs, ITS_LIVE_PAIR)


@cache
def _finding_by_key() -> Executable:
    return _selecting(None).where(rulings.c.idempotency_key == bindparam("key"))


@cache
def _finding_by_ids(brief_on: str | None) -> Executable:
    return (
        _selecting(brief_on).where(rulings.c.id.in_(bindparam("ids", expanding=True))).order_by(rulings.c.id)
    )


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
        "evidence": to_evidence(row.evidence),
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


def lock_entity_behind(connection: Connection, pair_id: str) -> bool:
    """Keep out other writers of a ruling's pair, and an erasure. Return `False` if the pair is no ruling's."""
    if not pair_id.startswith("ruling-"):
        return False
    if found := connection.execute(select(*rulings.c["policy", "entity_id"]).filter_by(id=pair_id)).first():
        lock_entity(connection, *found)
    return found is not None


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
