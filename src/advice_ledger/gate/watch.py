"""The watch that withdraws a certificate, and the notice of drift that needs no labels.

The watch bets that the true risk is above the certified one. A new bet starts at every audit, with a small share
of the stake, so a long healthy past banks no credit.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from advice_ledger.gate.certificate import check_max_risk, percent
from advice_ledger.results import Result
from advice_ledger.text import plural
from advice_ledger.values import check_boolean, check_items

ALARM_LEVEL = 20.0  # by Ville's inequality, a fair bet ever reaches it with a chance of at most 1 in 20
AUDIT_RATE_IN_DOUBT = 0.5
# The short window notices a sudden move, and the long one a small move.
RECENT_CALLS = (100, 300, 1000)

# It bets on four true risks at once: these shares of the way from the certified one to 1.
_EXCESSES = (0.02, 0.05, 0.15, 0.4)
_DOUBTING_BET = _EXCESSES.index(0.15)
_IN_DOUBT, _MOST_DOUBT = 5.0, 100.0
_LARGEST_STAKE = 1e290
_LONGEST_RUN = 10_000
# The act rate is read again and again, so only a move that is both sure and sizeable is news.
_SURE_Z, _SIZEABLE_MOVE = 3.5, 0.05
_FEWEST_CALLS = 30


@dataclass(frozen=True, kw_only=True, slots=True)
class Watch(Result):
    """How a limit has fared. It is `broken` once `level` has reached `breaks_at`, even if it fell again.

    It is `in_doubt` while recent audits look bad, which calls for more of them.
    """

    max_risk: float
    right: int
    wrong: int
    level: float
    broken: bool
    breaks_at: float = ALARM_LEVEL
    in_doubt: bool = False

    def describe(self) -> str:
        state = "It is broken" if self.broken else f"It breaks at a level of {self.breaks_at:g}"
        return (
            f"{self.right:,} audits were right and {self.wrong:,} wrong. {state}, and is at {self.level:.3g}."
        )


class Bets(NamedTuple):
    """All that the watch remembers of the audits so far."""

    right: int = 0
    wrong: int = 0
    doubt: float = 1.0
    stakes: tuple[float, ...] = (0.0,) * len(_EXCESSES)
    peak: float = 1.0  # the highest level so far

    @property
    def audits(self) -> int:
        return self.right + self.wrong

    @property
    def level(self) -> float:
        return sum(self.stakes) / len(self.stakes) + _unstaked(self.audits)

    @property
    def in_doubt(self) -> bool:
        return self.doubt >= _IN_DOUBT

    def after(self, max_risk: float, *, correct: bool) -> "Bets":
        fresh = _unstaked(self.audits) - _unstaked(self.audits + 1)
        factors = _factors(max_risk, correct=correct)
        stakes = [
            min((stake + fresh) * by, _LARGEST_STAKE) for stake, by in zip(self.stakes, factors, strict=True)
        ]
        doubt = min(max(self.doubt * factors[_DOUBTING_BET], 1.0), _MOST_DOUBT)
        bets = Bets(self.right + correct, self.wrong + (not correct), doubt, tuple(stakes), self.peak)
        return bets if correct else bets._replace(peak=max(self.peak, bets.level))

    def to_watch(self, max_risk: float, breaks_at: float = ALARM_LEVEL) -> Watch:
        return Watch(
            max_risk=max_risk,
            right=self.right,
            wrong=self.wrong,
            level=self.level,
            broken=self.peak >= breaks_at,
            breaks_at=breaks_at,
            in_doubt=self.in_doubt,
        )

    def errors_to_break(self, max_risk: float, breaks_at: float = ALARM_LEVEL) -> int:
        """Return how many wrong audits in a row would take the level that high."""
        bets = self
        while bets.level < breaks_at and bets.wrong - self.wrong < _LONGEST_RUN:
            bets = bets.after(max_risk, correct=False)
        return bets.wrong - self.wrong


def watch_certificate(outcomes: Iterable[bool], max_risk: float) -> Watch:
    """Watch audited acts, each true if it was correct, in the order in which their outcomes became known."""
    max_risk, bets = check_max_risk(max_risk), Bets()
    for each in check_items(outcomes, "outcomes"):
        bets = bets.after(max_risk, correct=check_boolean(each, "an outcome"))
    return bets.to_watch(max_risk)


def broke_in_an_earlier_release(bets: Bets, max_risk: float) -> bool:
    """Earlier releases staked everything at the first audit. What broke under that rule stays broken."""
    factors = zip(_factors(max_risk, correct=True), _factors(max_risk, correct=False), strict=True)
    exponents = (bets.right * math.log(right) + bets.wrong * math.log(wrong) for right, wrong in factors)
    return sum(math.exp(min(each, ALARM_LEVEL)) for each in exponents) / len(_EXCESSES) >= ALARM_LEVEL


def _factors(max_risk: float, *, correct: bool) -> list[float]:
    return [1 - excess if correct else 1 + (1 - max_risk) * excess / max_risk for excess in _EXCESSES]


def _unstaked(audits: int) -> float:
    return 1 / math.log2(audits + 4) if audits else 1.0


@dataclass(frozen=True, kw_only=True, slots=True)
class ActRate(Result):
    """The share of the last `calls` on which the gate acted, against the share when it was certified."""

    certified: float
    recent: float
    calls: int
    moved: bool
    summary: str

    @property
    def is_back(self) -> bool:
        """Well within the bounds, so that a rate on their edge is not news again and again."""
        return not self.moved and abs(self.recent - self.certified) < _SIZEABLE_MOVE / 2

    def describe(self) -> str:
        return self.summary


def compare_act_rate(acted: Sequence[bool], certified: float, cases: int) -> ActRate | None:
    """`acted` has the newest call first, and `certified` was measured on `cases`. Too few calls give `None`."""
    if len(acted) < _FEWEST_CALLS or not cases:
        return None

    def surprise(calls: int) -> float:
        recent = sum(acted[:calls]) / calls
        if recent == certified or abs(recent - certified) < min(_SIZEABLE_MOVE, certified / 2):
            return 0.0
        pooled = (recent * calls + certified * cases) / (calls + cases)
        weight = 1 / calls + 1 / cases
        # With Yates's correction, since an act rate is often near 1.
        return (abs(recent - certified) - weight / 2) / math.sqrt(pooled * (1 - pooled) * weight)

    windows = [min(size, len(acted)) for size in RECENT_CALLS]
    moved = max(map(surprise, windows)) >= _SURE_Z
    calls = max(windows, key=surprise) if moved else windows[-1]
    recent = sum(acted[:calls]) / calls
    summary = (
        f"It acted on {percent(recent)} of the last {plural(calls, 'call')}, against {percent(certified)} when "
        "it was certified."
    )
    summary += " The calls have changed, so the certificate may not hold: review its audits soon." * moved
    return ActRate(certified=certified, recent=recent, calls=calls, moved=moved, summary=summary)
