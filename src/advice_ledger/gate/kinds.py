"""The two kinds of policy. Each rules on a proposal, and the ruling is then drawn for audit or not."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from typing import Any, NamedTuple

from advice_ledger.analysis.breakdown import metadata_key
from advice_ledger.analysis.words import check_spelling
from advice_ledger.errors import ConflictError, InvalidValueError
from advice_ledger.gate.checks import Check, check_confidence
from advice_ledger.gate.evidence import Evidence
from advice_ledger.gate.gate import Gate
from advice_ledger.gate.limits import risk_limit_for, segment_of
from advice_ledger.gate.ruling import Cause, EntityState, Outcome
from advice_ledger.gate.scope import (
    THRESHOLD,
    Certificate,
    PolicyTerms,
    source_of,
    why_outdated,
    why_uncovered,
    words_of,
)
from advice_ledger.gate.settings import GateSettings
from advice_ledger.gate.watch import AUDIT_RATE_IN_DOUBT
from advice_ledger.text import printable, show

BROKEN = "audits found more wrong acts than the certificate allows, so the settings must be learned again"
BROKEN_THRESHOLD = (
    "audits found more errors than the certificate allows, so the threshold must be certified again"
)
UNWATCHED = "the certificate's audits have waited too long, so they must be reviewed first"


class Request(NamedTuple):
    """A proposal. Under six checks it has an `event` and `evidence`, and under a threshold an `action`."""

    policy: str
    entity_id: str
    event: str
    evidence: Evidence | None
    source: str | None
    confidence: float | None
    idempotency_key: str | None
    metadata: Mapping[str, Any]
    action: str | None = None


class PolicyRuling(NamedTuple):
    """What either kind of policy answers. `settings` are those that applied."""

    outcome: Outcome
    cause: Cause
    proposed_action: str | None
    fingerprint: str
    checks: tuple[Check, ...]
    failed: tuple[str, ...]
    reason: str
    explanation: str
    settings: Mapping[str, Any]
    state_before: str = ""
    state_after: str = ""
    segment: str | None = None

    def held(self, cause: Cause, reason: str) -> "PolicyRuling":
        return self._replace(
            outcome=Outcome.HOLD,
            cause=cause,
            reason=f"{reason}; {self.reason}" if self.reason else reason,
            explanation=f"The gate held {show(self.proposed_action)} for a person to decide. "
            f"{reason[0].upper()}{reason[1:].rstrip('.')}.",
        )

    def unwatched(self) -> "PolicyRuling":
        if self.outcome is Outcome.HOLD:
            return self
        return self._replace(
            explanation=f"{self.explanation} But its certificate is unwatched: audits have waited too long."
        )


class Audit(StrEnum):
    """Why a ruling is audited."""

    DRAWN = "drawn"  # with the same chance as its source's other calls
    WATCHED = "watched"  # so drawn, and a hold that a limit on what is missed must count
    EXTRA = "extra"  # only because the certificate does not cover it


@dataclass(frozen=True, kw_only=True, slots=True)
class Policy(ABC):
    """A policy as it is in force."""

    settings: GateSettings
    terms: PolicyTerms
    fingerprint: str
    certificates: tuple[Certificate, ...]
    ever_certified: bool
    gate: Gate | None = None

    @abstractmethod
    def rule(
        self,
        request: Request,
        state: EntityState | None,
        certificate: Certificate | None,
        stopped: str | None,
    ) -> PolicyRuling:
        """Rule from an entity's saved `state`. `stopped` is a reason to hold whatever the proposal is."""

    def why_stopped(self, *, broken: bool, unwatched: bool) -> str | None:
        """Return a reason to hold all of a certificate's calls."""
        if broken:
            return BROKEN if self.gate else BROKEN_THRESHOLD
        return self.settings.hold_reason or (
            UNWATCHED if unwatched and self.settings.hold_unwatched else None
        )

    def certificate_for(self, source: str | None) -> Certificate | None:
        """The six checks have at most one certificate, and a threshold has one for each source."""
        return next((each for each in self.certificates if self.gate or source_of(each) == source), None)

    def actions(self) -> list[str]:
        """Return the words that the chart or a certificate names."""
        charted = [state.action for state in self.gate.chart.states if state.action] if self.gate else []
        return [*charted, *(word for each in self.certificates for word in words_of(each))]

    def audit_rate(self, certificate: Certificate | None, *, in_doubt: bool) -> float:
        """Return the chance of an audit for the calls that are not all held."""
        if not (self.ever_certified if self.gate else certificate):
            return 1.0
        return max(
            self.settings.audit_rate, AUDIT_RATE_IN_DOUBT * (in_doubt and self.settings.audit_in_doubt)
        )

    def draw_audit(
        self, ruling: PolicyRuling, certificate: Certificate | None, doubted: Collection[int], lot: float
    ) -> tuple[Audit | None, float]:
        """Return whether a ruling is audited, and its chance. `doubted` numbers limits, and `lot` is from 0 to 1."""
        limits = certificate.limits if certificate else ()
        in_doubt = any(limits[number].segment == ruling.segment for number in doubted)
        # While all such cases are held, people see every one anyway, so all of them can count towards learning.
        if ruling.settings["hold_reason"] or (certificate and self.why_outdated(certificate)):
            return Audit.DRAWN if ruling.proposed_action else None, 1.0
        rate, outside = (
            self.audit_rate(certificate, in_doubt=in_doubt),
            ruling.cause is Cause.OUTSIDE_CERTIFICATE,
        )
        if ruling.proposed_action is None or lot >= rate:
            audit = Audit.EXTRA if outside else None
        elif ruling.outcome is Outcome.HOLD:
            counted = any(each.kind == "missed" and each.segment == ruling.segment for each in limits)
            audit = Audit.WATCHED if counted else Audit.DRAWN
        else:
            audit = Audit.DRAWN
        return audit, 1.0 if outside else rate

    def why_outdated(self, certificate: Certificate) -> str | None:
        return why_outdated(certificate, self.fingerprint, self.terms)

    def _why_outside(self, certificate: Certificate, request: Request, action: str) -> str | None:
        return self.why_outdated(certificate) or why_uncovered(
            certificate, action, request.source, request.evidence
        )


class ChecksPolicy(Policy):
    __slots__ = ()

    def rule(
        self,
        request: Request,
        state: EntityState | None,
        certificate: Certificate | None,
        stopped: str | None,
    ) -> PolicyRuling:
        if (gate := self.gate) is None or request.evidence is None:
            raise _wrong_kind(request, "six-check", "decide, with evidence")
        if stopped != gate.settings.hold_reason:
            gate = gate.with_settings(replace(gate.settings, hold_reason=stopped))
        try:
            before = gate.start if state is None else gate.restore(state, state.fingerprint)
        except ConflictError as error:
            raise ConflictError(f"entity {show(request.entity_id)}: {error}", code=error.code) from None
        found = gate.decide(before, request.event, request.evidence)
        ruling = PolicyRuling(
            outcome=found.outcome,
            cause=found.cause,
            proposed_action=found.proposed_action,
            fingerprint=found.fingerprint,
            checks=found.checks,
            failed=found.failed,
            reason=found.reason,
            explanation=found.explanation,
            settings={
                each.name: getattr(gate.settings, each.name) for each in fields(gate.settings) if each.repr
            },
            state_before=str(found.state_before),
            state_after=str(found.state_after),
        )
        if stopped or certificate is None or found.proposed_action is None:
            return ruling
        outside = self._why_outside(certificate, request, found.proposed_action)
        return ruling.held(Cause.OUTSIDE_CERTIFICATE, outside) if outside else ruling


class ThresholdPolicy(Policy):
    __slots__ = ()

    def rule(
        self,
        request: Request,
        _state: EntityState | None,
        certificate: Certificate | None,
        stopped: str | None,
    ) -> PolicyRuling:
        if (action := request.action) is None:
            raise _wrong_kind(request, "threshold", "propose")
        limit = segment = None
        if certificate:
            if action not in (certificate.actions or ()):
                check_spelling(action, words_of(certificate), "action")
            segment = segment_of(certificate.by, request.metadata, request.policy)
            limit = risk_limit_for(certificate.limits, action, segment)
        threshold = limit.threshold if limit else None
        checks = () if threshold is None else (check_confidence(request.confidence or 0.0, threshold),)
        ruling = PolicyRuling(
            outcome=Outcome.ACT,
            cause=Cause.CHECKS_PASSED,
            proposed_action=action,
            fingerprint=THRESHOLD,
            checks=checks,
            failed=tuple(check.name for check in checks if not check.passed),
            reason="",
            explanation="",
            settings={"threshold": threshold, "hold_reason": stopped},
            segment=segment,
        )
        if stopped:
            whose = "" if stopped == self.settings.hold_reason else f" of {show(request.source)}"
            return ruling.held(
                Cause.HOLDING_EVERYTHING, f"every action{whose} is being held: {printable(stopped)}"
            )
        if certificate is None:
            return ruling.held(
                Cause.OUTSIDE_CERTIFICATE if self.certificates else Cause.NOT_CERTIFIED,
                f"the source {show(request.source)} has no certified threshold yet; review its calls, and certify it",
            )
        if (outside := self._why_outside(certificate, request, action)) or not checks:
            return ruling.held(
                Cause.OUTSIDE_CERTIFICATE, outside or _why_no_threshold(certificate, request, segment)
            )
        if ruling.failed:
            return ruling.held(Cause.CHECKS_FAILED, checks[0].summary)
        return ruling._replace(explanation=f"The gate allows {show(action)}, because {checks[0].summary}.")


def _why_no_threshold(certificate: Certificate, request: Request, segment: str | None) -> str:
    key, known = (
        metadata_key(certificate.by or ""),
        tuple(dict.fromkeys(each.segment for each in certificate.limits)),
    )
    if request.metadata.get(key) in (None, "") and segment not in known:
        return (
            f"each segment has its own threshold, and this call names none; send {show(key)} in its metadata"
        )
    if segment in known:
        why = f"{show(request.action)} has no certified threshold in the segment {show(segment)}"
    else:
        # It names no other segment, since a ruling outlives the erasure of a subject of that name.
        why = f"the certificate does not cover the segment {show(segment)}"
    return f"{why}; review such cases, and certify again"


def _wrong_kind(request: Request, kind: str, method: str) -> InvalidValueError:
    return InvalidValueError(
        f"{show(request.policy)} is a {kind} policy; ask it with {method}", field="policy"
    )
