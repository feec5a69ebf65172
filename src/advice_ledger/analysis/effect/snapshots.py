"""An answer as it stood at one time, and when it has changed enough to be saved again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.answers import Answer, AnswerAction
from advice_ledger.analysis.effect.conclusion import KnownFrom
from advice_ledger.analysis.effect.plain import EffectFinding
from advice_ledger.analysis.effect.settings import Measure
from advice_ledger.analysis.effect.trials import TrialResult
from advice_ledger.results import Result
from advice_ledger.text import show

SNAPSHOT_EVERY = timedelta(days=1)


@dataclass(frozen=True, kw_only=True, slots=True)
class AnswerSnapshot(Result):
    """A check's answer at `counted_at`. Its `finding`, `in_doubt` and `action` have stood since `changed_at`.

    It outlives an erasure, so it holds nothing that could name a subject: no warning, and not the advice's text.
    """

    check_key: str | None
    number: int
    counted_at: datetime
    changed_at: datetime
    finding: EffectFinding
    previous_finding: EffectFinding | None
    action: AnswerAction
    known_from: KnownFrom
    measure: Measure
    unit: str | None
    effect: float | None
    interval: tuple[float, float] | None
    effect_in_words: str
    net: float | None
    net_interval: tuple[float, float] | None
    currency: str | None
    net_in_words: str
    summary: str
    in_doubt: bool = False

    def describe(self) -> str:
        """Say what to do and why, with the effect and what it was worth."""
        return f"{prose.ACTIONS[self.action]}. {self.summary}"


def take_snapshot(answer: Answer, last: AnswerSnapshot | None, now: datetime) -> AnswerSnapshot:
    """Return what would follow the `last` one."""
    result = answer.result
    new = AnswerSnapshot(
        check_key=answer.check_key or None,
        number=last.number + 1 if last else 1,
        counted_at=now,
        changed_at=now,
        finding=answer.finding,
        previous_finding=last.finding if last else None,
        action=answer.action,
        known_from=answer.known_from,
        measure=result.measure,
        unit=result.unit,
        effect=result.effect,
        interval=result.interval,
        effect_in_words=prose.in_brief(result),
        net=answer.net,
        net_interval=answer.net_interval,
        currency=answer.currency,
        net_in_words=prose.net_in_brief(result),
        summary=prose.paragraph(answer.why, answer.how_much, answer.how_we_know, answer.worth),
        in_doubt=result.in_doubt,
    )
    return new if last is None or _has_changed(last, new) else replace(new, changed_at=last.changed_at)


def due_at(last: AnswerSnapshot | None, new: AnswerSnapshot) -> datetime | None:
    """Return when the new one belongs in the history, or `None` if it says nothing new."""
    if last is None or _has_changed(last, new):
        return new.counted_at
    return last.counted_at + SNAPSHOT_EVERY if _figures_differ(last, new) else None


def say_news(last: AnswerSnapshot | None, new: AnswerSnapshot) -> str | None:
    """Return what people should be told. As with a grade, a first answer is no change, unless it is to stop."""
    advice = name_advice(new.check_key)
    if last is None:
        return (
            f"There is a first answer for {advice}. {new.describe()}"
            if new.action is AnswerAction.STOP
            else None
        )
    if not _has_changed(last, new):
        return None
    was, now = (prose.label(each.finding, each.in_doubt).lower() for each in (last, new))
    change = "has changed" if was == now else f"went from '{was}' to '{now}'"
    return f"The answer for {advice} {change}. {new.describe()}"


def name_advice(check_key: str | None) -> str:
    return f"the advice on {show(check_key)}" if check_key else "the advice with no check"


def ripens_at(answer: Answer, now: datetime) -> datetime | None:
    """Return when the answer may change with no new record, because a follow-up ends."""
    times = [each.next_follow_up_ends_at for each in (answer.result, *answer.other_trials)]
    if isinstance(answer.result, TrialResult) and answer.result.effect is None:
        times.append(now + SNAPSHOT_EVERY)  # a comparison, which the answer does not show, may get one first
    return min(filter(None, times), default=None)


class Point(NamedTuple):
    snapshot: AnswerSnapshot
    low: float
    effect: float
    high: float


def to_chart(history: Sequence[AnswerSnapshot]) -> tuple[str, list[Point]]:
    """Return the axis's title and the estimates of one check. Those of another measure do not share its scale."""
    last = history[-1]
    scale, unit = (100, "points") if last.measure is Measure.BAD_RATE else (1, last.unit)
    points = [
        Point(each, scale * each.interval[0], scale * each.effect, scale * each.interval[1])
        for each in history
        if each.measure is last.measure and each.effect is not None and each.interval
    ]
    return f"Effect, in {unit}" if unit else "Effect", points


def _has_changed(last: AnswerSnapshot, new: AnswerSnapshot) -> bool:
    """Advice can go on helping, and start to cost more than it is worth."""
    return (last.finding, last.action, last.in_doubt) != (new.finding, new.action, new.in_doubt)


def _figures_differ(last: AnswerSnapshot, new: AnswerSnapshot) -> bool:
    old, now = ([each.effect, each.net, *(each.interval or (None, None))] for each in (last, new))
    # A database may add the same numbers in another order.
    close = (a == b or (a and b and math.isclose(a, b)) for a, b in zip(old, now, strict=True))
    return last.summary != new.summary or not all(close)
