"""How a certificate stands: how near each limit is to breaking, and what needs a person."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from advice_ledger.gate.auditing import AuditedAct, Reading
from advice_ledger.gate.limits import Limit
from advice_ledger.gate.scope import Certificate, Truth, earn_again, source_of
from advice_ledger.gate.settings import GateSettings
from advice_ledger.gate.watch import ActRate, Bets, Watch
from advice_ledger.results import Caveat, Result
from advice_ledger.text import plural, show


@dataclass(frozen=True, kw_only=True, slots=True)
class WatchPoint(Result):
    """A watch's `level` after so many `audits`."""

    at: datetime
    audits: int
    level: float


@dataclass(frozen=True, kw_only=True, slots=True)
class WatchedLimit(Result):
    """`nearness` runs from 0, with no evidence against the limit, to 1 at a break. `history` is oldest first."""

    limit: Limit
    watch: Watch
    errors_to_break: int
    nearness: float
    history: tuple[WatchPoint, ...] = field(default=(), compare=False)

    def describe(self) -> str:
        watch, count = self.watch, f"{self.watch.wrong:,} of {self.watch.right + self.watch.wrong:,}"
        if self.limit.kind == "missed":
            found = f"Of such audited cases, {count} were missed."
            margin = plural(self.errors_to_break, "more miss", "more misses")
        else:
            found = f"Of such audited acts, {count} were wrong."
            margin = plural(self.errors_to_break, "more error")
        end = "That broke it." if watch.broken else f"{margin} in a row would break it."
        return f"{self.limit.summary} {found} {end}"


@dataclass(frozen=True, kw_only=True, slots=True)
class WatchedCertificate(Result):
    """`standing` is `stands`, `unwatched`, `broken`, `outdated` or `replaced`. One limit's break ends them all.

    `watch` and `errors_to_break` are those of the limit that is nearest to breaking. `pending` audits have no label
    yet, or have not settled. It `applies` unless the policy has been edited or it was replaced, at `ended_at`.
    """

    certificate: Certificate
    watch: Watch
    applies: bool
    pending: int
    errors_to_break: int
    summary: str
    source: str | None = None
    standing: str = "stands"
    limits: tuple[WatchedLimit, ...] = ()
    unwatched: bool = False
    waiting_since: datetime | None = None
    in_doubt: bool = False
    audit_rate: float = 1.0
    act_rate: ActRate | None = None
    ended_at: datetime | None = None
    warnings: tuple[Caveat, ...] = ()

    def describe(self) -> str:
        state = "stands" if self.standing == "stands" else f"is {self.standing}"
        return f"The certificate{_whose(source_of(self.certificate))} {state}. {self.summary}"


def watch_limit(
    limit: Limit, bets: Bets, breaks_at: float, history: Sequence[tuple[datetime, Bets]]
) -> WatchedLimit:
    watch = bets.to_watch(limit.share, breaks_at)
    return WatchedLimit(
        limit=limit,
        watch=watch,
        errors_to_break=0 if watch.broken else bets.errors_to_break(limit.share, breaks_at),
        nearness=1.0 if watch.broken else max(0.0, math.log(watch.level) / math.log(breaks_at)),
        history=tuple(WatchPoint(at=at, audits=each.audits, level=each.level) for at, each in history),
    )


def summarise(
    certificate: Certificate, limits: Sequence[WatchedLimit], pending: int, *, broken: bool, ended: bool
) -> str:
    risks = [each.watch for each in limits if each.limit.kind == "risk"]
    right, wrong = sum(each.right for each in risks), sum(each.wrong for each in risks)
    summary = f"Of its audited acts, {right:,} proved right and {wrong:,} wrong"
    summary += f", with {pending:,} pending." if pending else "."
    if broken:
        summary += " Its audits broke it." if limits[1:] else " That broke it."
        hopeful = any(
            each.broken and each.wrong <= each.max_risk * (each.right + each.wrong + pending)
            for each in risks
        )
        if pending and hopeful and certificate.terms.settle_days is None:
            summary += (
                " The break depends on the pending audits: if errors come to light sooner than right acts do, "
                "give the policy settle_days."
            )
    if broken or ended:
        return summary
    margin = min(each.errors_to_break for each in limits)
    summary += f" It would break after {plural(margin, 'more wrong audit')} in a row."
    return summary + " So whether it stands depends on the pending audits." * (pending >= margin)


def describe_blind_spots(certificate: Certificate, *, closed: int, changed: int, decisive: bool) -> str:
    """Say what the watch cannot see. The closed audits are `decisive` if they could break the certificate."""
    text = ""
    if closed:
        text += f" It does not count {plural(closed, 'audited act')} retracted or closed with no label"
        text += ", and whether it stands depends on those." if decisive else "."
    if changed:
        text += (
            f" Since it was earned, {plural(changed, 'earlier label was', 'earlier labels were')} corrected or "
            f"retracted; {earn_again(certificate)} to see if it still holds."
        )
    return text


def tell_of_break(name: str, certificate: Certificate, limits: Sequence[Limit]) -> Caveat:
    disproved = f" Audits disproved this: {limits[0].summary}" if limits else ""
    return Caveat(
        code="certificate_broken",
        message=f"{name_certificate(name, source_of(certificate))} is broken, so its calls are all held."
        f"{disproved} Label the held calls, and {earn_again(certificate)}.",
    )


def tell_of_unwatched(
    name: str, certificate: Certificate, settings: GateSettings, reading: Reading
) -> Caveat:
    effect = (
        "its calls are held until then" if settings.hold_unwatched else "until then, drift would go unseen"
    )
    step = "Review them" if certificate.terms.truth is Truth.HUMAN else "Report their outcomes"
    slow = certificate.terms.truth is Truth.OUTCOME and certificate.terms.settle_days is None
    return Caveat(
        code="certificate_unwatched",
        message=f"{name_certificate(name, source_of(certificate))} is unwatched: audits have waited since "
        f"{reading.waiting_since:%Y-%m-%d}. {step}; {effect}."
        + " If outcomes take longer, give the policy settle_days."
        * slow,
    )


def tell_of_no_audits(name: str, certificate: Certificate) -> Caveat:
    return Caveat(
        code="certificate_unwatched",
        message=f"{name_certificate(name, source_of(certificate))} is unwatched: no act is audited, so "
        "drift would go unseen. Set the policy's audit_rate above 0.",
    )


def tell_of_closed(name: str, certificate: Certificate, acts: Sequence[AuditedAct]) -> Caveat:
    return Caveat(
        code="certificate_unwatched",
        message=f"{name_certificate(name, source_of(certificate))} is unwatched: "
        f"{sum(each.closed for each in acts):,} of its last {plural(len(acts), 'audited act')} were retracted or "
        "closed with no label, and it would break if those were wrong. Label them, or hold the policy.",
    )


def tell_of_fresh_watch(certificate: Certificate, replaced: Reading) -> Iterator[Caveat]:
    """Learning again ends the old certificate's troubles, but not what caused them."""
    troubles = ["its audits had waited too long"] * replaced.unwatched
    troubles += ["its recent audits looked bad"] * bool(replaced.doubted)
    if troubles:
        yield Caveat(
            code="watch_restarted",
            message=f"This replaces a certificate while {' and '.join(troubles)}. The new one's watch starts "
            f"afresh, and older labels may hide a change. Label the audits that wait, and {earn_again(certificate)}.",
        )


def tell_of_move(name: str, certificate: Certificate, rate: ActRate) -> Caveat:
    message = f"The act rate{_whose(source_of(certificate))} under {show(name)} has moved. {rate.summary}"
    return Caveat(code="act_rate_moved", message=message)


def name_certificate(policy: str, source: str | None) -> str:
    return f"The certificate{_whose(source)} under {show(policy)}"


def _whose(source: str | None) -> str:
    return "" if source is None else f" of {show(source)}"
