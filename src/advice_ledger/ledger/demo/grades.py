"""The demo's plant: three recommenders advise on its machines, and weekly checks follow."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from advice_ledger.instants import EARLIEST
from advice_ledger.ledger.ledger import Ledger
from advice_ledger.records import Decision, Observation, Recommendation, Status, StatusLike

# One decision for each thing worth seeing. The first one's verdict changes as readings arrive.
TURNS = "dec-pump-7"

_Logged = Recommendation | Decision | Observation

_SEED = 7
_WEEK = timedelta(weeks=1)


class _Source(NamedTuple):
    name: str
    machine: str
    check_key: str
    advice: str
    bad_rate_once_adopted: float


_SOURCES = (
    _Source("vibration-model", "motor", "vibration", "Replace the bearing", 0.03),
    _Source("thermal-rules", "dryer", "temperature", "Clean the heat exchanger", 0.15),
    _Source("service-agent", "valve", "leak-test", "Tighten the gland", 0.5),
)


def fill_grades(ledger: Ledger) -> None:
    """Log half a year in three deliveries, each graded at the time that it arrived."""
    context = ledger._context
    today = context.now().replace(hour=0, minute=0, second=0, microsecond=0)
    waiting = [*_featured(today), *_fleet(today), *_open_advice(today)]
    for weeks_ago in (5, 2, 0):
        moment = today - weeks_ago * _WEEK
        then = Ledger(replace(context, now=_stopped_at(moment)))
        then.add(*(record for record in waiting if _dated(record) <= moment))
        waiting = [record for record in waiting if _dated(record) > moment]
        then.regrade()


def _stopped_at(moment: datetime) -> Callable[[], datetime]:
    return lambda: moment


def _dated(record: _Logged) -> datetime:
    if isinstance(record, Recommendation):
        return record.proposed_at or EARLIEST
    return record.decided_at if isinstance(record, Decision) else record.observed_at


def _featured(today: datetime) -> Iterator[_Logged]:
    vibration, thermal, agent = _SOURCES
    # x is a bad reading and . a good one, a week apart; the last is from this week.
    yield from _case(today, "pump-7", vibration, "adopted", before=".x.xxx", after="......xx")
    yield from _case(
        today, "fan-2", vibration, "adopted", before="xx.xxx.xxxx.xxxx", after="......x........."
    )
    yield from _case(today, "press-4", thermal, "adopted", before="x.xx.xxx.xxx", after="...x......x...")
    yield from _case(today, "boiler-1", agent, "dismissed", before="..x..xx", after="x.xxx.xx")
    yield from _case(today, "kiln-3", thermal, "adopted", before=".xx.x", after=".")


def _fleet(today: datetime) -> Iterator[_Logged]:
    draw = random.Random(_SEED)

    def weeks(count: int, bad_rate: float) -> str:
        return "".join("x" if draw.random() < bad_rate else "." for _ in range(count))

    for source in _SOURCES:
        for number in range(1, 25):
            status = Status.ADOPTED if number % 2 else Status.DISMISSED
            bad_rate = source.bad_rate_once_adopted if number % 2 else 0.5
            before, after = weeks(draw.randint(8, 14), 0.5) + "x", weeks(draw.randint(5, 12), bad_rate)
            yield from _case(
                today, f"{source.machine}-{number:02}", source, status, before=before, after=after
            )


def _open_advice(today: datetime) -> Iterator[_Logged]:
    for days_ago, source in enumerate(_SOURCES, start=1):
        yield _advice(f"{source.machine}-25", source, today - timedelta(days=days_ago))


def _case(
    today: datetime, subject_id: str, source: _Source, status: StatusLike, *, before: str, after: str
) -> Iterator[_Logged]:
    decided_at = today - len(after) * _WEEK + timedelta(days=1, hours=9)
    advice = _advice(subject_id, source, decided_at - timedelta(days=1))
    yield advice
    yield Decision(id=f"dec-{subject_id}", recommendation_id=advice.id, status=status, decided_at=decided_at)
    for week, mark in enumerate(before + after, start=1 - len(before)):
        yield Observation(
            id=f"{subject_id}-week-{week + len(before)}",
            subject_id=subject_id,
            check_key=source.check_key,
            observed_at=today + (week - len(after)) * _WEEK - timedelta(hours=10),
            state="bad" if mark == "x" else "good",
            exposed=week > 0,
        )


def _advice(subject_id: str, source: _Source, proposed_at: datetime) -> Recommendation:
    return Recommendation(
        id=f"rec-{subject_id}",
        subject_id=subject_id,
        check_key=source.check_key,
        proposed_at=proposed_at,
        source=source.name,
        text=f"{source.advice} of {subject_id}.",
    )
