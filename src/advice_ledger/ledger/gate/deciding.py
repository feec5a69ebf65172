"""Ruling on one request: step the entity, store the ruling, and queue it for a person if it needs one."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

from advice_ledger.errors import ConflictError
from advice_ledger.gate import Evidence, Gate, Ruling
from advice_ledger.gate.ruling import EntityState, Outcome
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.gate import watching
from advice_ledger.ledger.gate.configuring import audit_rate, load_gate
from advice_ledger.ledger.gate.reviewing import add_pair
from advice_ledger.ledger.ids import time_sorted_id
from advice_ledger.results import Result
from advice_ledger.store.gate import entities, policies, rulings
from advice_ledger.store.gate.rulings import StoredRuling
from advice_ledger.store.tables.base import Stamp
from advice_ledger.text import show
from advice_ledger.values import canonical_json, check_id, check_name, check_share, convert

if TYPE_CHECKING:
    from sqlalchemy import Connection

_FROM_RULING = (
    *("outcome", "cause", "proposed_action", "fingerprint"),
    *("failed", "checks", "reason", "explanation"),
)


@dataclass(frozen=True, kw_only=True, slots=True)
class _Request(Result):
    policy: str
    entity_id: str
    event: str
    evidence: Evidence
    source: str | None
    confidence: float | None
    idempotency_key: str | None

    def digest(self) -> str:
        return hashlib.sha256(canonical_json(self.to_dict()).encode()).hexdigest()


class DecidingMethods(HasContext):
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
        )
        return self._context.database.write(lambda each: self._decide(each, request))

    def reset(self, policy: str, entity_id: str) -> bool:
        """Send an entity back to the policy's start. Return `False` if it had no saved state."""
        name, entity_id = check_id(policy, "policy"), check_id(entity_id, "entity_id")
        return self._context.database.write(
            lambda each: entities.reset_entity(each, policies.require_head(each, name).name, entity_id)
        )

    def reset_outdated(self, policy: str) -> int:
        """Reset every entity whose state was saved under another version of the policy, and count them."""
        name = check_id(policy, "policy")
        return self._context.database.write(
            lambda each: entities.reset_outdated(each, name, policies.require_head(each, name).fingerprint)
        )

    def _decide(self, connection: "Connection", request: _Request) -> StoredRuling:
        # The lock comes first, so that a repeat waits for the original and then finds it.
        position = entities.lock_entity(connection, request.policy, request.entity_id)
        digest, key = request.digest(), request.idempotency_key
        if key is not None and (found := rulings.find_by_key(connection, key)):
            if found[1] != digest:
                raise _key_conflict(request)
            return found[0]
        stamp = self._context.stamp()
        ruling, stored = _rule(connection, request, position, stamp)
        if not rulings.insert_ruling(connection, stored, digest):
            raise _key_conflict(request)  # it went to a request about another entity, just now
        entities.advance(connection, request.policy, request.entity_id, ruling.state_after)
        if stored.pair_id:
            add_pair(connection, stored, stamp)
        return stored


def _rule(
    connection: "Connection", request: _Request, position: entities.Position, stamp: Stamp
) -> tuple[Ruling, StoredRuling]:
    head = policies.require_head(connection, request.policy)
    gate, broken = load_gate(connection, head), watching.check_certificate(connection, head, stamp)
    if broken:
        gate = gate.with_settings(replace(gate.settings, hold_reason=watching.BROKEN))
    ruling = gate.decide(_restore(gate, position.state, request), request.event, request.evidence)
    rate, proposes = audit_rate(head, gate.settings, broken=broken), ruling.proposed_action is not None
    audited = proposes and watching.chance() < rate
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
