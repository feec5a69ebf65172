"""Ruling on a proposal, under either kind of policy."""

import hashlib
import random
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from advice_ledger.errors import BusyError, ConflictError, InvalidTypeError, InvalidValueError
from advice_ledger.gate import Evidence
from advice_ledger.gate.auditing import Reading
from advice_ledger.gate.kinds import Request
from advice_ledger.gate.ruling import EntityState, Outcome
from advice_ledger.ledger.context import HasContext, time_sorted_id
from advice_ledger.ledger.gate.in_force import load_in_force
from advice_ledger.ledger.gate.rulings import add_pair, case_of
from advice_ledger.ledger.gate.watching import count_ruling, keep_watch
from advice_ledger.results import to_plain
from advice_ledger.store.gate import history, policies, rulings
from advice_ledger.store.gate.rulings import EntityPosition
from advice_ledger.stored.gate import StoredRuling
from advice_ledger.text import is_blank, show
from advice_ledger.values import (
    MAX_METADATA_BYTES,
    canonical_json,
    check_id,
    check_metadata,
    check_name,
    check_share,
    check_text,
    convert,
)

if TYPE_CHECKING:
    from sqlalchemy import Connection

MAX_CALIBRATION_SCORES = 100_000
_NO_READING = Reading()
_START = EntityPosition(None, 0)
# Not the shared generator, which an application may seed, and forked workers would then all repeat.
chance = random.SystemRandom().random


class ProposalMethods(HasContext):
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
        """Move an entity on an event, and rule on the action that a six-check policy then proposes.

        A repeat under the same `idempotency_key` returns the first ruling; without one, it is a new step.
        The proposer's name and `confidence` go into the ruling's judgment pair, for calibration. `metadata` is
        the case that a reviewer sees.
        """
        event, checked = check_id(event, "event"), convert(Evidence, evidence, "evidence")
        if (count := len(checked.calibration_scores)) > MAX_CALIBRATION_SCORES:
            raise InvalidValueError(
                f"a ruling stores at most {MAX_CALIBRATION_SCORES:,} calibration_scores, not {count:,}; "
                "put them in the policy's settings instead",
                field="calibration_scores",
            )
        request = _check(
            Request(policy, entity_id, event, checked, source, confidence, idempotency_key, {}), metadata
        )
        return self._context.database.write(lambda each: self._rule(each, request))

    def propose(
        self,
        policy: str,
        entity_id: str,
        action: str,
        confidence: float | None = None,
        *,
        source: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> StoredRuling:
        """Rule on a model's call under a threshold policy: act if its `confidence` reaches the threshold.

        Both `confidence` and `source`, the model's name and version, are needed. `metadata` is the case that a
        reviewer sees. A repeat under the same `idempotency_key` returns the first ruling.
        """
        action = check_id(action, "action")
        if confidence is None:
            raise InvalidTypeError(
                "a proposal needs a confidence: how sure the model is, from 0 to 1, such as 0.93",
                field="confidence",
            )
        if source is None or is_blank(check_name(source, "source")):
            raise InvalidTypeError(
                "a proposal needs a source: the model's name and version, such as 'model-v2', "
                "since each one earns its own threshold",
                field="source",
            )
        request = _check(
            Request(policy, entity_id, "", None, source, confidence, idempotency_key, {}, action), metadata
        )
        return self._context.database.write(lambda each: self._rule(each, request))

    def _rule(self, connection: "Connection", request: Request) -> StoredRuling:
        name, key = request.policy, request.idempotency_key
        digest = "" if key is None else _digest(request)
        # The lock comes first, so that a repeat waits for the original. A threshold has no state to lock.
        position = _START if request.action else rulings.lock_entity(connection, name, request.entity_id)
        if key is not None and (first := _repeated(connection, key, digest)):
            return first
        head, stamp = policies.require_head(connection, name), self._context.stamp()
        policy, pulse = load_in_force(connection, head), keep_watch(connection, head, stamp)
        certificate = policy.certificate_for(request.source)
        version = certificate.version if certificate else None
        if certificate and certificate.sources is None:
            certificate = replace(certificate, sources=history.load_first_source(connection, name) or None)
        reading = pulse.readings.get(version or 0, _NO_READING)
        stopped = policy.why_stopped(broken=version in pulse.broken, unwatched=reading.unwatched)
        ruling = policy.rule(request, position.state, certificate, stopped)
        if reading.unwatched:
            ruling = ruling.unwatched()
        audit, rate = policy.draw_audit(ruling, certificate, reading.doubted, chance())
        ruling_id, held = f"ruling-{time_sorted_id(stamp.recorded_at)}", ruling.outcome is Outcome.HOLD
        stored = StoredRuling(
            id=ruling_id,
            step=position.steps + 1,
            policy_version=head.policy_version,
            settings_version=head.settings_version,
            certificate=version,
            audited=audit is not None,
            review_chance=1.0 if held else rate,
            pair_id=ruling_id if audit or (ruling.proposed_action and held) else None,
            **ruling._replace(settings={**ruling.settings, "audit_rate": rate})._asdict(),
            **{field: value for field, value in request._asdict().items() if field != "action"},
            **stamp._asdict(),
        )
        if not rulings.insert_ruling(connection, stored, digest, audit):
            if first := _repeated(connection, str(key), digest):  # another caller took the key just now
                return first
            raise BusyError(f"the idempotency key {show(key)} is being used or erased; try again")
        if policy.gate:
            after = EntityState(stored.state_after, stored.fingerprint)
            rulings.advance_entity(connection, name, request.entity_id, after)
        if stored.pair_id:
            add_pair(connection, stored, stamp)
        if certificate and not (stopped or policy.why_outdated(certificate)):
            count_ruling(connection, name, certificate, stamp.recorded_at)
        return stored


def _check(request: Request, metadata: object) -> Request:
    policy, entity_id, event, evidence, source, confidence, key, _, action = request
    entity_id, case = check_id(entity_id, "entity_id"), check_metadata(metadata)
    if case:  # an act may get its pair only later, and that must fit too
        check_text(
            canonical_json(case_of(case, entity_id, event, Outcome.HOLD)),
            "metadata",
            max_bytes=MAX_METADATA_BYTES,
        )
    return Request(
        check_id(policy, "policy"),
        entity_id,
        event,
        evidence,
        None if source is None else check_name(source, "source"),
        None if confidence is None else check_share(confidence, "confidence"),
        None if key is None else check_id(key, "idempotency_key"),
        case,
        action,
    )


def _digest(request: Request) -> str:
    # Without these two when empty, so that a request stored before they existed is still recognised.
    plain = to_plain(request._asdict())
    kept = {name: value for name, value in plain.items() if value or name not in ("action", "metadata")}
    return hashlib.sha256(canonical_json(kept).encode()).hexdigest()


def _repeated(connection: "Connection", key: str, digest: str) -> StoredRuling | None:
    if (found := rulings.find_by_key(connection, key)) and found[1] != digest:
        raise ConflictError(f"the idempotency key {show(key)} was used for another request; use a new key")
    return found[0] if found else None
