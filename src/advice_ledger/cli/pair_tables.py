"""The parts that reports about judgment pairs share."""

from collections.abc import Sequence

from advice_ledger.analysis.caveats import Caveat
from advice_ledger.cli.output import print_table, say

_ROWS_SHOWN = 20


def show_summary(paragraph: str, warnings: Sequence[Caveat]) -> None:
    """Warnings are part of the result: they come before its tables, and go wherever it is sent."""
    say(paragraph)
    for warning in warnings:
        say()
        say(f"Warning: {warning.message}", bold=True)


def show_section(
    title: str, headers: Sequence[str], rows: Sequence[Sequence[object]], *, names: int, full: bool
) -> None:
    """Print a table whose first `names` columns are text, and whose others are figures."""
    shown = rows if full else rows[:_ROWS_SHOWN]
    say()
    say(title, bold=True)
    cells = ([f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in shown)
    print_table(headers, cells, right=headers[names:])
    if len(shown) < len(rows):
        say(f"These are {len(shown)} of {len(rows):,} rows. See them all with --full or --json.")


def figure(number: float | None, spec: str) -> str:
    return "-" if number is None else format(number, spec)
