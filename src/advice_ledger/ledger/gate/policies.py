"""Policies and their settings: saving and learning them, and watching a certificate until it breaks."""

import random
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

from advice_ledger.errors import InvalidValueError
from advice_ledger.gate import Chart, Gate, GateSettings, LearnedSettings, PastCase, learn_settings
from advice_ledger.gate.certificate import Watch, watch_certificate
from advice_ledger.gate.gate import build_gate
from advice_ledger.gate.learning import Provenance
from advice_ledger.gate.settings import GateSettingsDict
from advice_ledger.instants import InstantLike, parse_instant
from advice_ledger.ledger.context import HasContext
from advice_ledger.results import Result
from advice_ledger.store.gate import policies
from advice_ledger.store.gate.policies import Certificate, PolicyHead
from advice_ledger.store.gate.rulings import load_change_mark, load_outcomes, load_past_cases
from advice_ledger.store.tables.base import Stamp
from advice_ledger.values import check_id, check_integer, convert_settings

if TYPE_CHECKING:
    from sqlalchemy import Connection

_MOST_CACHED = 64
_gates: dict[tuple[str, str], Gate] = {}  # keyed by content, so right for any ledger
BROKEN = "audits found more wrong acts than the certificate allows, so the settings must be learned again"
# By policy, the outcomes under which this process last found its certificate whole.
_found_whole: dict[str, Hashable] = {}
# Not the shared generator, which an application may seed, and forked workers would then all repeat.
chance = random.SystemRandom().random


@dataclass(frozen=True, kw_only=True, slots=True)
class PolicyStatus(Result):
    """What is in force under a name. `text` is `None` for a hand-built chart.

    `audit_rate` and `hold_reason` are those that apply now, which the ledger may have set over the settings'.
    `watch` is `None` unless the settings are certified, and `provenance` unless they were learned.
    """

    name: str
    text: str | None
    fingerprint: str
    policy_version: int
    settings_version: int
    settings: GateSettings
    audit_rate: float
    hold_reason: str | None
    faults: tuple[str, ...]
    watch: Watch | None
    provenance: Provenance | None


class PolicyMethods(HasContext):
    def save_policy(self, name: str, policy: str | Chart | Mapping[str, Any]) -> PolicyStatus:
        """Put a policy in force, keeping the name's settings. If its chart changes, entities need a reset."""
        name, text = check_id(name, "policy"), policy if isinstance(policy, str) else None
        chart = build_gate(policy).chart

        def work(connection: "Connection") -> PolicyStatus:
            policies.lock_policy(connection, name)
            head, stamp = policies.find_head(connection, name), self._context.stamp()
            if head is None:
                policies.insert_settings(connection, name, GateSettings(), after=None, stamp=stamp)
            if head is None or policies.load_policy(connection, head) != (text or chart):
                version = head.policy_version + 1 if head else 1
                policies.insert_policy(connection, name, version, chart=chart, text=text, stamp=stamp)
            return _status(connection, name)

        return self._context.database.write(work, create=True)

    def set_settings(self, policy: str, settings: GateSettings | GateSettingsDict) -> PolicyStatus:
        """Replace a policy's settings, or with a mapping only those that it names. `None` restores a default.

        Changing more than `audit_rate` and `hold_reason` gives up the certificate. It mends no broken one.
        """
        name = check_id(policy, "policy")

        def work(connection: "Connection") -> PolicyStatus:
            policies.lock_policy(connection, name)
            head, stamp = policies.require_head(connection, name), self._context.stamp()
            old = load_gate(connection, head).settings
            new = _changed(old, settings)
            if new != old:
                same_bars = replace(new, audit_rate=old.audit_rate, hold_reason=old.hold_reason) == old
                kept = head.certificate if same_bars or check_certificate(connection, head, stamp) else None
                policies.insert_settings(connection, name, new, after=head, certificate=kept, stamp=stamp)
            return _status(connection, name)

        return self._context.database.write(work)

    def learn(
        self,
        policy: str,
        max_risk: float,
        *,
        history: Iterable[PastCase | Mapping[str, Any]] | None = None,
        since: InstantLike | None = None,
        seed: int = 0,
        save: bool = True,
    ) -> LearnedSettings:
        """Learn settings and put them in force, even those that hold everything; `save=False` only looks.

        Without a `history`, it is the policy's audited rulings whose outcome is known, from `since` on.
        """
        name, database = check_id(policy, "policy"), self._context.database
        start = None if since is None else parse_instant(since, "since")
        if start is not None and history is not None:
            raise InvalidValueError(
                "since picks among the ledger's rulings, so it cannot go with a history", field="since"
            )
        base = self.settings(name)
        if history is None:
            history = database.read(lambda each: load_past_cases(each, name, since=start))
        learned = learn_settings(history, max_risk, seed, base=base)
        if save:
            database.write(lambda each: self._save_learned(each, name, learned))
        return learned

    def policy(self, name: str) -> PolicyStatus:
        """Return a policy, its settings, and how its certificate has fared."""
        name = check_id(name, "policy")
        return self._context.database.read(lambda each: _status(each, name))

    def policies(self) -> list[PolicyStatus]:
        """Return every policy, by name."""
        return self._context.database.read(
            lambda each: [_status(each, name) for name in policies.load_names(each)]
        )

    def settings(self, policy: str, *, version: int | None = None) -> GateSettings:
        """Return the settings that are in force, or those of a ruling's `settings_version`."""
        name = check_id(policy, "policy")
        wanted = None if version is None else check_integer(version, "version", minimum=1, maximum=2**31 - 1)

        def work(connection: "Connection") -> GateSettings:
            head = policies.require_head(connection, name)
            return policies.load_settings(connection, name, wanted or head.settings_version)

        return self._context.database.read(work)

    def _save_learned(self, connection: "Connection", name: str, learned: LearnedSettings) -> None:
        policies.lock_policy(connection, name)
        head, provenance = policies.require_head(connection, name), learned.provenance
        policies.insert_settings(
            connection,
            name,
            learned.settings,
            after=head,
            certificate=Certificate(head.settings_version + 1, provenance.max_risk)
            if learned.certified
            else None,
            provenance=provenance,
            stamp=self._context.stamp(),
        )


def load_gate(connection: "Connection", head: PolicyHead) -> Gate:
    key = head.fingerprint, head.settings_digest
    if (gate := _gates.get(key)) is None:
        policy = policies.load_policy(connection, head)
        settings = policies.load_settings(connection, head.name, head.settings_version)
        gate = build_gate(policy, settings)
        if len(_gates) >= _MOST_CACHED:
            _gates.clear()
        _gates[key] = gate
    return gate


def audit_rate(head: PolicyHead, settings: GateSettings, *, broken: bool) -> float:
    # While everything is held, people see every case anyway, so all of them can count towards learning.
    return settings.audit_rate if head.ever_certified and not broken and not settings.hold_reason else 1.0


def _changed(old: GateSettings, given: object) -> GateSettings:
    if isinstance(given, Mapping):
        given = {each.name: getattr(old, each.name) for each in fields(old)} | dict(given)
    return convert_settings(GateSettings, given)


def _status(connection: "Connection", name: str) -> PolicyStatus:
    head = policies.require_head(connection, name)
    gate, watch = load_gate(connection, head), read_watch(connection, head)
    policy, broken = policies.load_policy(connection, head), watch is not None and watch.broken
    return PolicyStatus(
        name=name,
        text=policy if isinstance(policy, str) else None,
        fingerprint=head.fingerprint,
        policy_version=head.policy_version,
        settings_version=head.settings_version,
        settings=policies.load_settings(connection, name, head.settings_version),
        audit_rate=audit_rate(head, gate.settings, broken=broken),
        hold_reason=BROKEN if broken else gate.settings.hold_reason,
        faults=gate.faults,
        watch=watch,
        provenance=policies.load_provenance(connection, head),
    )


def read_watch(connection: "Connection", head: PolicyHead) -> Watch | None:
    if head.certificate is None:
        return None
    outcomes = load_outcomes(connection, head.name, head.certificate.version)
    watch = watch_certificate(outcomes, head.certificate.max_risk)
    return replace(watch, broken=watch.broken or head.alarmed)


def check_certificate(connection: "Connection", head: PolicyHead, stamp: Stamp) -> bool:
    """Return whether the certificate is broken, and put that on record the first time.

    Outcomes reach pairs by many doors, so every ruling asks. They are read again only after a change.
    """
    if head.alarmed or head.certificate is None:
        return head.alarmed
    # An erasure or a rollback can bring an old mark back, so none is trusted beyond the minute.
    minute = stamp.recorded_at.replace(second=0, microsecond=0)
    mark = head.certificate, minute, load_change_mark(connection, head.name, head.certificate.version)
    if _found_whole.get(head.name) == mark:
        return False
    watch = read_watch(connection, head)
    if watch is None or not watch.broken:
        _found_whole[head.name] = mark
        return False
    policies.raise_alarm(connection, head.name, head.certificate, stamp)
    return True
