"""Convert a column at a time. Each distinct cell is read once, and clean cells are checked together."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import NoneType
from typing import Any

from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.chunks import Cells

_MEMO_BYTES = 6 * 1024 * 1024
_BYTES_PER_ENTRY = 160

ReadOne = Callable[[Any], Any]
ReadMany = Callable[[Sequence[str]], Sequence[Any] | None]


@dataclass(frozen=True, slots=True)
class Converted:
    """A column's values, with `None` at each position in `faults`."""

    values: Sequence[Any]
    faults: dict[int, str]


@dataclass(frozen=True, slots=True)
class _Fault:
    message: str


class Converter:
    """Converts one column of one table.

    `read_one` is the rule. `read_many` is a short cut for clean text, and gives `None` at any doubt.
    """

    def __init__(self, read_one: ReadOne, read_many: ReadMany | None = None) -> None:
        self.read_one = read_one
        self._read_many = read_many or (lambda _: None)
        self._memo: dict[str | None, Any] = {}
        self._memo_bytes = 0
        self._too_varied = False

    def convert(self, cells: Cells) -> Converted:
        with suppress(KeyError, TypeError):
            return Converted(list(map(self._memo.__getitem__, cells)), {})
        with suppress(TypeError):  # Not every cell is text.
            if self._too_varied and (values := self._read_many(cells)) is not None:
                return Converted(values, {})
        types = set(map(type, cells)) - {NoneType}
        if types <= {str}:
            return self._convert_text(cells)
        # Equal cells can differ: True and 1, or the two times of a repeated hour.
        if types in ({bool}, {int}, {float}):
            return _separate(list(map(self._try_each(dict.fromkeys(cells)).__getitem__, cells)))
        return _separate(list(map(self._try, cells)))

    def _convert_text(self, cells: Cells) -> Converted:
        if self._memo_bytes > _MEMO_BYTES:
            self._memo, self._memo_bytes, self._too_varied = {}, 0, True
        new = [cell for cell in dict.fromkeys(cells) if cell not in self._memo]
        filled = list(filter(None, new))
        self._memo_bytes += sum(map(len, filled)) + _BYTES_PER_ENTRY * len(new)
        if filled and (values := self._read_many(filled)) is not None:
            self._memo.update(zip(filled, values, strict=True))
            new = [cell for cell in new if not cell]
        found = self._try_each(new)
        faults = {cell: value for cell, value in found.items() if type(value) is _Fault}
        self._memo.update((cell, value) for cell, value in found.items() if cell not in faults)
        if faults:
            return _separate([faults.get(cell) or self._memo[cell] for cell in cells])
        return Converted(list(map(self._memo.__getitem__, cells)), {})

    def _try_each(self, cells: Iterable[Any]) -> dict[Any, Any]:
        return {cell: self._try(cell) for cell in cells}

    def _try(self, cell: object) -> Any:
        try:
            return self.read_one(cell)
        except InvalidValueError as error:
            return _Fault(str(error))


def _separate(values: list[Any]) -> Converted:
    faults = {index: value.message for index, value in enumerate(values) if type(value) is _Fault}
    for index in faults:
        values[index] = None
    return Converted(values, faults)
