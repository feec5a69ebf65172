"""A policy as it is in force, with its certificates, and the watch that can break them."""

from collections.abc import Hashable
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from advice_ledger.analysis.words import known_spelling
from advice_ledger.gate import Certificate, Gate, GateSettings, PolicyTerms, Watch
from advice_ledger.gate.certificate import advance_watch
from advice_ledger.gate.gate import build_gate
from advice_ledger.gate.history import Call, issue, to_history
from advice_ledger.store.gate import history, policies, watch
from advice_ledger.store.gate.policies import THRESHOLD, PolicyHead
from advice_ledger.store.gate.rulings import to_evidence
from advice_ledger.store.gate.watch import UnreadAudit
from advice_ledger.store.tables.base import Stamp

if TYPE_CHECKING:
    from sqlalchemy import Connection

BROKEN = "audits found more wrong acts than the certificate allows, so the settings must be learned again"
_MOST_CACHED = 64


class InForce(NamedTuple):
    """A threshold policy has no `gate`, and a certificate for each source. The six checks have at most one."""

    gate: Gate | None
    settings: GateSettings
    terms: PolicyTerms
    certificates: tuple[Certificate, ...]

    def certificate_for(self, source: str | None) -> Certificate | None:
        return next((each for each in self.certificates if self.gate or each.sources == (source,)), None)

    def actions(self) -> list[str]:
        """Return the actions that the chart or a certificate names."""
        charted = [state.action for state in self.gate.chart.states if state.action] if self.gate else []
        return [*charted, *(action for each in self.certificates for action in each.actions or ())]


_loaded: dict[Hashable, InForce] = {}  # keyed by content, so right for any ledger


def load_in_force(connection: "Connection", head: PolicyHead) -> InForce:
    key = head.name, head.fingerprint, head.terms, head.settings_digest, head.settings_at
    if (found := _loaded.get(key)) is None:
        settings = policies.load_settings(connection, head.name, head.settings_version)
        charted = head.fingerprint != THRESHOLD
        found = InForce(
            build_gate(policies.load_policy(connection, head), settings) if charted else None,
            settings,
            policies.terms_of(head),
            policies.load_certificates(connection, head.name, head.settings_version)
            or _from_an_earlier_release(connection, head, settings),
        )
        if len(_loaded) >= _MOST_CACHED:
            _loaded.clear()
        _loaded[key] = found
    return found


def check_certificate(connection: "Connection", head: PolicyHead, stamp: Stamp) -> frozenset[int]:
    """Return the versions of the policy's broken certificates, and put each on record the first time.

    Labels reach pairs by many doors, so every ruling asks. Only those that changed since are read.
    """
    if head.unread_since is None:
        return head.alarmed
    certificates, now = load_in_force(connection, head).certificates, stamp.recorded_at
    due = [
        each
        for each in certificates
        if head.unread_since <= (each.terms.settled_by(now) or head.unread_since)
    ]
    if not due:
        return head.alarmed
    may_write, broken, read_any = watch.claim_tally(connection, head.name), set(head.alarmed), False
    for certificate in due:
        found, read = _advance(connection, head.name, certificate, now)
        if read and may_write:
            watch.save_tally(connection, head.name, certificate.version, found, read)
        if found.broken:
            broken.add(certificate.version)
            if may_write:
                policies.raise_alarm(connection, head.name, certificate.version, stamp)
        read_any = read_any or bool(read)
    if may_write and not read_any:
        in_force = [each.version for each in certificates]
        watch.forget_retired(connection, head.name, in_force, up_to=head.settings_version)
    # Whoever read those audits first may have raised an alarm since the head was loaded.
    return frozenset(broken) | policies.require_head(connection, head.name).alarmed


def read_watch(connection: "Connection", head: PolicyHead, certificate: Certificate, now: datetime) -> Watch:
    found, _ = _advance(connection, head.name, certificate, now)
    return replace(found, broken=found.broken or certificate.version in head.alarmed)


def _advance(
    connection: "Connection", name: str, certificate: Certificate, now: datetime
) -> tuple[Watch, list[tuple[UnreadAudit, bool | None]]]:
    terms = certificate.terms
    right, wrong, unread = watch.load_tally(
        connection, name, certificate.version, terms.truth, terms.settled_by(now)
    )
    read = [(audit, _verdict(audit, certificate)) for audit in unread]
    changes = ((audit.counted, verdict) for audit, verdict in read if verdict != audit.counted)
    return advance_watch(changes, certificate.max_risk, right=right, wrong=wrong), read


def _verdict(audit: UnreadAudit, certificate: Certificate) -> bool | None:
    if audit.action is None:
        return None
    label = audit.label
    if label and label != audit.action:  # an import can bring in a spelling that a review would refuse
        label = known_spelling(label, [audit.action, *(certificate.actions or ())]) or label
    return certificate.terms.verdict(audit.action, label)


def _from_an_earlier_release(
    connection: "Connection", head: PolicyHead, settings: GateSettings
) -> tuple[Certificate, ...]:
    """Work out what a certificate with no scope on record was earned on, from the ledger as it stood then."""
    version, terms = head.certificate, PolicyTerms()
    if version is None or (provenance := policies.load_provenance(connection, head.name, version)) is None:
        return ()
    earned_at, fingerprint = policies.load_origin(connection, head.name, version)
    calls = [
        Call(row.id, row.source, row.action, row.confidence, to_evidence(row.evidence), True)
        for row in history.load_audits(connection, head.name, terms.truth)
        if row.made_at <= earned_at and row.label
    ]
    if len(calls) < provenance.ordering_cases + provenance.testing_cases:  # so it was learned from a file
        sources = history.load_ruled_sources(connection, head.name, until=earned_at)
        past = replace(to_history([], None), sources=sources)
    else:
        past = to_history(calls, None)
    return (
        issue(
            past, settings, provenance, version=version, threshold=None, fingerprint=fingerprint, terms=terms
        ),
    )
