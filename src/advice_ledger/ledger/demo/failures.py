"""The demo's log of failures: only the failures are logged, and alerts come again and again."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta

from advice_ledger.ledger.ledger import Ledger
from advice_ledger.records import Decision, Observation, Recommendation, Record, StatusLike

CHECK = "breakdown"

_SEED = 3
_CONVEYORS, _DAYS, _FOLLOW_UP_DAYS = 24, 240, 21
_ALERTS_AFTER_A_FAILURE, _ALERTS_OTHERWISE = 0.2, 0.008
_RATE_ONCE_SERVICED = 0.25
_DAY = timedelta(days=1)


def fill_failures(ledger: Ledger) -> None:
    """Also store what the plant's other checks cost, so that the answers can be ranked."""
    draw = random.Random(_SEED)
    start = ledger._context.now().replace(hour=0, minute=0, second=0, microsecond=0) - _DAYS * _DAY
    ledger.add(
        *(each for number in range(_CONVEYORS) for each in _log(f"conveyor-{number + 1:02}", start, draw))
    )
    events = {"measure": "events", "follow_up_days": _FOLLOW_UP_DAYS, "unit": "breakdowns"}
    ledger.settings.set(events, check_key=CHECK)
    for check_key, title, per_unit, per_adoption in (
        (CHECK, "Service the conveyor", 5000, 400),
        ("vibration", "Replace the bearing", 900, 600),
        ("temperature", "Clean the heat exchanger", 100, 1200),
        ("leak-test", "Tighten the gland", 200, 40),
        ("oil-quality", "Change the oil", 700, 150),
    ):
        costs = {"cost_per_unit": per_unit, "cost_per_adoption": per_adoption, "currency": "USD"}
        ledger.settings.set({"title": title, **costs}, check_key=check_key)


def _log(subject_id: str, start: datetime, draw: random.Random) -> Iterator[Record]:
    rate, serviced_until = draw.uniform(0.04, 0.09), -1
    for day in range(_DAYS):
        at, name = start + day * _DAY + timedelta(hours=9), f"{subject_id}-day-{day}"
        if failed := draw.random() < rate * (_RATE_ONCE_SERVICED if day <= serviced_until else 1):
            yield Observation(id=name, subject_id=subject_id, check_key=CHECK, observed_at=at, state="bad")
        if day >= _FOLLOW_UP_DAYS and draw.random() < (
            _ALERTS_AFTER_A_FAILURE if failed else _ALERTS_OTHERWISE
        ):
            at += timedelta(hours=1)
            yield Recommendation(
                id=f"rec-{name}",
                subject_id=subject_id,
                check_key=CHECK,
                proposed_at=at,
                source="wear-alerts",
                text=f"Service {subject_id}.",
            )
            status: StatusLike = "adopted" if draw.random() < 0.5 else "dismissed"
            yield Decision(
                id=f"dec-wear-{name}", recommendation_id=f"rec-{name}", status=status, decided_at=at
            )
            if status == "adopted":
                serviced_until = day + _FOLLOW_UP_DAYS
