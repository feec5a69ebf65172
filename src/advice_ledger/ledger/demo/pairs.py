"""The demo's triage: the plant's recommenders call each alarm, and so does a technician."""

import random
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from advice_ledger.ledger.ledger import Ledger
from advice_ledger.records import JudgmentPair

_SEED = 11
_CALLS = ("run", "inspect", "stop")
_DAYS = 120
_HUMAN_ACCURACY = 0.99
_OUTCOME_COVERAGE = 0.6
_OLD, _NEW = "service-agent", "service-agent-v2"
_TRIED, _SAMPLE = 100, 60


class _Triager(NamedTuple):
    name: str
    alarms: int
    errors_per_stated_error: float


_SOURCES = (
    _Triager("vibration-model", 700, 0.5),
    _Triager("thermal-rules", 400, 1),
    _Triager("service-agent", 300, 3),
)


def fill_pairs(ledger: Ledger) -> None:
    draw = random.Random(_SEED)
    today = ledger._context.now().replace(hour=0, minute=0, second=0, microsecond=0)
    alarms = [pair for source in _SOURCES for pair in _alarms(draw, source, today)]
    ledger.add(*alarms)
    _try_the_next_version(ledger, [pair for pair in alarms if pair.source == _OLD and pair.human_judgment])


def _try_the_next_version(ledger: Ledger, judged: list[JudgmentPair]) -> None:
    """It mends most of the old version's errors, and makes a few of its own."""
    draw = random.Random(_SEED)
    calls = {}
    for old in judged[-_TRIED:]:
        right = draw.random() < (0.98 if old.engine_judgment == old.human_judgment else 0.8)
        call = old.human_judgment if right else next(each for each in _CALLS if each != old.human_judgment)
        calls[f"{old.id}-v2"] = replace(
            old, id=f"{old.id}-v2", source=_NEW, engine_judgment=call, later_outcome=None
        )
    ledger.add(*(replace(each, human_judgment=None) for each in calls.values()))
    ledger.add(*(calls[id_] for id_ in ledger.reviews.sample(_SAMPLE, source=_NEW, seed=_SEED)))


def _alarms(draw: random.Random, source: _Triager, today: datetime) -> Iterator[JudgmentPair]:
    def call(truth: str, accuracy: float) -> str:
        return truth if draw.random() < accuracy else draw.choice([each for each in _CALLS if each != truth])

    for number in range(1, source.alarms + 1):
        (truth,) = draw.choices(_CALLS, weights=(6, 3, 1))
        confidence = round(0.995 - 0.5 * draw.random() ** 4, 3)
        # A few were accepted by a rule, could not be confirmed, or still wait for the technician.
        automatic, unconfirmed, waiting = (number % 100 == remainder for remainder in (25, 50, 75))
        yield JudgmentPair(
            id=f"alarm-{source.name}-{number:03}",
            source=source.name,
            group=draw.choice(("day-shift", "night-shift")),
            judged_at=today - timedelta(days=_DAYS) * (1 - (number - 1) / source.alarms),
            engine_judgment=call(truth, 1 - (1 - confidence) * source.errors_per_stated_error),
            confidence=confidence,
            human_judgment=None if automatic or unconfirmed or waiting else call(truth, _HUMAN_ACCURACY),
            later_outcome=truth if draw.random() < _OUTCOME_COVERAGE and not waiting else None,
            auto_accepted=automatic,
            resolution="could_not_confirm" if unconfirmed else None,
            metadata={"case_id": f"{source.name}-{number:03}"},
        )
