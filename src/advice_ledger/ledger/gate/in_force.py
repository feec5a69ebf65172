"""A policy as it is in force, with its certificates."""

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING

from advice_ledger.gate import Certificate, PolicyTerms
from advice_ledger.gate.gate import build_gate
from advice_ledger.gate.history import issue, to_history
from advice_ledger.gate.kinds import ChecksPolicy, Policy, ThresholdPolicy
from advice_ledger.gate.scope import THRESHOLD
from advice_ledger.store.gate import history, policies
from advice_ledger.store.gate.policies import PolicyHead

if TYPE_CHECKING:
    from sqlalchemy import Connection

_MOST_CACHED = 64
_loaded: dict[Hashable, Policy] = {}  # keyed by content, so right for any ledger


def load_in_force(connection: "Connection", head: PolicyHead) -> Policy:
    key = head.name, head.fingerprint, head.terms, head.settings_digest, head.settings_at, head.ever_certified
    if (found := _loaded.get(key)) is None:
        settings = policies.load_settings(connection, head.name, head.settings_version)
        charted = head.fingerprint != THRESHOLD
        certificates = policies.load_certificates(connection, head.name, head.settings_version)
        if not certificates and head.certificate is not None:
            certificates = (load_certificate(connection, head.name, head.certificate),)
        found = (ChecksPolicy if charted else ThresholdPolicy)(
            gate=build_gate(policies.load_policy(connection, head), settings) if charted else None,
            settings=settings,
            terms=policies.terms_of(head),
            fingerprint=head.fingerprint,
            certificates=certificates,
            ever_certified=head.ever_certified,
        )
        if len(_loaded) >= _MOST_CACHED:
            _loaded.clear()
        _loaded[key] = found
    return found


def load_certificate(connection: "Connection", name: str, version: int) -> Certificate:
    kept = (each for each in policies.load_certificates(connection, name, version) if each.version == version)
    return next(kept, None) or _from_an_earlier_release(connection, name, version)


def _from_an_earlier_release(connection: "Connection", name: str, version: int) -> Certificate:
    """Work out what a certificate with no scope on record was earned on, from the ledger as it stood then."""
    terms, provenance = PolicyTerms(), policies.require_provenance(connection, name, version)
    earned_at, fingerprint = policies.load_origin(connection, name, version)
    calls = [
        each
        for each in history.load_audits(connection, name, terms.truth)
        if each.made_at <= earned_at and each.label
    ]
    if len(calls) < provenance.ordering_cases + provenance.testing_cases:  # so it was learned from a file
        past = replace(
            to_history([], None), sources=history.load_ruled_sources(connection, name, until=earned_at)
        )
    else:
        past = to_history(calls, None)
    settings = policies.load_settings(connection, name, version)
    return issue(
        past, settings, provenance, version=version, fingerprint=fingerprint, terms=terms, earned_at=earned_at
    )
