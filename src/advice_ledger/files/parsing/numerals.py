"""Numbers as people write them, with either decimal mark."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain

from advice_ledger.errors import InvalidValueError
from advice_ledger.files.parsing.cells import is_missing, is_nan, plain
from advice_ledger.text import show
from advice_ledger.values import check_number

_GRAMMARS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?P<gap>[{other} '\u2019])\d{{3}}(?:(?P=gap)\d{{3}})*)"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_THOUSANDS = re.compile(r"\s*[+-]?[1-9]\d{0,2}\.\d{3}\s*")
_MAPPABLE = ("value", "confidence")
_PLAIN_CHARACTERS = re.compile(r"[0-9.eE+-]*")


def possible_thousands(cells: Sequence[str]) -> str | None:
    """Return a cell such as 1.234, unless another shows what the decimal mark is."""
    marked = (cell for cell in cells if "." in cell or "," in cell)
    first = next(marked, "")
    return first if all(map(_THOUSANDS.fullmatch, chain([first], marked))) else None


def is_percent(cell: object) -> bool:
    return isinstance(cell, str) and cell.rstrip().endswith("%")


def divided(number: float, divisor: float) -> float:
    """Divide the numbers as they are written, so that 57 / 100 equals a typed 0.57."""
    return float(Decimal(repr(number)) / Decimal(repr(divisor)))


class NumberReader:
    """Reads one column. Unless the mark is given, the first number that shows it settles it for the rest.

    `has_flag` says whether the user could give the mark with `--decimal`.
    """

    def __init__(self, field: str, mark: str | None = None, *, has_flag: bool = True) -> None:
        self._has_flag = has_flag
        self._field = field
        self._given = mark is not None
        self._mark = mark

    def __call__(self, cell: object) -> float | None:
        if is_nan(cell) or (isinstance(cell, str) and plain(cell) == "nan"):
            hint = f"; if it marks a gap, use --map {self._field}:nan=" if self._field in _MAPPABLE else ""
            raise self._error(f"must be a finite number, not {show(cell)}{hint}")
        if is_missing(cell):
            return None
        if isinstance(cell, str):
            cell = self._from_text(cell)
        return check_number(cell, self._field)

    def read_percent(self, cell: object) -> float | None:
        """Also read `95%`, as 0.95, which is what a spreadsheet holds for it."""
        if not is_percent(cell):
            return self(cell)
        number = self(str(cell).rstrip()[:-1])
        return None if number is None else divided(number, 100)

    def read_plain(self, cells: Sequence[str]) -> list[float] | None:
        """Read many numbers at once if all are as a program writes them."""
        joined = "".join(cells)
        if self._mark == "," or not _PLAIN_CHARACTERS.fullmatch(joined):
            self._settle_mark(cells)
            return None
        try:
            numbers = [float(cell) + 0.0 for cell in cells]
        except ValueError:
            return None
        if "." in joined:
            self._mark = "."
        return numbers if math.isfinite(sum(numbers)) else None

    def _settle_mark(self, cells: Sequence[str]) -> None:
        for cell in cells:
            if self._mark is not None:
                return
            with suppress(InvalidValueError):
                self._from_text(cell)

    def _from_text(self, cell: str) -> float:
        text = plain(cell).replace("\u2212", "-")
        readings = {
            mark: float(re.sub(rf"[^\de+\-{mark}]", "", text).replace(",", "."))
            for mark, grammar in _GRAMMARS.items()
            if grammar.fullmatch(text)
        }
        if not readings:
            raise self._error(f"must be a finite number, not {show(cell)}")
        if "," not in text and "." not in text:
            return readings["."]
        if len(readings) == 2 and not self._given and (self._mark or ".") not in text:
            # Only a stated mark can turn 1,234 or 1.234 into a thousand and more.
            unclear = f"{show(cell)} may have decimals or thousands"
            if self._has_flag:
                raise self._error(f"{unclear}; name the decimal mark with --decimal")
            raise self._error(f"{unclear}; write the column with decimal points and no thousands marks")
        self._mark = self._mark or next(iter(readings))
        if self._mark not in readings:
            origin = "given with --decimal" if self._given else "of the column's other numbers"
            raise self._error(f"{show(cell)} does not have the decimal mark {show(self._mark)} {origin}")
        return readings[self._mark]

    def _error(self, message: str) -> InvalidValueError:
        return InvalidValueError(f"{self._field} {message}", field=self._field)
