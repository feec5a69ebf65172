import itertools

import pytest

from tests.gate.support import FRAUD, evidence, flawless


@pytest.fixture
def gate(ledger):
    ledger.gate.save_policy("fraud", FRAUD)
    return ledger.gate


@pytest.fixture
def propose(gate):
    """Proposes to block an account that the gate has not seen."""
    numbers = itertools.count()
    return lambda **changes: gate.decide(
        "fraud", f"account-{next(numbers)}", "suspicious", evidence(**changes)
    )


@pytest.fixture
def certify(gate):
    def learn(*, audit_rate):
        gate.set_settings("fraud", {"audit_rate": audit_rate})
        assert gate.learn("fraud", 0.05, history=flawless(120)).certified

    return learn
