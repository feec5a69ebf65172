import pytest

from advice_ledger.gate import Gate

FRAUD = "test(suspicious) ; act(block) | test(clean) ; act(approve)"

# For a rule whose queries other tests already try on each database.
on_sqlite = pytest.mark.parametrize("url", ["sqlite"], indirect=True)


def evidence(**changes):
    """Evidence that passes every check with room to spare."""
    return {"n": 40, "density": 0.6, "density_cutoff": 0.08, "degree": 23.4, "agreement": 0.8} | changes


def rule(settings=None, **changes):
    gate = Gate.from_policy(FRAUD, settings)
    return gate.decide(gate.start, "suspicious", evidence(**changes))


def check(ruling, name):
    return next(each for each in ruling.checks if each.name == name)


def flawless(count):
    return [{"evidence": evidence(), "action": "block", "correct": True}] * count
