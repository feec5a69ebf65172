"""What every figure shares. Importing this needs matplotlib."""

import io
import textwrap
import warnings
from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from advice_ledger.text import printable

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, GREEN, RED = "#0072B2", "#009E73", "#D55E00"
OTHER_COLOURS = ("#E69F00", "#CC79A7", "#56B4E9", RED, "#000000")
_NAME_CHARACTERS = 40
_CAPTION_CHARACTERS = 105
_INCHES_A_LINE = 0.14


class Picture(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def as_bytes(self, format: str, dpi: int) -> bytes:
        picture = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # in someone's name, which is no fault
            self.savefig(picture, format=format, dpi=dpi)
        return picture.getvalue()

    def _repr_png_(self) -> bytes:
        return self.as_bytes("png", 100)


def new_figure(height: float, notes: Iterable[str], doubts: Iterable[str] = ()) -> Picture:
    """Return a figure with room for its caption."""
    warned = [f"Warning: {each}" for each in dict.fromkeys(doubts)]
    lines = [
        line for note in (*notes, *warned) for line in textwrap.wrap(printable(note), _CAPTION_CHARACTERS)
    ]
    figure = Picture(figsize=(7, height + _INCHES_A_LINE * len(lines)), layout="constrained")
    figure.supxlabel("\n".join(lines), x=0.02, ha="left", fontsize="small", color=RED if warned else "0.3")
    return figure


def short(name: object) -> str:
    return printable(str(name)[:_NAME_CHARACTERS])


def show_dates(axes: Axes) -> None:
    locator = AutoDateLocator(tz="UTC")  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, tz="UTC"))  # type: ignore[no-untyped-call]
