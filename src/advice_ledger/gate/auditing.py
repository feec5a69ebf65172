"""What an audit means for each of a certificate's limits, when it counts, and when audits have waited too long."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from advice_ledger.analysis.words import known_spelling
from advice_ledger.gate.limits import UNKNOWN, Limit, verdict_on
from advice_ledger.gate.scope import Certificate, Truth, words_of
from advice_ledger.gate.settings import GateSettings
from advice_ledger.gate.watch import ALARM_LEVEL, Bets
from advice_ledger.instants import LATEST

Place = tuple[datetime, str]  # in a watch's order


class AuditedRuling(NamedTuple):
    """`action` is `None` if its pair was retracted. It is `closed` if it left the queue with nobody's judgment."""

    id: str
    acted: bool
    ruled_at: datetime
    segment: str | None
    action: str | None
    label: str | None
    labelled_at: datetime | None
    closed: bool
    by_an_earlier_release: bool

    def waits(self, certificate: Certificate) -> bool:
        terms = certificate.terms
        closed = self.closed and terms.truth is Truth.HUMAN
        return not (self.action is None or self.label or closed or terms.no_news_is_good)

    def verdicts(self, certificate: Certificate) -> Iterator[tuple[int, Place, bool]]:
        """Yield the number of each limit that this bears on, its place there, and whether it was within it."""
        if self.action is None:
            return
        label, terms = self.label, certificate.terms
        if label and label != self.action:  # an import can bring in a spelling that a review would refuse
            label = known_spelling(label, [self.action, *words_of(certificate)]) or label
        if (truth := terms.truth_of(self.action, label)) is None:
            return
        for number, limit in enumerate(certificate.limits):
            correct = verdict_on(limit, self.action, truth, acted=self.acted)
            if limit.segment == self.segment and correct is not None:
                # Only acts can miss, and they are often labelled in a batch, after the holds.
                in_ruling_order = terms.settle_days is not None or limit.kind == "missed"
                yield (
                    number,
                    (self.ruled_at if in_ruling_order else self.labelled_at or LATEST, self.id),
                    correct,
                )


class AuditedAct(NamedTuple):
    """It is `closed` if it will get no label."""

    action: str
    segment: str | None
    label: str | None
    closed: bool


class Reading(NamedTuple):
    """What a ruling needs to know of its certificate's watch. Limits go by their numbers.

    `upcoming` has the time of each limit's first verdict that does not count yet.
    """

    oldest_act: datetime | None = None  # of the audits that wait for a label
    oldest_hold: datetime | None = None
    upcoming: Mapping[int, datetime] = {}
    doubted: frozenset[int] = frozenset()
    unwatched: bool = False

    @property
    def waiting_since(self) -> datetime | None:
        return min(filter(None, (self.oldest_act, self.oldest_hold)), default=None)

    def is_overdue(self, certificate: Certificate, settings: GateSettings, now: datetime) -> bool:
        patience = timedelta(days=settings.unwatched_days + (certificate.terms.settle_days or 0))
        return self.waiting_since is not None and now - self.waiting_since > patience

    def horizon(self, certificate: Certificate, limit: Limit, now: datetime) -> datetime:
        """Return the time of the last verdict that may count.

        To count misses past a hold that still waits would leave out the very cases that were not missed.
        """
        stop = self.oldest_hold if limit.kind == "missed" else None
        return certificate.terms.settled_by(now) or stop or LATEST

    def due(self, certificate: Certificate, now: datetime) -> set[int]:
        """Return the limits that have verdicts to catch up on."""
        upcoming = self.upcoming.items()
        return {
            each for each, at in upcoming if at <= self.horizon(certificate, certificate.limits[each], now)
        }


def depends_on_closed(certificate: Certificate, limit: Limit, bets: Bets, acts: Sequence[AuditedAct]) -> bool:
    """Whether a limit, whose watch has these `bets`, would break if the closed ones of these acts were wrong."""
    # The watch on misses counts holds too, so acts alone cannot replay it. It goes on from where it is.
    replayed = limit.kind == "risk"
    seen = at_worst = Bets() if replayed else bets
    for act in (each for each in acts if each.segment == limit.segment and (replayed or each.closed)):
        truth = UNKNOWN if act.closed else act.label or certificate.terms.no_news_is_good * act.action
        if truth and (correct := verdict_on(limit, act.action, truth, acted=True)) is not None:
            at_worst = at_worst.after(limit.share, correct=correct)
            seen = seen if act.closed else seen.after(limit.share, correct=correct)
    # An earlier certificate's errors may have raised the level already. The closed must then do as much again.
    bar = breaking_level(certificate)
    return at_worst.level >= bar * (seen.level if seen.level >= bar else 1)


def breaking_level(certificate: Certificate) -> float:
    """The limits' watches share one chance of a false break."""
    return ALARM_LEVEL * len(certificate.limits)
