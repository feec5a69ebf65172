"""Fitting a table to the terminal without breaking a word, so that ids can be read and copied."""

import sys
from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

_Row = Sequence[tuple[str, str]]  # each cell's text and style

_GAP = 2


def print_fitted(headers: Sequence[str], rows: Sequence[_Row], *, right: Sequence[str]) -> None:
    """Wrap the cells that have room to give. If the table still cannot fit, print a block for each row."""
    console = Console(width=None if sys.stdout.isatty() else 100_000)  # in a pipe, a row stays on one line
    widths = _widths(headers, rows, right, room=console.width - _GAP * (len(headers) - 1))
    if widths is None:
        for row in rows:
            _print_block(console, headers, row)
        return
    table = Table(
        box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False, header_style="bold"
    )
    for header, width in zip(headers, widths, strict=True):
        table.add_column(
            Text(header), justify="right" if header in right else "left", width=width, overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(text, style=style) for text, style in row))
    console.print(table)


def _widths(
    headers: Sequence[str], rows: Sequence[_Row], right: Sequence[str], *, room: int
) -> list[int] | None:
    widths, narrowest = [], []
    for index, header in enumerate(headers):
        texts = [row[index][0] for row in rows if index < len(row)]
        # A figure such as "3 of 12" stays whole.
        words = texts if header in right else [word for text in texts for word in text.split()]
        widths.append(max(map(cell_len, [header, *texts])))
        narrowest.append(max(map(cell_len, ["", *header.split(), *words])))
    if sum(narrowest) > room:
        return None
    for _ in range(sum(widths) - room):
        roomiest = max(range(len(widths)), key=lambda index: widths[index] - narrowest[index])
        widths[roomiest] -= 1
    return widths


def _print_block(console: Console, headers: Sequence[str], row: _Row) -> None:
    first, *others = (
        Text.assemble((f"{header} " if header else "", "dim"), cell)
        for header, cell in zip(headers, row, strict=False)
        if cell[0]
    )
    first.stylize("bold")
    lines = [first]
    for field in others:
        if len(lines) > 1 and lines[-1].cell_len + field.cell_len + 3 <= console.width:
            lines[-1].append(" | ", "dim").append(field)
        else:
            lines.append(Text("  ").append(field))
    console.print(*lines, sep="\n")
