"""Demo."""

from advice_ledger.ledger.ledger import Ledger


def fill_gate(ledger: Ledger) -> list[str]:
    """Add this part of the story, and return a few short paragraphs that tell it."""
    return []
