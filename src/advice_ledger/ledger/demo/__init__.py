"""A made-up, seeded story that shows what a ledger can answer."""

from collections.abc import Sequence

from advice_ledger.analysis.effect.answers import Answer
from advice_ledger.ledger.demo.failures import fill_failures
from advice_ledger.ledger.demo.gate import fill_gate
from advice_ledger.ledger.demo.grades import fill_grades
from advice_ledger.ledger.demo.pairs import fill_pairs
from advice_ledger.ledger.demo.reviews import fill_reviews
from advice_ledger.ledger.demo.trial import fill_trial
from advice_ledger.ledger.ledger import Ledger
from advice_ledger.ledger.saved_answers import read_answers


def fill_demo(ledger: Ledger) -> tuple[str, Sequence[Answer]]:
    """Fill an empty ledger, and return the story of its gate and the answers that were saved."""
    fill_grades(ledger)
    fill_trial(ledger)
    fill_failures(ledger)
    story = fill_gate(ledger)
    fill_reviews(ledger)
    fill_pairs(ledger)
    ledger.refresh()
    return story, read_answers(ledger._context).answers
