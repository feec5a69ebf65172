"""Ruling on a request, reading rulings, and recording what people and later events say about them."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

from advice_ledger.errors import ConflictError, InvalidValueError, NotFoundError
from advice_ledger.gate import Evidence, Gate, Ruling
from advice_ledger.gate.ruling import EntityState, Outcome, OutcomeLike
from advice_ledger.ledger.context import HasContext, time_sorted_id
from advice_ledger.ledger.gate.policies import BROKEN, audit_rate, chance, check_certificate, load_gate
from advice_ledger.records import JudgmentPair, Kind
from advice_ledger.results import Result
from advice_ledger.store.gate import policies, rulings
from advice_ledger.store.gate.rulings import (
    EntityPosition,
    StoredRuling,
    advance_entity,
    lock_entity,
    reset_entity,
    reset_outdated,
)
from advice_ledger.store.records import revisions
from advice_ledger.store.records.rows import to_row
from advice_ledger.store.records.writes import FILLED_IN, add_rows, correct_locked, lock_latest
from advice_ledger.store.tables.base import Stamp
from advice_ledger.text import show
from advice_ledger.values import (
    canonical_json,
    check_boolean,
    check_id,
    check_integer,
    check_items,
    check_metadata,
    check_name,
    check_share,
    check_word,
    convert,
)

if TYPE_CHECKING:
    from sqlalchemy import Connection

_FROM_RULING = (
    *("outcome", "cause", "proposed_action", "fingerprint"),
    *("failed", "checks", "reason", "explanation"),
)
MAX_PAGE_SIZE = 10_000


@dataclass(frozen=True, kw_only=True, slots=True)
class _Request(Result):
    policy: str
    entity_id: str
    event: str
    evidence: Evidence
    source: str | None
    confidence: float | None
    idempotency_key: str | None
    metadata: Mapping[str, Any]

    def digest(self) -> str:
        plain = self.to_dict()
        if not self.metadata:  # so that a request stored without the field is still recognised
            del plain["metadata"]
        return hashlib.sha256(canonical_json(plain).encode()).hexdigest()


class RulingMethods(HasContext):
    def decide(
        self,
        policy: str,
        entity_id: str,
        event: str,
        evidence: Evidence | Mapping[str, Any],
        *,
        idempotency_key: str | None = None,
        source: str | None = None,
        confidence: float | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> StoredRuling:
        """Move an entity on an event, and rule on the action that the policy then proposes.

        A repeat under the same `idempotency_key` returns the first ruling; without one, it is a new step.
        The proposer's name and `confidence` go into the ruling's judgment pair, for calibration.
        """
        request = _Request(
            policy=check_id(policy, "policy"),
            entity_id=check_id(entity_id, "entity_id"),
            event=check_id(event, "event"),
            evidence=convert(Evidence, evidence, "evidence"),
            source=None if source is None else check_name(source, "source"),
            confidence=None if confidence is None else check_share(confidence, "confidence"),
            idempotency_key=None if idempotency_key is None else check_id(idempotency_key, "idempotency_key"),
            metadata=check_metadata(metadata),
        )
        return self._context.database.write(lambda each: self._decide(each, request))

    def reset(self, policy: str, entity_id: str) -> bool:
        """Send an entity back to the policy's start. Return `False` if it had no saved state."""
        name, entity_id = check_id(policy, "policy"), check_id(entity_id, "entity_id")
        return self._context.database.write(
            lambda each: reset_entity(each, policies.require_head(each, name).name, entity_id)
        )

    def reset_outdated(self, policy: str) -> int:
        """Reset every entity whose state was saved under another version of the policy, and count them."""
        name = check_id(policy, "policy")
        return self._context.database.write(
            lambda each: reset_outdated(each, name, policies.require_head(each, name).fingerprint)
        )

    def ruling(self, ruling_id: str) -> StoredRuling:
        """Return one ruling. A ruling and its judgment pair have the same id."""
        ruling_id = check_id(ruling_id, "ruling_id")
        return self._context.database.read(lambda each: _require(each, ruling_id))

    def rulings_behind(self, pair_ids: Iterable[str]) -> dict[str, StoredRuling]:
        """Return the ruling behind each of these pairs, by id. Pairs from elsewhere are left out."""
        ids = [check_id(each, "pair_id") for each in check_items(pair_ids, "pair_ids")]
        return self._context.database.read(lambda each: rulings.load_rulings(each, ids))

    def rulings(
        self,
        *,
        policy: str | None = None,
        entity_id: str | None = None,
        outcome: OutcomeLike | None = None,
        audited: bool | None = None,
        after: str | None = None,
        limit: int = 100,
    ) -> list[StoredRuling]:
        """Return a page of rulings, newest first. For the next page, pass the last one's id as `after`."""
        given = {"policy": policy, "entity_id": entity_id, "outcome": outcome}
        equal_to = {name: check_id(value, name) for name, value in given.items() if value is not None}
        if outcome is not None:
            check_word(outcome, "outcome", Outcome)
        audited = None if audited is None else check_boolean(audited, "audited")
        after = None if after is None else check_id(after, "after")
        limit = check_integer(limit, "limit", minimum=1, maximum=MAX_PAGE_SIZE)

        def work(connection: "Connection") -> list[StoredRuling]:
            if policy is not None:
                policies.require_head(connection, policy)
            return rulings.load_page_of_rulings(
                connection, equal_to, audited=audited, after=after, limit=limit
            )

        return self._context.database.read(work)

    def review(
        self, ruling_id: str, *, human_judgment: str | None = None, later_outcome: str | None = None
    ) -> StoredRuling:
        """Record the action that a person chose, the action that turned out to be right, or both.

        The proposal counts as correct when `later_outcome` is exactly its action. A repeat changes nothing.
        """
        ruling_id = check_id(ruling_id, "ruling_id")
        given = {"human_judgment": human_judgment, "later_outcome": later_outcome}
        said = {name: check_id(value, name) for name, value in given.items() if value is not None}
        if not said:
            raise InvalidValueError("give a human_judgment, a later_outcome or both")

        context = self._context
        return context.database.write(lambda each: _review(each, ruling_id, said, context.stamp))

    def _decide(self, connection: "Connection", request: _Request) -> StoredRuling:
        # The lock comes first, so that a repeat waits for the original and then finds it.
        position = lock_entity(connection, request.policy, request.entity_id)
        digest, key = request.digest(), request.idempotency_key
        if key is not None and (found := rulings.find_by_key(connection, key)):
            if found[1] != digest:
                raise _key_conflict(request)
            return found[0]
        stamp = self._context.stamp()
        ruling, stored = _rule(connection, request, position, stamp)
        if not rulings.insert_ruling(connection, stored, digest):
            raise _key_conflict(request)  # it went to a request about another entity, just now
        advance_entity(connection, request.policy, request.entity_id, ruling.state_after)
        if stored.pair_id:
            add_pair(connection, stored, stamp)
        return stored


def _rule(
    connection: "Connection", request: _Request, position: EntityPosition, stamp: Stamp
) -> tuple[Ruling, StoredRuling]:
    head = policies.require_head(connection, request.policy)
    gate, broken = load_gate(connection, head), check_certificate(connection, head, stamp)
    if broken:
        gate = gate.with_settings(replace(gate.settings, hold_reason=BROKEN))
    ruling = gate.decide(_restore(gate, position.state, request), request.event, request.evidence)
    rate, proposes = audit_rate(head, gate.settings, broken=broken), ruling.proposed_action is not None
    audited = proposes and chance() < rate
    ruling_id = f"ruling-{time_sorted_id(stamp.recorded_at)}"
    bars = {each.name: getattr(gate.settings, each.name) for each in fields(gate.settings) if each.repr}
    return ruling, StoredRuling(
        id=ruling_id,
        step=position.steps + 1,
        state_before=str(ruling.state_before),
        state_after=str(ruling.state_after),
        settings=bars | {"audit_rate": rate},
        policy_version=head.policy_version,
        settings_version=head.settings_version,
        certificate=head.certificate.version if head.certificate else None,
        audited=audited,
        review_chance=1.0 if ruling.outcome is Outcome.HOLD else rate,
        pair_id=ruling_id if audited or (proposes and ruling.outcome is Outcome.HOLD) else None,
        **{each.name: getattr(request, each.name) for each in fields(request)},
        **{name: getattr(ruling, name) for name in _FROM_RULING},
        **stamp._asdict(),
    )


def _restore(gate: Gate, saved: EntityState | None, request: _Request) -> EntityState:
    try:
        return gate.start if saved is None else gate.restore(saved, saved.fingerprint)
    except ConflictError as error:
        raise ConflictError(f"entity {show(request.entity_id)}: {error}", code=error.code) from None


def _key_conflict(request: _Request) -> ConflictError:
    return ConflictError(
        f"the idempotency key {show(request.idempotency_key)} was used for another request; use a new key"
    )


def _review(
    connection: "Connection", ruling_id: str, said: dict[str, str], stamp: Callable[[], Stamp]
) -> StoredRuling:
    ruling = _require(connection, ruling_id)
    # Keeps out a second reviewer, and an erasure. If that came first, the last read undoes all this.
    lock_entity(connection, ruling.policy, ruling.entity_id)
    _fill_in(connection, ruling, said, stamp())
    ruling = _require(connection, ruling_id)
    watched = ruling.audited and ruling.outcome is Outcome.ACT
    if watched and ruling.later_outcome not in (None, ruling.proposed_action):
        check_certificate(connection, policies.require_head(connection, ruling.policy), stamp())
    return ruling


def add_pair(
    connection: "Connection", ruling: StoredRuling, stamp: Stamp, *, auto_accepted: bool = False
) -> None:
    own = {"entity_id": ruling.entity_id, "event": ruling.event, "gate": ruling.outcome.value}
    pair = JudgmentPair(
        id=ruling.id,
        engine_judgment=ruling.proposed_action,
        group=ruling.policy,
        source=ruling.source,
        confidence=ruling.confidence,
        auto_accepted=auto_accepted,
        metadata={**ruling.metadata, **{key: own[key] for key in own if key not in ruling.metadata}},
    )
    add_rows(connection, {Kind.PAIRS: [to_row(Kind.PAIRS, pair)]}, stamp)


def _fill_in(connection: "Connection", ruling: StoredRuling, said: dict[str, str], stamp: Stamp) -> None:
    key = (ruling.id,)
    if ruling.proposed_action is None:
        raise InvalidValueError(f"ruling {show(ruling.id)} proposed no action, so there is nothing to judge")
    if not revisions.load_rows(connection, Kind.PAIRS, [key]):
        # An act that no audit drew. Its outcome alone must not put it in front of a reviewer.
        add_pair(connection, ruling, stamp, auto_accepted=True)
    latest = lock_latest(connection, Kind.PAIRS, key)
    if latest["reason"] is not None:
        raise ConflictError(f"the judgment pair of ruling {show(ruling.id)} was retracted")
    for name, value in said.items():
        if latest[name] and latest[name] != value:
            raise ConflictError(
                f"ruling {show(ruling.id)} already has the {name} {show(latest[name])}; "
                "to change it, `correct` the pair of that id"
            )
    row = {**latest, **said}
    if "human_judgment" in said and not latest["human_judgment"]:
        row |= {"judged_at": stamp.recorded_at, "auto_accepted": False, "resolution": None}
    # As a correction, since adding would take a revision that was once undone for a duplicate.
    correct_locked(connection, Kind.PAIRS, latest, row, FILLED_IN, stamp)


def _require(connection: "Connection", ruling_id: str) -> StoredRuling:
    if (ruling := rulings.load_rulings(connection, [ruling_id]).get(ruling_id)) is None:
        raise NotFoundError(f"there is no ruling {show(ruling_id)}")
    return ruling
