"""The demo's gate: may the plant order a spare part without asking anyone?"""

import random
from collections.abc import Iterator

from advice_ledger.gate import Evidence
from advice_ledger.ledger.demo.threshold import tell_threshold
from advice_ledger.ledger.gate import LedgerGate, StoredRuling
from advice_ledger.ledger.ledger import Ledger

_SEED = 3
_NAME = "spare-parts"
_POLICY = "test(bearing_wear) ; act(order_bearing) | test(seal_leak) ; act(order_seal)"
_REVIEWED, _LATER = 140, 20
_MAX_RISK = 0.10


def fill_gate(ledger: Ledger) -> str:
    """Add a threshold and a policy with six checks, and return the story of the first."""
    # One transaction, since waiting for the disk 500 times would be most of the demo.
    return ledger._context.database.write(lambda each: _tell(ledger.within(each).gate), create=True)


def _tell(gate: LedgerGate) -> str:
    draw = random.Random(_SEED)
    story = tell_threshold(gate)
    gate.save_policy(_NAME, _POLICY)
    for ruling, needed in _work_orders(gate, draw, range(_REVIEWED)):
        gate.review(
            ruling.id, human_judgment=needed if draw.random() < 0.95 else "wait", later_outcome=needed
        )
    gate.learn(_NAME, _MAX_RISK)
    list(_work_orders(gate, draw, range(_REVIEWED, _REVIEWED + _LATER)))
    return story


def _work_orders(gate: LedgerGate, draw: random.Random, numbers: range) -> Iterator[tuple[StoredRuling, str]]:
    """Yield each ruling with the action that will prove right. The model errs where similar faults disagree."""
    for number in numbers:
        clear_cut = draw.random() < 0.8
        n, density = draw.randint(8, 60), round(draw.uniform(0.3, 0.8), 2)
        support = round(draw.uniform(0.75, 1) if clear_cut else draw.uniform(0.1, 0.6), 2)
        confidence = round(draw.uniform(0.8, 0.99) if clear_cut else draw.uniform(0.55, 0.9), 2)
        evidence = Evidence(
            n=n,
            density=density,
            density_cutoff=0.08,
            degree=round(density * (n - 1), 2),
            agreement=round(draw.uniform(0.3, 0.9), 2),
            support=support,
            score=round(1 - confidence, 2),
        )
        entity_id, event = f"work-order-{number + 1:03}", draw.choice(("bearing_wear", "seal_leak"))
        ruling = gate.decide(
            _NAME, entity_id, event, evidence, source="vibration-model", confidence=confidence
        )
        right = draw.random() < (0.99 if clear_cut else 0.45)
        yield ruling, str(ruling.proposed_action) if right else "wait"
