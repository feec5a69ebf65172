"""The demo's threshold: may a language model close inspection reports on its own say?"""

import random

from advice_ledger.ledger.gate import LedgerGate, StoredRuling

_SEED = 1
_NAME = "inspection-reports"
_REVIEWED, _LATER, _NEXT_MODEL = 120, 15, 4
_MAX_RISK = 0.10
_REPORTS = {
    "close": ("Guard refitted and tested; no further work.", "Oil topped up. Running quietly again."),
    "follow_up": (
        "Still a faint smell of burning near the motor.",
        "Leak slowed, but the tray is wet again.",
    ),
}


def tell_threshold(gate: LedgerGate) -> str:
    draw = random.Random(_SEED)

    def propose(number: int, source: str) -> tuple[StoredRuling, str]:
        """Return the ruling and a person's call. The model is right more often when it is sure."""
        needed, other = draw.sample(sorted(_REPORTS), 2)
        confidence = round(1 - 0.5 * draw.random() ** 2.5, 2)
        call = needed if draw.random() < min(0.99, 1.1 * confidence - 0.08) else other
        case = {"question": "Can this report be closed?", "report": draw.choice(_REPORTS[needed])}
        ruling = gate.propose(
            _NAME, f"report-{number + 1:03}", call, confidence, source=source, metadata=case
        )
        return ruling, needed

    gate.save_threshold(_NAME)
    for number in range(_REVIEWED):
        ruling, needed = propose(number, "report-reader-v1")
        gate.review(ruling.id, human_judgment=needed)
    learned = gate.learn(_NAME, _MAX_RISK)
    later = [propose(_REVIEWED + number, "report-reader-v1")[0] for number in range(_LATER)]
    for number in range(_NEXT_MODEL):
        propose(_REVIEWED + _LATER + number, "report-reader-v2")
    return (
        "Yes, when it is sure enough. A language model sorts inspection reports, with a confidence for each call. "
        f"People reviewed its first {_REVIEWED}. {learned.summary} Of the next {_LATER} reports it acted on "
        f"{sum(each.outcome == 'act' for each in later)}. Its next version is held until it earns its own threshold."
    )
