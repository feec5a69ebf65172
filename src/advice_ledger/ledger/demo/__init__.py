"""A made-up, seeded story that shows what a ledger can answer."""

from advice_ledger.ledger.demo.failures import fill_failures
from advice_ledger.ledger.demo.gate import fill_gate
from advice_ledger.ledger.demo.grades import fill_grades
from advice_ledger.ledger.demo.pairs import fill_pairs
from advice_ledger.ledger.demo.reviews import fill_reviews
from advice_ledger.ledger.demo.trial import fill_trial
from advice_ledger.ledger.ledger import Ledger


def fill_demo(ledger: Ledger) -> list[str]:
    """Fill an empty ledger, and return the paragraphs that tell the story of the pairs and the gate."""
    fill_grades(ledger)
    fill_trial(ledger)
    fill_failures(ledger)
    # First, since these add pairs that the figures must count.
    about_the_gate, about_the_team = fill_gate(ledger), fill_reviews(ledger)
    return [*fill_pairs(ledger), *about_the_team, *about_the_gate]
