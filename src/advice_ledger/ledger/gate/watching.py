"""Keeping each certificate's watch up to date, and putting what it finds on record."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from advice_ledger.events import Event, EventType
from advice_ledger.gate import ActRate, Certificate
from advice_ledger.gate.auditing import AuditedRuling, Place, Reading, breaking_level, depends_on_closed
from advice_ledger.gate.kinds import Policy
from advice_ledger.gate.scope import THRESHOLD, source_of
from advice_ledger.gate.standing import (
    tell_of_break,
    tell_of_closed,
    tell_of_move,
    tell_of_no_audits,
    tell_of_unwatched,
)
from advice_ledger.gate.watch import RECENT_CALLS, Bets, broke_in_an_earlier_release, compare_act_rate
from advice_ledger.instants import EARLIEST, LATEST
from advice_ledger.ledger.events import announce, announce_trouble
from advice_ledger.ledger.gate.in_force import load_certificate, load_in_force
from advice_ledger.results import Caveat
from advice_ledger.store.gate import policies, rulings, watch
from advice_ledger.store.gate.policies import PolicyHead
from advice_ledger.store.gate.totals import load_last_audited_acts
from advice_ledger.store.gate.watch import Unread, Watching
from advice_ledger.store.tables.base import Stamp
from advice_ledger.store.troubles import end_trouble

if TYPE_CHECKING:
    from sqlalchemy import Connection

_TALLIES_AT_ONCE = 100
_RECENT_AUDITS = 500
_RULINGS_BETWEEN_ACT_RATES = 100
_ruled: defaultdict[tuple[str, datetime | None], Iterator[int]] = defaultdict(lambda: count(1))


class Pulse(NamedTuple):
    """The certificates that are broken, and the readings of all that are in force, by version."""

    broken: frozenset[int]
    readings: Mapping[int, Reading]


class Progress(NamedTuple):
    """One limit's bets. `tallies` are those that came after the place `resumed_at`."""

    bets: Bets
    resumed_at: Place
    tallies: Sequence[tuple[Place, Bets]]
    broke: bool
    upcoming: datetime | None


class Survey:
    """One certificate's watch with its `unread` audits taken in. It writes only with `save`.

    The watch is always that of today's labels in their order, so a correction is counted again from its place.
    """

    def __init__(
        self,
        connection: "Connection",
        policy: str,
        certificate: Certificate,
        last: Reading | None,
        unread: Sequence[Unread],
        now: datetime,
        *,
        save: bool,
    ) -> None:
        self._connection, self._policy, self._save, self._now = connection, policy, save, now
        self._certificate = certificate
        own = [each for each in unread if each.certificate == certificate.version]
        audits = [each.audit[certificate.terms.truth] for each in own]
        self.newly_waiting = sum(audit.waits(certificate) for audit in audits)
        self._early = {audit.id for audit in audits if audit.by_an_earlier_release}
        self._gone: defaultdict[int, set[Place]] = defaultdict(set)
        self._new: defaultdict[int, dict[Place, bool]] = defaultdict(dict)
        before = watch.load_verdicts_on(
            connection, (audit.id for audit, each in zip(audits, own, strict=True) if each.was_read)
        )
        after = {verdict for audit in audits for verdict in audit.verdicts(certificate)}
        for number, place, _ in before - after:
            self._gone[number].add(place)
        for number, place, correct in after - before:
            self._new[number][place] = correct
        self.reading = (last or Reading())._replace(
            oldest_act=self._oldest_waiting(last, audits, acted=True),
            oldest_hold=self._oldest_waiting(last, audits, acted=False),
        )
        self.progress: dict[int, Progress] = {}
        every = range(len(certificate.limits)) if last is None else ()
        for number in sorted({*every, *self._gone, *self._new, *self.reading.due(certificate, now)}):
            self.advance(number)
        if save:
            marks = zip(audits, own, strict=True)
            watch.mark_read(
                connection, ((audit.id, each.changes, audit.waits(certificate)) for audit, each in marks)
            )

    @property
    def broke(self) -> bool:
        return any(each.broke for each in self.progress.values())

    def advance(self, number: int) -> Progress:
        """Bring one limit's bets up to date."""
        if number not in self.progress:
            self.progress[number] = found = self._count(number)
            upcoming = {**self.reading.upcoming, number: found.upcoming}
            self.reading = self.reading._replace(
                upcoming={each: at for each, at in upcoming.items() if at},
                doubted=self.reading.doubted - {number} | ({number} if found.bets.in_doubt else set()),
            )
        return self.progress[number]

    def _count(self, number: int) -> Progress:
        connection, certificate = self._connection, self._certificate
        of, limit = Watching(self._policy, certificate.version, number), certificate.limits[number]
        gone, new = self._gone[number], self._new[number]
        horizon = self.reading.horizon(certificate, limit, self._now)
        start, bets = watch.load_tally(connection, of, min([*gone, *new], default=None))
        stored = watch.load_verdicts(connection, of, start, horizon)
        verdicts = {place: correct for place, correct in stored.items() if place not in gone} | new
        places = sorted(place for place in verdicts if place[0] <= horizon)
        tallies, spacing, broke = [], len(places) // _TALLIES_AT_ONCE + 1, False
        for turn, place in enumerate(places, start=1 - len(places)):
            bets = bets.after(limit.share, correct=verdicts[place])
            broke = broke or (place[1] in self._early and broke_in_an_earlier_release(bets, limit.share))
            if turn % spacing == 0:
                tallies.append((place, bets))
        later: list[datetime | None] = [at for at, _ in new if at > horizon]
        if horizon < LATEST:
            later.append(watch.find_next_verdict(connection, of, horizon))
        if self._save and (places or gone or new):
            watch.save_verdicts(connection, of, gone, new)
            watch.save_tallies(connection, of, start, tallies)
        broke = broke or bets.peak >= breaking_level(certificate)
        return Progress(bets, start, tallies, broke, min(filter(None, later), default=None))

    def _oldest_waiting(
        self, last: Reading | None, audits: Sequence[AuditedRuling], *, acted: bool
    ) -> datetime | None:
        changed = [audit for audit in audits if audit.acted == acted]
        oldest = EARLIEST if last is None else last.oldest_act if acted else last.oldest_hold
        if oldest and (last is None or any(audit.ruled_at <= oldest for audit in changed)):
            version = self._certificate.version
            oldest = watch.find_oldest_waiting(
                self._connection, self._policy, version, acted=acted, since=oldest
            )
        waiting = (audit.ruled_at for audit in changed if audit.waits(self._certificate))
        return min(filter(None, [oldest, *waiting]), default=None)


def keep_watch(connection: "Connection", head: PolicyHead, stamp: Stamp) -> Pulse:
    """Return how the policy's certificates fare, and put a break or an unwatched one on record the first time.

    Labels reach pairs by many doors, so every ruling asks. Only those that changed since are read.
    """
    name, now = head.name, stamp.recorded_at
    if not _has_news(head, load_in_force(connection, head), now):
        return Pulse(head.alarmed, watch.to_readings(head.findings))
    save = watch.claim(connection, name)
    unread = watch.load_unread(connection, name)
    head = policies.require_head(connection, name)  # another may have read some, and raised an alarm
    policy, last = load_in_force(connection, head), watch.to_readings(head.findings)
    broken, found = set(head.alarmed), {}
    for certificate in policy.certificates:
        version = certificate.version
        survey = Survey(connection, name, certificate, last.get(version), unread, now, save=save)
        if survey.broke and version not in broken:
            broken.add(version)
            if save and policies.raise_alarm(connection, name, version, stamp):
                limits = [
                    certificate.limits[number] for number, each in survey.progress.items() if each.broke
                ]
                _tell(
                    connection,
                    name,
                    certificate,
                    EventType.CERTIFICATE_BROKEN,
                    tell_of_break(name, certificate, limits),
                    now,
                )
        unwatched = is_unwatched(policy, certificate, survey.reading, version in broken, now)
        found[version] = survey.reading._replace(unwatched=unwatched)
        if save and (version not in last or unwatched != last[version].unwatched):
            news = (
                tell_of_unwatched(name, certificate, policy.settings, survey.reading) if unwatched else None
            )
            _tell(connection, name, certificate, EventType.CERTIFICATE_UNWATCHED, news, now)
    if save:
        _catch_up_on_the_replaced(
            connection, name, {*last, *(each.certificate for each in unread)} - {*found}, unread, now
        )
        watch.save_readings(connection, name, found, now)
    else:
        broken |= policies.require_head(connection, name).alarmed
    return Pulse(frozenset(broken), found)


def check_policy(connection: "Connection", name: str, stamp: Stamp) -> None:
    """Put on record whatever has befallen a policy's certificates, though no ruling has come to find it."""
    head = policies.require_head(connection, name)
    pulse, policy = keep_watch(connection, head, stamp), load_in_force(connection, head)
    for certificate in policy.certificates:
        if certificate.version in pulse.broken or policy.why_outdated(certificate):
            continue
        _check_act_rate(connection, name, certificate, stamp.recorded_at)
        reading = pulse.readings.get(certificate.version, Reading())
        if not reading.unwatched:  # `keep_watch` tells of audits that wait, and here none may be drawn at all
            seen = policy.settings.hold_reason or policy.audit_rate(
                certificate, in_doubt=bool(reading.doubted)
            )
            news = (
                check_closed(connection, head, policy, certificate)
                if seen
                else tell_of_no_audits(name, certificate)
            )
            _tell(connection, name, certificate, EventType.CERTIFICATE_UNWATCHED, news, stamp.recorded_at)


def check_closed(
    connection: "Connection", head: PolicyHead, policy: Policy, certificate: Certificate
) -> Caveat | None:
    """Audits under earlier certificates count too, or certifying every night would hide them."""
    if policy.settings.hold_reason:
        return None
    breaks = policies.load_breaks(connection, head.name) if head.alarmed else ()
    after = max((each.version for each in breaks if each.source == source_of(certificate)), default=0)
    acts = load_last_audited_acts(connection, head.name, certificate, after=after, most=_RECENT_AUDITS)
    for number, limit in enumerate(certificate.limits if any(each.closed for each in acts) else ()):
        _, bets = watch.load_tally(connection, Watching(head.name, certificate.version, number), None)
        if depends_on_closed(certificate, limit, bets, acts):
            return tell_of_closed(head.name, certificate, acts)
    return None


def count_ruling(connection: "Connection", name: str, certificate: Certificate, now: datetime) -> None:
    """Now and then, see whether the act rate has moved."""
    if next(_ruled[name, certificate.earned_at]) % _RULINGS_BETWEEN_ACT_RATES == 0:
        _check_act_rate(connection, name, certificate, now)


def is_unwatched(
    policy: Policy, certificate: Certificate, reading: Reading, broken: bool, now: datetime
) -> bool:
    """One that lets nothing act needs no watching."""
    overdue = reading.is_overdue(certificate, policy.settings, now)
    return overdue and not broken and not policy.why_outdated(certificate)


def measure_act_rate(connection: "Connection", name: str, certificate: Certificate) -> ActRate | None:
    acted = rulings.load_recent_acts(connection, name, certificate.version, RECENT_CALLS[-1])
    # The six checks' rate is from the half of their cases that was tested.
    cases = certificate.cases if certificate.fingerprint == THRESHOLD else certificate.cases // 2
    return compare_act_rate(acted, certificate.act_rate, cases)


def _has_news(head: PolicyHead, policy: Policy, now: datetime) -> bool:
    last = watch.to_readings(head.findings)
    return head.has_unread or any(
        (reading := last.get(each.version)) is None
        or reading.due(each, now)
        or reading.unwatched != is_unwatched(policy, each, reading, each.version in head.alarmed, now)
        for each in policy.certificates
    )


def _catch_up_on_the_replaced(
    connection: "Connection", name: str, versions: set[int], unread: Sequence[Unread], now: datetime
) -> None:
    """They can break no more, but a report shows what their audits found."""
    for version in sorted(versions):
        certificate = load_certificate(connection, name, version)
        Survey(connection, name, certificate, None, unread, now, save=True)
        for type_ in (EventType.CERTIFICATE_UNWATCHED, EventType.ACT_RATE_MOVED):
            _tell(connection, name, certificate, type_, None, now)


def _check_act_rate(connection: "Connection", name: str, certificate: Certificate, now: datetime) -> None:
    rate = measure_act_rate(connection, name, certificate)
    if rate and (rate.moved or rate.is_back) and watch.claim(connection, name):
        news = tell_of_move(name, certificate, rate) if rate.moved else None
        _tell(connection, name, certificate, EventType.ACT_RATE_MOVED, news, now)


def _tell(
    connection: "Connection",
    name: str,
    certificate: Certificate,
    type_: EventType,
    news: Caveat | None,
    now: datetime,
) -> None:
    """Every event of the gate is queued here, once. With no `news` that trouble is over, and may be told again."""
    trouble = f"{name}:{certificate.version}"
    if news is None:
        end_trouble(connection, type_, trouble)
        return
    about = {"policy": name, "source": source_of(certificate), "certificate": certificate.version}
    event = Event(type_, news.message, about | {"max_risk": certificate.max_risk})
    if type_ is EventType.CERTIFICATE_BROKEN:
        announce(connection, event, now)
    else:
        announce_trouble(connection, trouble, event, now)
