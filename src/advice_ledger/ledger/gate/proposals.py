"""Ruling on a proposal, under either kind of policy."""

import hashlib
import random
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from advice_ledger.analysis.words import check_spelling
from advice_ledger.errors import BusyError, ConflictError, InvalidTypeError, InvalidValueError
from advice_ledger.gate import Cause, Certificate, Evidence, Gate
from advice_ledger.gate.checks import check_confidence
from advice_ledger.gate.ruling import EntityState, Outcome
from advice_ledger.gate.scope import why_outdated, why_uncovered
from advice_ledger.ledger.context import HasContext, time_sorted_id
from advice_ledger.ledger.gate.in_force import BROKEN, InForce, check_certificate, load_in_force
from advice_ledger.ledger.gate.rulings import add_pair, case_of
from advice_ledger.results import to_plain
from advice_ledger.store.gate import history, policies, rulings
from advice_ledger.store.gate.policies import THRESHOLD, PolicyHead
from advice_ledger.store.gate.rulings import EntityPosition, StoredRuling
from advice_ledger.text import is_blank, printable, show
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
_FROM_RULING = (
    *("outcome", "cause", "proposed_action", "fingerprint"),
    *("failed", "checks", "reason", "explanation"),
)
_START = EntityPosition(None, 0)
# Not the shared generator, which an application may seed, and forked workers would then all repeat.
chance = random.SystemRandom().random


class _Request(NamedTuple):
    policy: str
    entity_id: str
    event: str
    evidence: Evidence | None
    source: str | None
    confidence: float | None
    idempotency_key: str | None
    metadata: Mapping[str, Any]

    def digest(self, action: str | None) -> str:
        plain = to_plain(self._asdict() | {"action": action})
        # Without these two when empty, so that a request stored before they existed is still recognised.
        kept = {name: value for name, value in plain.items() if value or name not in ("action", "metadata")}
        return hashlib.sha256(canonical_json(kept).encode()).hexdigest()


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
            _Request(policy, entity_id, event, checked, source, confidence, idempotency_key, {}), metadata
        )
        return self._context.database.write(lambda each: self._rule(each, request, None))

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
            _Request(policy, entity_id, "", None, source, confidence, idempotency_key, {}), metadata
        )
        return self._context.database.write(lambda each: self._rule(each, request, action))

    def _rule(self, connection: "Connection", request: _Request, action: str | None) -> StoredRuling:
        name, key = request.policy, request.idempotency_key
        digest = "" if key is None else request.digest(action)
        # The lock comes first, so that a repeat waits for the original. A threshold has no state to lock.
        position = _START if action else rulings.lock_entity(connection, name, request.entity_id)
        if key is not None and (first := _repeated(connection, key, digest)):
            return first
        head, stamp = policies.require_head(connection, name), self._context.stamp()
        policy, broken = load_in_force(connection, head), check_certificate(connection, head, stamp)
        certificate = policy.certificate_for(request.source)
        stopped = BROKEN if certificate and certificate.version in broken else policy.settings.hold_reason
        if policy.gate and request.evidence:
            said = _by_checks(policy.gate, position.state, request, request.evidence, stopped)
        elif action is not None and not policy.gate:
            said = _by_threshold(policy, certificate, request, action, stopped)
        else:
            kind, method = ("six-check", "decide, with evidence") if policy.gate else ("threshold", "propose")
            raise InvalidValueError(f"{show(name)} is a {kind} policy; ask it with {method}", field="policy")
        proposed = said["proposed_action"]
        if certificate and proposed and not stopped:
            stopped = _outside(connection, head, policy, certificate, request, proposed)
            said |= _held(proposed, Cause.OUTSIDE_CERTIFICATE, stopped, said["reason"]) if stopped else {}
        # While all such cases are held, people see every one anyway, so all of them can count towards learning.
        trusted = head.ever_certified if policy.gate else certificate is not None
        rate = policy.settings.audit_rate if trusted and not stopped else 1.0
        audited, held = proposed is not None and chance() < rate, said["outcome"] is Outcome.HOLD
        ruling_id = f"ruling-{time_sorted_id(stamp.recorded_at)}"
        stored = StoredRuling(
            id=ruling_id,
            step=position.steps + 1,
            policy_version=head.policy_version,
            settings_version=head.settings_version,
            certificate=certificate.version if certificate else None,
            audited=audited,
            review_chance=1.0 if held else rate,
            pair_id=ruling_id if audited or (proposed and held) else None,
            **said | {"settings": said["settings"] | {"audit_rate": rate}},
            **request._asdict(),
            **stamp._asdict(),
        )
        if not rulings.insert_ruling(connection, stored, digest):
            if first := _repeated(connection, str(key), digest):  # another caller took the key just now
                return first
            raise BusyError(f"the idempotency key {show(key)} is being used or erased; try again")
        if policy.gate:
            after = EntityState(stored.state_after, stored.fingerprint)
            rulings.advance_entity(connection, name, request.entity_id, after)
        if stored.pair_id:
            add_pair(connection, stored, stamp)
        return stored


def _check(request: _Request, metadata: object) -> _Request:
    policy, entity_id, event, evidence, source, confidence, key, _ = request
    entity_id, case = check_id(entity_id, "entity_id"), check_metadata(metadata)
    if case:  # an act may get its pair only later, and that must fit too
        check_text(
            canonical_json(case_of(case, entity_id, event, Outcome.HOLD)),
            "metadata",
            max_bytes=MAX_METADATA_BYTES,
        )
    return _Request(
        check_id(policy, "policy"),
        entity_id,
        event,
        evidence,
        None if source is None else check_name(source, "source"),
        None if confidence is None else check_share(confidence, "confidence"),
        None if key is None else check_id(key, "idempotency_key"),
        case,
    )


def _by_checks(
    gate: Gate, saved: EntityState | None, request: _Request, evidence: Evidence, stopped: str | None
) -> dict[str, Any]:
    if stopped != gate.settings.hold_reason:
        gate = gate.with_settings(replace(gate.settings, hold_reason=stopped))
    try:
        state = gate.start if saved is None else gate.restore(saved, saved.fingerprint)
    except ConflictError as error:
        raise ConflictError(f"entity {show(request.entity_id)}: {error}", code=error.code) from None
    ruling = gate.decide(state, request.event, evidence)
    return {name: getattr(ruling, name) for name in _FROM_RULING} | {
        "state_before": str(ruling.state_before),
        "state_after": str(ruling.state_after),
        "settings": {
            each.name: getattr(gate.settings, each.name) for each in fields(gate.settings) if each.repr
        },
    }


def _by_threshold(
    policy: InForce, certificate: Certificate | None, request: _Request, action: str, stopped: str | None
) -> dict[str, Any]:
    threshold = certificate.threshold if certificate else None
    if certificate and action not in (known := certificate.actions or ()):
        check_spelling(action, known, "action")
    checks = () if threshold is None else (check_confidence(request.confidence or 0.0, threshold),)
    said = {
        "proposed_action": action,
        "fingerprint": THRESHOLD,
        "state_before": "",
        "state_after": "",
        "checks": checks,
        "failed": tuple(check.name for check in checks if not check.passed),
        "settings": {"threshold": threshold, "hold_reason": stopped},
    }
    if stopped:
        return said | _held(
            action, Cause.HOLDING_EVERYTHING, f"every action is being held: {printable(stopped)}"
        )
    if not checks:
        cause = Cause.OUTSIDE_CERTIFICATE if policy.certificates else Cause.NOT_CERTIFIED
        reason = (
            f"the source {show(request.source)} has no certified threshold yet; review its calls, and learn"
        )
        return said | _held(action, cause, reason)
    if not checks[0].passed:
        return said | _held(action, Cause.CHECKS_FAILED, checks[0].summary)
    explanation = f"The gate allows {show(action)}, because {checks[0].summary}."
    return said | {
        "outcome": Outcome.ACT,
        "cause": Cause.CHECKS_PASSED,
        "reason": "",
        "explanation": explanation,
    }


def _outside(
    connection: "Connection",
    head: PolicyHead,
    policy: InForce,
    certificate: Certificate,
    request: _Request,
    action: str,
) -> str | None:
    if certificate.sources is None:
        certificate = replace(certificate, sources=history.load_first_source(connection, head.name) or None)
    return why_outdated(certificate, head.fingerprint, policy.terms) or why_uncovered(
        certificate, action, request.source, request.evidence
    )


def _held(action: str, cause: Cause, reason: str, also: str = "") -> dict[str, Any]:
    return {
        "outcome": Outcome.HOLD,
        "cause": cause,
        "reason": f"{reason}; {also}" if also else reason,
        "explanation": f"The gate held {show(action)} for a person to decide. "
        f"{reason[0].upper()}{reason[1:].rstrip('.')}.",
    }


def _repeated(connection: "Connection", key: str, digest: str) -> StoredRuling | None:
    if (found := rulings.find_by_key(connection, key)) and found[1] != digest:
        raise ConflictError(f"the idempotency key {show(key)} was used for another request; use a new key")
    return found[0] if found else None
