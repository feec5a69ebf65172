"""How a policy stands: what its certificates say, how near they are to breaking, and what to do next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from advice_ledger.gate import Certificate, GateSettings, PolicyTerms, Provenance, Truth, Watch
from advice_ledger.gate.certificate import acts_needed, errors_to_break, percent
from advice_ledger.gate.scope import why_outdated
from advice_ledger.gate.threshold import fewest_labels
from advice_ledger.ledger.gate.in_force import BROKEN, InForce, load_in_force, read_watch
from advice_ledger.results import Result
from advice_ledger.store.gate import history, policies
from advice_ledger.store.gate.policies import BrokenCertificate, PolicyHead
from advice_ledger.store.gate.watch import count_audits
from advice_ledger.text import plural

if TYPE_CHECKING:
    from sqlalchemy import Connection

# Until someone has asked for a risk, progress is measured against this one.
_EXAMPLE_RISK = 0.10


@dataclass(frozen=True, kw_only=True, slots=True)
class WatchedCertificate(Result):
    """`pending` audits have no label yet, or have not settled. It `applies` unless the policy has been edited."""

    certificate: Certificate
    watch: Watch
    applies: bool
    pending: int
    errors_to_break: int
    summary: str


@dataclass(frozen=True, kw_only=True, slots=True)
class LabelProgress(Result):
    """How near a source, or with `None` the whole policy, is to a certificate for `max_risk`.

    `labels_needed` is how many more it takes at least, or `None` if more would not help.
    """

    source: str | None
    max_risk: float
    labelled: int
    pending: int
    labels_needed: int | None
    summary: str


@dataclass(frozen=True, kw_only=True, slots=True)
class PolicyStatus(Result):
    """What is in force under a name. `kind` is `checks` or `threshold`; `text` is `None` unless it was written.

    `audit_rate` and `hold_reason` are those that apply now, which the ledger may have set over the settings'.
    `watch` and `provenance` are the newest certificate's. `progress` is for whatever has none that stands.
    `standing` is `certified`, `not certified`, `certificate broken`, `certificate outdated` or `on hold`.
    """

    name: str
    kind: str
    standing: str
    text: str | None
    terms: PolicyTerms
    fingerprint: str
    policy_version: int
    settings_version: int
    settings: GateSettings
    audit_rate: float
    hold_reason: str | None
    faults: tuple[str, ...]
    watch: Watch | None
    provenance: Provenance | None
    certificates: tuple[WatchedCertificate, ...]
    breaks: tuple[BrokenCertificate, ...]
    progress: tuple[LabelProgress, ...]


def load_status(connection: "Connection", name: str, now: datetime) -> PolicyStatus:
    head = policies.require_head(connection, name)
    policy, text = load_in_force(connection, head), policies.load_policy(connection, head)
    watched = tuple(_watch(connection, head, policy, each, now) for each in policy.certificates)
    standing = [each.certificate for each in watched if each.applies and not each.watch.broken]
    hold_reason = policy.settings.hold_reason
    if watched and not standing:
        outdated = why_outdated(watched[-1].certificate, head.fingerprint, policy.terms)
        hold_reason = BROKEN if watched[-1].watch.broken else hold_reason or outdated
    elif not (watched or policy.gate):
        hold_reason = hold_reason or "no threshold is certified yet"
    breaks = policies.load_breaks(connection, name)
    # A break that no ruling has yet put on record starts the count afresh too.
    starts = {each.source: each.broken_at for each in breaks} | {
        None if policy.gate else (each.certificate.sources or (None,))[0]: now
        for each in watched
        if each.watch.broken and each.certificate.version not in head.alarmed
    }
    return PolicyStatus(
        name=name,
        kind="checks" if policy.gate else "threshold",
        standing=_standing(policy, watched, stands=bool(standing)),
        text=text if policy.gate and isinstance(text, str) else None,
        terms=policy.terms,
        fingerprint=head.fingerprint,
        policy_version=head.policy_version,
        settings_version=head.settings_version,
        settings=policies.load_settings(connection, name, head.settings_version),
        audit_rate=policy.settings.audit_rate if head.ever_certified and not hold_reason else 1.0,
        hold_reason=hold_reason,
        faults=policy.gate.faults if policy.gate else (),
        watch=watched[-1].watch if watched else None,
        provenance=policies.load_provenance(connection, name, head.certificate or head.settings_version),
        certificates=watched,
        breaks=breaks,
        progress=tuple(
            _progress(connection, name, policy._replace(certificates=tuple(standing)), starts, now)
        ),
    )


def _standing(policy: InForce, watched: Sequence[WatchedCertificate], *, stands: bool) -> str:
    if not watched:
        return "not certified"
    if stands:
        return "on hold" if policy.settings.hold_reason else "certified"
    return "certificate broken" if watched[-1].watch.broken else "certificate outdated"


def _watch(
    connection: "Connection", head: PolicyHead, policy: InForce, certificate: Certificate, now: datetime
) -> WatchedCertificate:
    watch = read_watch(connection, head, certificate, now)
    pending = max(0, count_audits(connection, head.name, certificate.version) - watch.right - watch.wrong)
    margin = errors_to_break(watch)
    summary = f"Of its audited acts, {watch.right:,} proved right and {watch.wrong:,} wrong"
    summary += f", with {pending:,} pending." if pending else "."
    if watch.broken:
        summary += " That broke it."
        hopeful = watch.wrong <= certificate.max_risk * (watch.right + watch.wrong + pending)
        if pending and hopeful and certificate.terms.settle_days is None:
            summary += (
                " The break depends on the pending audits: if errors come to light sooner than right acts do, "
                "give the policy settle_days."
            )
    else:
        summary += f" It would break after {plural(margin, 'more wrong audit')} in a row."
        if pending >= margin:
            summary += " So whether it stands depends on the pending audits."
    return WatchedCertificate(
        certificate=certificate,
        watch=watch,
        applies=why_outdated(certificate, head.fingerprint, policy.terms) is None,
        pending=pending,
        errors_to_break=margin,
        summary=summary,
    )


def _progress(
    connection: "Connection", name: str, policy: InForce, starts: dict[str | None, datetime], now: datetime
) -> Iterator[LabelProgress]:
    """Count labels without looking at them, since each look would have to count as an attempt."""
    if policy.gate and policy.certificates:
        return
    terms, tried = policy.terms, policies.load_last_attempts(connection, name)
    counts = history.count_labels(
        connection, name, terms.truth, settled_by=terms.settled_by(now), starts=starts
    )
    sources: list[str | None] = [*sorted(filter(None, {*counts, *tried}))]
    if policy.gate:
        sources = []
        counts = {None: (sum(each[0] for each in counts.values()), sum(each[1] for each in counts.values()))}
    latest = max(tried.values(), key=lambda each: each[0], default=None)
    for source in sources or [None]:
        if policy.certificate_for(source) or (source is None and policy.certificates):
            continue
        labelled, pending = counts.get(source, (0, 0))
        own = latest if policy.gate else tried.get(source)
        risk = asked[1].max_risk if (asked := own or latest) else _EXAMPLE_RISK
        total: int | None = 2 * acts_needed(risk) - 1 if policy.gate else fewest_labels(risk)
        if own and not own[1].act_rate and own[0] >= starts.get(source, own[0]):
            labelled, total = max(labelled, own[1].ordering_cases + own[1].testing_cases), own[1].cases_needed
        needed = None if total is None else max(0, total - labelled)
        yield LabelProgress(
            source=source,
            max_risk=risk,
            labelled=labelled,
            pending=pending,
            labels_needed=needed,
            summary=_next_step(needed, pending, risk, terms),
        )


def _next_step(needed: int | None, pending: int, risk: float, terms: PolicyTerms) -> str:
    if needed is None:
        return (
            f"At the last attempt its calls were wrong too often to certify {percent(risk)}. "
            "Allow more risk, or improve the model."
        )
    if not needed:
        unless = ", unless they were picked by hand" if pending and not terms.settle_days else ""
        return f"There are enough labels to try for a risk of {percent(risk)}{unless}. Learn now."
    if not pending:
        step = "Send the gate more proposals."
    elif terms.settle_days:
        step = "Keep reporting results while the pending audits settle."
    else:
        step = "Review the pending audits." if terms.truth is Truth.HUMAN else "Report the pending outcomes."
    return f"Certifying a risk of {percent(risk)} takes at least {plural(needed, 'more label')}. {step}"
