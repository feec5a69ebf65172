"""How a policy stands: what its certificates say, how near they are to breaking, and what to do next."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from advice_ledger.errors import InvalidValueError, NotFoundError
from advice_ledger.gate import Certificate, GateSettings, PolicyTerms, Provenance, Truth, Watch
from advice_ledger.gate.auditing import Reading, breaking_level
from advice_ledger.gate.certificate import acts_needed, percent
from advice_ledger.gate.kinds import Policy
from advice_ledger.gate.limits import check_limits
from advice_ledger.gate.sampling import LABELS_PICKED
from advice_ledger.gate.scope import source_of
from advice_ledger.gate.standing import (
    WatchedCertificate,
    describe_blind_spots,
    summarise,
    tell_of_break,
    tell_of_move,
    tell_of_no_audits,
    tell_of_unwatched,
    watch_limit,
)
from advice_ledger.gate.threshold import Walk
from advice_ledger.ledger.context import time_sorted_id
from advice_ledger.ledger.gate.history import UNDATED_PAIRS, Wanted, from_ledger
from advice_ledger.ledger.gate.in_force import load_certificate, load_in_force
from advice_ledger.ledger.gate.watching import Survey, check_closed, is_unwatched, measure_act_rate
from advice_ledger.results import Caveat, Result
from advice_ledger.store.gate import history, policies, watch
from advice_ledger.store.gate.policies import PolicyHead
from advice_ledger.store.gate.totals import Totals, count_closed_audits, count_rulings, count_unsettled_audits
from advice_ledger.stored.gate import BrokenCertificate
from advice_ledger.text import plural, show

if TYPE_CHECKING:
    from sqlalchemy import Connection

# Until someone has asked for a risk, progress is measured against this one.
_EXAMPLE_RISK = 0.10
_POINTS_OF_HISTORY = 60
_LABELS_LEFT_OUT = (LABELS_PICKED, UNDATED_PAIRS, "other_groups", "logged_pairs_left_out")


@dataclass(frozen=True, kw_only=True, slots=True)
class LabelProgress(Result):
    """How near a source, or with `None` the whole policy, is to a certificate for `max_risk`.

    `labels_needed` is how many more it takes at least, or `None` if more would not help. `options` are the
    other arguments of the last `learn`, which this takes to be given again.
    """

    source: str | None
    max_risk: float
    labelled: int
    pending: int
    labels_needed: int | None
    summary: str
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def describe(self) -> str:
        whose = "Calls" if self.source is None else f"Calls of {show(self.source)}"
        return f"{whose}: {self.labelled:,} labelled and {self.pending:,} pending. {self.summary}"


@dataclass(frozen=True, kw_only=True, slots=True)
class PolicyStatus(Result):
    """What is in force under a name. `kind` is `checks` or `threshold`; `text` is `None` unless it was written.

    `audit_rate` and `hold_reason` are those that apply now, which the ledger may have set over the settings'.
    `watch` and `provenance` are the newest certificate's. `progress` is for whatever has none that stands.
    `standing` is `certified`, `not certified`, `certificate broken`, `certificate outdated`, `on hold`,
    `certificate unwatched`, or `partly certified` if only some sources' stand. `warnings` need a person.
    A policy that audits nothing, or closes too many audits with no label, stays `certified`, and its certificates
    and warnings say that they are unwatched.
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
    warnings: tuple[Caveat, ...] = ()
    actions: tuple[str, ...] = ()

    def describe(self) -> str:
        return " ".join(
            [f"Policy {show(self.name)}: {self.standing}.", *(each.describe() for each in self.certificates)]
        )


def load_status(connection: "Connection", name: str, now: datetime, *, brief: bool = False) -> PolicyStatus:
    """If `brief`, it has no progress and no history, and takes no longer with age."""
    head = policies.require_head(connection, name)
    policy, text = load_in_force(connection, head), policies.load_policy(connection, head)
    watched = tuple(_watch(connection, head, policy, each, now, brief=brief) for each in policy.certificates)
    standing = [each for each in watched if each.applies and not each.watch.broken]
    overdue = [
        Reading(each.waiting_since).is_overdue(each.certificate, policy.settings, now) for each in standing
    ]
    hold_reason = policy.why_stopped(
        broken=bool(watched) and not standing and watched[-1].watch.broken,
        unwatched=bool(overdue) and all(overdue),
    )
    if watched and not standing:
        hold_reason = hold_reason or policy.why_outdated(watched[-1].certificate)
    elif not (watched or policy.gate):
        hold_reason = hold_reason or "no threshold is certified yet"
    breaks, usual_rate = policies.load_breaks(connection, name), policy.audit_rate(None, in_doubt=False)
    return PolicyStatus(
        name=name,
        kind="checks" if policy.gate else "threshold",
        standing=_standing(policy, watched, standing, overdue=any(overdue)),
        text=text if policy.gate and isinstance(text, str) else None,
        terms=policy.terms,
        fingerprint=head.fingerprint,
        policy_version=head.policy_version,
        settings_version=head.settings_version,
        settings=policies.load_settings(connection, name, head.settings_version),
        audit_rate=1.0 if hold_reason else max((each.audit_rate for each in standing), default=usual_rate),
        hold_reason=hold_reason,
        faults=policy.gate.faults if policy.gate else (),
        watch=watched[-1].watch if watched else None,
        provenance=policies.load_provenance(connection, name, head.certificate or head.settings_version),
        certificates=watched,
        breaks=breaks,
        progress=() if brief else tuple(_progress(connection, head, policy, watched, breaks, now)),
        warnings=tuple(warning for each in watched for warning in each.warnings),
        actions=tuple(dict.fromkeys(policy.actions())),
    )


def load_certificates(connection: "Connection", name: str, now: datetime) -> list[WatchedCertificate]:
    head = policies.require_head(connection, name)
    policy = load_in_force(connection, head)
    return [
        _watch(connection, head, policy, load_certificate(connection, name, version), now, ended_at=ended_at)
        for version, ended_at in policies.load_endings(connection, name).items()
    ]


def load_accounts(
    connection: "Connection", now: datetime
) -> list[tuple[PolicyStatus, list[WatchedCertificate], dict[int | None, Totals]]]:
    """Return what an auditor asks of each policy: how it stands, all of its certificates, and what acted."""
    return [
        (
            load_status(connection, name, now, brief=True),
            load_certificates(connection, name, now),
            count_rulings(connection, name),
        )
        for name in policies.load_names(connection)
    ]


def _standing(
    policy: Policy,
    watched: Sequence[WatchedCertificate],
    standing: Sequence[WatchedCertificate],
    *,
    overdue: bool,
) -> str:
    if not watched:
        return "not certified"
    if not standing:
        return "certificate broken" if watched[-1].watch.broken else "certificate outdated"
    if policy.settings.hold_reason:
        return "on hold"
    if len(standing) < len(watched):
        return "partly certified"
    return "certificate unwatched" if overdue else "certified"


def _watch(
    connection: "Connection",
    head: PolicyHead,
    policy: Policy,
    certificate: Certificate,
    now: datetime,
    *,
    brief: bool = False,
    ended_at: datetime | None = None,
) -> WatchedCertificate:
    name, version = head.name, certificate.version
    unread = watch.load_unread(connection, name) if head.has_unread else []
    last = watch.to_readings(head.findings).get(version)
    survey, limits = Survey(connection, name, certificate, last, unread, now, save=False), []
    for number, limit in enumerate(certificate.limits):
        found, of = survey.advance(number), watch.Watching(name, version, number)
        past = (
            []
            if brief
            else [
                *watch.load_tallies(connection, of, found.resumed_at, most=_POINTS_OF_HISTORY),
                *found.tallies,
            ]
        )
        shown = past[:: -(len(past) // (_POINTS_OF_HISTORY + 1) + 1)][::-1]
        limits.append(
            watch_limit(
                limit, found.bets, breaking_level(certificate), [(at, bets) for (at, _), bets in shown]
            )
        )
    broken, reading = version in head.alarmed or (survey.broke and not ended_at), survey.reading
    applies = not (ended_at or policy.why_outdated(certificate))
    overdue = applies and is_unwatched(policy, certificate, reading, broken, now)
    holds = not applies or policy.why_stopped(broken=broken, unwatched=overdue)
    audit_rate = 1.0 if holds else policy.audit_rate(certificate, in_doubt=bool(reading.doubted))
    blind = check_closed(connection, head, policy, certificate) if applies and not broken else None
    unwatched = overdue or not audit_rate or bool(blind)
    if (settled_by := certificate.terms.settled_by(now)) is None:
        pending = watch.count_waiting(connection, name, version) + survey.newly_waiting
    else:
        pending = count_unsettled_audits(
            connection, name, version, after=f"ruling-{time_sorted_id(settled_by)[:16]}~"
        )
    rate = measure_act_rate(connection, name, certificate) if applies and not broken else None
    nearest = min(limits, key=lambda each: (each.errors_to_break, -each.nearness))
    warnings = [
        *(
            [tell_of_break(name, certificate, [each.limit for each in limits if each.watch.broken])]
            if broken
            else []
        ),
        *([tell_of_unwatched(name, certificate, policy.settings, reading)] if overdue else []),
        *([] if audit_rate or overdue else [tell_of_no_audits(name, certificate)]),
        *([blind] if blind else []),
        *([tell_of_move(name, certificate, rate)] if rate and rate.moved else []),
    ]
    states = {"broken": broken, "replaced": ended_at, "outdated": not applies, "unwatched": unwatched}
    summary = summarise(certificate, limits, pending, broken=broken, ended=bool(ended_at))
    if applies and not (brief or broken):
        summary += describe_blind_spots(
            certificate,
            closed=count_closed_audits(connection, name, certificate),
            changed=history.count_changed_labels(connection, name, certificate),
            decisive=bool(blind),
        )
    return WatchedCertificate(
        certificate=certificate,
        watch=replace(nearest.watch, broken=broken),
        applies=applies,
        pending=pending,
        errors_to_break=0 if broken else nearest.errors_to_break,
        summary=summary,
        source=source_of(certificate),
        standing=next((word for word, holds_true in states.items() if holds_true), "stands"),
        limits=tuple(limits),
        unwatched=unwatched,
        waiting_since=reading.waiting_since,
        in_doubt=bool(reading.doubted) and not holds,
        audit_rate=audit_rate,
        act_rate=rate,
        ended_at=ended_at,
        warnings=() if ended_at else tuple(warnings),
    )


def _progress(
    connection: "Connection",
    head: PolicyHead,
    policy: Policy,
    watched: Sequence[WatchedCertificate],
    breaks: Sequence[BrokenCertificate],
    now: datetime,
) -> Iterator[LabelProgress]:
    """Count the labels that `learn` would use, without testing them, since each test would be an attempt."""
    standing = {each.source for each in watched if each.applies and not each.watch.broken}
    if policy.gate and standing:
        return
    tried = policies.load_last_attempts(connection, head.name)
    latest = max(tried.values(), key=lambda each: each[0], default=None)
    sources: list[str | None] = []
    if not policy.gate:
        sources += sorted(
            filter(None, {*history.count_labels(connection, head.name, policy.terms.truth), *tried})
        )
    # A break that no ruling has yet put on record starts the count afresh too.
    fresh = {
        each.source: now
        for each in watched
        if each.watch.broken and each.certificate.version not in head.alarmed
    }
    starts = {each.source: each.broken_at for each in breaks} | fresh
    for source in (each for each in sources or [None] if each not in standing):
        own = latest if policy.gate else tried.get(source)
        risk, options = (
            asked[1].max_risk if (asked := own or latest) else _EXAMPLE_RISK,
            own[1].options if own else {},
        )
        wanted = Wanted(
            policy=head.name,
            asked=check_limits(options.get("max_risk", risk), options.get("max_missed"), options.get("by")),
            source=source,
            groups=tuple(options.get("group", ())),
            since=fresh.get(source),
            random_sample=options.get("random_sample", False),
            now=now,
        )
        try:
            past = from_ledger(connection, wanted, policy.terms, policy.gate.chart if policy.gate else None)
            labelled, pending, obstacle = len(past.labelled), len(past.pending) + past.unsettled, ""
            left_out = [each.message for each in past.warnings if each.code in _LABELS_LEFT_OUT]
        except (InvalidValueError, NotFoundError) as error:
            labelled, pending, obstacle, left_out = 0, 0, f"Nothing can be certified yet: {error}.", []
        total: int | None = 2 * acts_needed(risk) - 1 if policy.gate else Walk(risk).fewest_labels()
        if own and not own[1].act_rate and own[0] >= starts.get(source, own[0]):
            total = own[1].cases_needed
        needed = None if total is None else max(0, total - labelled)
        yield LabelProgress(
            source=source,
            max_risk=risk,
            labelled=labelled,
            pending=pending,
            labels_needed=needed,
            summary=" ".join([obstacle or _next_step(needed, pending, risk, policy), *left_out]),
            options=options,
        )


def _next_step(needed: int | None, pending: int, risk: float, policy: Policy) -> str:
    terms, verb = policy.terms, "Learn" if policy.gate else "Certify"
    if needed is None:
        return (
            f"At the last attempt its calls were wrong too often to certify {percent(risk)}. "
            "Allow more risk, or improve the model."
        )
    if not needed:
        return f"There are enough labels to try for a risk of {percent(risk)}. {verb} now."
    if not pending:
        step = "Send the gate more proposals, or draw a sample of the calls that wait."
    elif terms.settle_days:
        step = "Keep reporting results while the pending audits settle."
    else:
        step = "Review the pending audits." if terms.truth is Truth.HUMAN else "Report the pending outcomes."
    return f"Certifying a risk of {percent(risk)} takes at least {plural(needed, 'more label')}. {step}"
