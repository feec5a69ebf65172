"""The demo's trial: a new kind of advice is withheld from some gearboxes at random."""

import random
from dataclasses import replace
from datetime import timedelta

from advice_ledger.ledger.ledger import Ledger
from advice_ledger.records import Decision, Observation, Recommendation, Record, StatusLike

TRIAL = "oil-change"

_CHECK = "oil-quality"
_SEED = 11
_GEARBOXES = 60
_WEEKS = 8
_WEEK = timedelta(weeks=1)
_USUAL_BAD_RATE = 0.35
_BAD_RATE_ONCE_ADOPTED = 0.05


def fill_trial(ledger: Ledger) -> None:
    draw, context = random.Random(_SEED), ledger._context
    started_at = context.now().replace(hour=9, minute=0, second=0, microsecond=0) - 2 * _WEEKS * _WEEK
    then = Ledger(replace(context, now=lambda: started_at))
    then.trials.start(TRIAL, check_key=_CHECK, withhold=0.3, follow_up_days=7 * _WEEKS)
    # Drawn here, not by the trial's own salt, so that the story is the same each time.
    withheld = set(draw.sample(range(_GEARBOXES), round(0.3 * _GEARBOXES)))
    records: list[Record] = []
    for number in range(_GEARBOXES):
        subject_id, at = f"gearbox-{number + 1:02}", started_at + timedelta(days=draw.randrange(40))
        ledger.trials.assign(TRIAL, subject_id, at=at, withheld=number in withheld)
        adopted = number not in withheld and draw.random() < 0.9
        text = f"Change the oil of {subject_id}."
        records.append(
            Recommendation(
                id=f"rec-{subject_id}",
                subject_id=subject_id,
                check_key=_CHECK,
                proposed_at=at,
                source="vibration-model",
                text=text,
            )
        )
        if number not in withheld:
            status: StatusLike = "adopted" if adopted else "dismissed"
            records.append(
                Decision(
                    id=f"dec-{subject_id}",
                    recommendation_id=f"rec-{subject_id}",
                    status=status,
                    decided_at=at,
                )
            )
        for week in range(1 - _WEEKS, _WEEKS + 1):
            # The advice follows a bad streak, which then ends in both arms.
            usual = 0.8 if week in (-1, 0) else _USUAL_BAD_RATE
            bad = draw.random() < (_BAD_RATE_ONCE_ADOPTED if adopted and week > 0 else usual)
            records.append(
                Observation(
                    id=f"{subject_id}-week-{week + _WEEKS}",
                    subject_id=subject_id,
                    check_key=_CHECK,
                    observed_at=at + week * _WEEK - timedelta(days=2),
                    state="bad" if bad else "good",
                    exposed=week > 0,
                )
            )
    ledger.add(*records)
