"""Writing to the terminal. Everything passes through `printable`, and nothing is read as markup."""

import json
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

import click

from advice_ledger.results import Caveat
from advice_ledger.text import printable

_PROSE_WIDTH = 100


class Styled(NamedTuple):
    """A table cell in one of rich's styles, such as "green" or "bold"."""

    text: str
    style: str


def print_json(value: object) -> None:
    from advice_ledger.results import to_plain

    # In batches: joined whole, a long result takes several times its own size.
    pieces = json.JSONEncoder(indent=2, allow_nan=False).iterencode(to_plain(value))
    while batch := "".join(islice(pieces, 50_000)):
        sys.stdout.write(batch)
    click.echo()


def print_json_list(items: Iterable[object]) -> None:
    """Print a list of any length, one item to a line, without holding it in memory."""
    from advice_ledger.results import to_plain

    separator = "[\n"
    for item in items:
        sys.stdout.write(separator + json.dumps(to_plain(item), allow_nan=False))
        separator = ",\n"
    click.echo("[]" if separator == "[\n" else "\n]")


def say(text: str = "", *, bold: bool = False, err: bool = False) -> None:
    """Print a paragraph: wrapped on a terminal, and on one line for other programs."""
    text = printable(text)
    if (sys.stderr if err else sys.stdout).isatty():
        width = min(shutil.get_terminal_size().columns, _PROSE_WIDTH)
        text = textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)
    click.secho(text, bold=bold or None, err=err)


def reply(as_json: bool, result: object, sentence: str) -> None:
    """Print a result as JSON, or else the sentence that tells of it."""
    if as_json:
        print_json(result)
    else:
        say(sentence)


def warn(text: str) -> None:
    say(f"Warning: {text}", err=True)


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], *, right: Sequence[str] = ()
) -> None:
    """Print a table. `right` names the columns to align that way."""
    from advice_ledger.cli.tables import print_fitted

    cells = [[_printable_cell(cell) for cell in row] for row in rows]
    print_fitted([printable(header) for header in headers], cells, right=right)


def _printable_cell(cell: object) -> Styled:
    text, style = cell if isinstance(cell, Styled) else ("" if cell is None else str(cell), "")
    return Styled(printable(text), style)


@contextmanager
def progress(verb: str, nouns: str) -> Iterator[Callable[[int], None] | None]:
    """On a terminal, yield a function that shows how many are done."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn(f"{verb}: {{task.completed:,}} {nouns}"), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task(verb, total=None)
        yield lambda done: display.update(task, completed=done)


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
