"""A whole column of a table, gathered a chunk at a time, and then read as numbers or as labels."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import compress, count
from typing import Any

import numpy

from advice_ledger.analysis.effect.occasions import Column
from advice_ledger.analysis.study.results import Labels
from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.chunks import Cells
from advice_ledger.files.parsing.cells import cell_text, is_missing, plain
from advice_ledger.files.parsing.numerals import NumberReader
from advice_ledger.text import show

# Besides those of `is_missing`: pandas writes the first for a gap, Excel the next, and Stata and SAS the last.
_OTHER_GAPS = frozenset({"nan", "#n/a", "."})
_USUAL_GAPS = frozenset({"", "NA", "nan", "NaN"})
_TYPED = {float, int, bool, type(None)}
_WHOLE = re.compile(r"(?<=\d)[.,]0$")


def is_gap(cell: object) -> bool:
    return is_missing(cell) or (isinstance(cell, str) and plain(cell) in _OTHER_GAPS)


def label_key(cell: object) -> str:
    """Return what `Control`, `control ` and the like have in common, and so do 1 and 1.0."""
    return _WHOLE.sub("", plain(cell_text(cell)))


class Gathered:
    """Chunks of plain numbers are held as numbers. In all others each distinct cell is held, and read, once."""

    def __init__(self, name: str, decimal: str | None, *, is_label: bool) -> None:
        self.name = name
        self._reader = NumberReader(name, decimal)
        self._is_plain = not is_label
        self._numbers: list[Column] = []
        self._codes: list[Column] = []
        self._places: dict[Any, int] = defaultdict(count().__next__)

    def add(self, cells: Cells) -> None:
        if self._is_plain and (numbers := self._read_plain(cells)) is not None:
            self._numbers.append(numbers)
            return
        self._is_plain = False
        try:
            self._codes.append(numpy.fromiter(map(self._places.__getitem__, cells), numpy.intp, len(cells)))
        except TypeError:  # a list or a mapping, from JSON
            self.add([cell if isinstance(cell, str | int | float) else cell_text(cell) for cell in cells])

    def _read_plain(self, cells: Cells) -> Column | None:
        kinds = set(map(type, cells))
        if kinds <= _TYPED:
            try:
                typed = numpy.array(cells, dtype=float)
            except OverflowError:
                return None
            return None if numpy.isinf(typed).any() else typed
        if kinds != {str}:
            return None
        filled = None if _USUAL_GAPS.isdisjoint(cells) else [cell not in _USUAL_GAPS for cell in cells]
        if (read := self._reader.read_plain(cells if filled is None else [*compress(cells, filled)])) is None:
            return None
        numbers = numpy.full(len(cells), math.nan)
        numbers[slice(None) if filled is None else filled] = read
        return numbers

    def distinct(self) -> tuple[Column, list[Any]]:
        """Return each row's position among the distinct cells, and those."""
        numbers, codes = numpy.unique(numpy.concatenate([[], *self._numbers]), return_inverse=True)
        cells = [None if math.isnan(each) else each for each in numbers.tolist()]
        return numpy.concatenate([codes, *(each + len(cells) for each in self._codes)]), [
            *cells,
            *self._places,
        ]

    def as_numbers(self) -> tuple[Column, list[tuple[int, str]]]:
        """Return the numbers, and the first row and the fault of each distinct cell that is none."""
        values, faults = numpy.full(len(self._places), math.nan), {}
        for place, cell in enumerate(self._places):
            try:
                if not is_gap(cell):
                    values[place] = cell if isinstance(cell, bool) else self._reader.read_percent(cell)
            except InvalidValueError as error:
                faults[place] = str(error)
        codes = numpy.concatenate([numpy.zeros(0, numpy.intp), *self._codes])
        start = sum(map(len, self._numbers))
        firsts = dict(zip(*numpy.unique(codes, return_index=True), strict=True)) if faults else {}
        wrong = [(start + int(firsts[place]), fault) for place, fault in faults.items()]
        return numpy.concatenate([*self._numbers, values[codes]]), wrong

    def as_labels(self, is_empty: Callable[[str], bool], warn: Callable[[str], None]) -> Labels:
        """Spellings of one label are merged under the commonest. Labels come in order, with `None` last."""
        codes, cells = self.distinct()
        sizes, keys = numpy.bincount(codes, minlength=len(cells)), list(map(label_key, cells))
        names: dict[str, str] = {}
        for place in numpy.argsort(-sizes, kind="stable").tolist():
            if not is_empty(key := keys[place]):
                spelling = _WHOLE.sub("", cell_text(cells[place]).strip())
                if names.setdefault(key, spelling) != spelling:
                    warn(f"in {show(self.name)}, {show(spelling)} was read as {show(names[key])}")
        places = {key: place for place, key in enumerate(sorted(names, key=_in_order))}
        merged = numpy.array([places.get(key, len(places)) for key in keys], dtype=numpy.intp)
        labels: Sequence[str | None] = [names[key] for key in places]
        return Labels(merged[codes], [*labels, *[None] * (len(places) in merged)])


def _in_order(key: str) -> tuple[bool, int, str]:
    """Put 2 before 10."""
    return not key.isdigit(), len(key) * key.isdigit(), key
