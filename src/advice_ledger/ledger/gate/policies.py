"""Saving policies of either kind, changing their settings by hand, and reading how they stand."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

from advice_ledger.errors import ConflictError, InvalidValueError
from advice_ledger.gate import Chart, GateSettings, PolicyTerms, Truth
from advice_ledger.gate.gate import build_gate
from advice_ledger.gate.scope import THRESHOLD, TruthLike
from advice_ledger.gate.settings import SHARED_SETTINGS, GateSettingsDict, shared_settings
from advice_ledger.gate.standing import WatchedCertificate
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.gate.in_force import load_in_force
from advice_ledger.ledger.gate.status import PolicyStatus, load_certificates, load_status
from advice_ledger.ledger.gate.watching import keep_watch
from advice_ledger.store.gate import policies
from advice_ledger.text import listed, show
from advice_ledger.values import check_id, check_integer, convert, convert_settings

if TYPE_CHECKING:
    from sqlalchemy import Connection


class PolicyMethods(HasContext):
    def save_policy(
        self,
        name: str,
        policy: str | Chart | Mapping[str, Any],
        *,
        truth: TruthLike | None = None,
        settle_days: float | None = None,
        no_news_is_good: bool | None = None,
    ) -> PolicyStatus:
        """Put a six-check policy in force, keeping the name's settings. `truth` is the outcome by default.

        If its chart changes, entities need a reset, and a certificate no longer applies. The last three
        arguments are as for `save_threshold`.
        """
        terms = _given_terms(Truth.OUTCOME, truth, settle_days, no_news_is_good)
        return self._save(name, build_gate(policy).chart, policy if isinstance(policy, str) else None, terms)

    def save_threshold(
        self,
        name: str,
        *,
        truth: TruthLike | None = None,
        settle_days: float | None = None,
        no_news_is_good: bool | None = None,
    ) -> PolicyStatus:
        """Put a policy in force that acts on a model's confidence alone. It holds everything until certified.

        An action is right if it equals the `truth`: the reviewer's call (`human`, the default) or the later
        `outcome`. With `settle_days`, a ruling counts once it is that old: as wrong if it has no label by then,
        or as right if `no_news_is_good`. Given none of the three, a name keeps those it has.
        """
        return self._save(
            name, None, THRESHOLD, _given_terms(Truth.HUMAN, truth, settle_days, no_news_is_good)
        )

    def set_settings(self, policy: str, settings: GateSettings | GateSettingsDict) -> PolicyStatus:
        """Replace a policy's settings, or with a mapping only those that it names. `None` restores a default.

        Changing a bar of the six checks gives up the certificate. It mends no broken one.
        """
        name = check_id(policy, "policy")

        def work(connection: "Connection") -> PolicyStatus:
            policies.lock_policy(connection, name)
            head, stamp = policies.require_head(connection, name), self._context.stamp()
            in_force = load_in_force(connection, head)
            old, kept = in_force.settings, in_force.certificates
            new = _changed(old, settings)
            if replace(new, **shared_settings(old)) != old:
                if in_force.gate is None:
                    raise InvalidValueError(
                        f"{show(name)} is a threshold policy, which takes only {listed(SHARED_SETTINGS)}; "
                        "its threshold comes from certify",
                        field="settings",
                    )
                broken = keep_watch(connection, head, stamp).broken
                kept = tuple(each for each in kept if each.version in broken)
            if new != old:
                policies.insert_settings(connection, name, new, after=head, certificates=kept, stamp=stamp)
            return load_status(connection, name, stamp.recorded_at)

        return self._context.database.write(work)

    def policy(self, name: str) -> PolicyStatus:
        """Return a policy, its settings, and how its certificates have fared."""
        name, context = check_id(name, "policy"), self._context
        return context.database.read(lambda each: load_status(each, name, context.now()), consistent=True)

    def policies(self) -> list[PolicyStatus]:
        """Return every policy, by name."""
        now = self._context.now()
        return self._context.database.read(
            lambda each: [load_status(each, name, now) for name in policies.load_names(each)], consistent=True
        )

    def certificates(self, policy: str) -> list[WatchedCertificate]:
        """Return every certificate that a policy has had, oldest first, with what its audits found."""
        name, context = check_id(policy, "policy"), self._context
        return context.database.read(
            lambda each: load_certificates(each, name, context.now()), consistent=True
        )

    def settings(self, policy: str, *, version: int | None = None) -> GateSettings:
        """Return the settings that are in force, or those of a ruling's `settings_version`."""
        name = check_id(policy, "policy")
        wanted = None if version is None else check_integer(version, "version", minimum=1, maximum=2**31 - 1)

        def work(connection: "Connection") -> GateSettings:
            head = policies.require_head(connection, name)
            return policies.load_settings(connection, name, wanted or head.settings_version)

        return self._context.database.read(work)

    def _save(
        self, name: str, chart: Chart | None, text: str | None, terms: PolicyTerms | None
    ) -> PolicyStatus:
        name = check_id(name, "policy")

        def work(connection: "Connection") -> PolicyStatus:
            policies.lock_policy(connection, name)
            head, stamp = policies.find_head(connection, name), self._context.stamp()
            if head is None:
                policies.insert_settings(connection, name, GateSettings(), after=None, stamp=stamp)
            elif (head.fingerprint == THRESHOLD) != (chart is None):
                kind = "six-check" if chart is None else "threshold"
                raise ConflictError(f"{show(name)} is a {kind} policy; save the other kind under a new name")
            old = (
                policies.terms_of(head)
                if head
                else PolicyTerms(truth=Truth.OUTCOME if chart else Truth.HUMAN)
            )
            new = terms or old
            if head is None or new != old or policies.load_policy(connection, head) != (text or chart):
                version = head.policy_version + 1 if head else 1
                policies.insert_policy(
                    connection, name, version, chart=chart, text=text, terms=new, stamp=stamp
                )
            return load_status(connection, name, stamp.recorded_at)

        return self._context.database.write(work, create=True)


def _given_terms(
    default: Truth, truth: TruthLike | None, settle_days: float | None, no_news_is_good: bool | None
) -> PolicyTerms | None:
    if truth is None and settle_days is None and no_news_is_good is None:
        return None
    given = {"settle_days": settle_days, "no_news_is_good": no_news_is_good}
    return convert(PolicyTerms, given | {"truth": default if truth is None else truth}, "the terms")


def _changed(old: GateSettings, given: object) -> GateSettings:
    if isinstance(given, Mapping):
        given = {each.name: getattr(old, each.name) for each in fields(old)} | dict(given)
    return convert_settings(GateSettings, given)
