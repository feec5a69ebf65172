"""The demo's team: three technicians check a batch of the triage blind, two to each alarm."""

import random

from advice_ledger.ledger.ledger import Ledger
from advice_ledger.records import JudgmentPair

_SEED = 5
_GROUP = "blind-check"
_CALLS = ("run", "inspect", "stop")
_ALARMS = 32


def fill_reviews(ledger: Ledger) -> None:
    # One transaction, since a commit for each review would be most of the time.
    ledger._context.database.write(lambda each: _review(ledger.within(each)), create=True)


def _review(ledger: Ledger) -> None:
    draw = random.Random(_SEED)

    def call(truth: str, care: float) -> str:
        return truth if draw.random() < care else draw.choice(_CALLS)

    truths = {f"check-{number:02}": draw.choice(_CALLS) for number in range(1, _ALARMS + 1)}
    ledger.add(
        *(
            JudgmentPair(
                id=id_,
                source="thermal-rules",
                group=_GROUP,
                engine_judgment=call(truth, 0.75),
                metadata={
                    "alarm": "The drive-end bearing is warmer than it was last shift.",
                    "readings": {"bearing_celsius": 60 + 15 * _CALLS.index(truth) + draw.randint(0, 14)},
                },
            )
            for id_, truth in truths.items()
        )
    )
    ledger.reviews.configure(group=_GROUP, words=_CALLS, blind=True, second_opinions=1)
    for technician in ("day shift", "night shift", "supervisor"):
        reviews = ledger.acting_as(technician).reviews
        # All of them: one left waiting would hide the trust and Gate pages from a visitor who signs in.
        for item in reviews.queue(group=_GROUP).items:
            reviews.submit(
                item.kind, item.id, "judge", revision=item.revision, value=call(truths[item.id], 0.92)
            )
