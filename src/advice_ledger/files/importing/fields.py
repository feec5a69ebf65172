"""Converting a column at a time: how each field's cells are read, and then checked as its record would."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from functools import partial
from types import NoneType
from typing import Any

from advice_ledger.errors import InvalidValueError
from advice_ledger.fields import RecordField
from advice_ledger.files.formats.chunks import Cells, fold
from advice_ledger.files.formats.tables import Warn
from advice_ledger.files.importing.confidences import ShareReader
from advice_ledger.files.importing.mapping import MAPPED_FIELDS, BadIf, FileMapping
from advice_ledger.files.parsing.cells import cell_text, plain, read_boolean, read_text, read_word
from advice_ledger.files.parsing.dates import read_standard
from advice_ledger.files.parsing.numerals import NumberReader, is_percent
from advice_ledger.records import RECORD_FIELDS
from advice_ledger.results import to_plain
from advice_ledger.text import show
from advice_ledger.values import MAX_KEY_BYTES, check_number, check_share

_MEMO_BYTES = 6 * 1024 * 1024
_BYTES_PER_ENTRY = 160
ReadOne = Callable[[Any], Any]
ReadMany = Callable[[Sequence[str]], Sequence[Any] | None]
ReadTyped = Callable[[Cells], Sequence[Any] | None]
_PROSE = ("text", "note")
_KEYS = ("id", "subject_id", "recommendation_id", "check_key", "group")
_EXPONENT_FORM = re.compile(r"(?<![^\W_])\d(?:[.,]\d+)?[eE]\+\d\d+")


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
    `read_typed` has such short cuts for columns of another type, as databases and frames give.
    """

    def __init__(
        self,
        read_one: ReadOne,
        read_many: ReadMany | None = None,
        read_typed: Mapping[type, ReadTyped] | None = None,
    ) -> None:
        self.read_one = read_one
        self._read_typed = read_typed or {}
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
        types = set(map(type, cells))
        for kind, read in self._read_typed.items():
            if types == {kind} and (values := read(cells)) is not None:
                return Converted(values, {})
        types.discard(NoneType)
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


def field_converter(declared: RecordField, mapping: FileMapping, warn: Warn, *, required: bool) -> Converter:
    field = declared.name
    read_one, read_many = _readers(declared, mapping, warn)
    if field in mapping.map:
        read_one, read_many = _translated(read_one, mapping.map[field], exact=declared.holds is str), None
    default = to_plain(declared.default)
    if field in mapping.set:
        try:
            default = read_one(mapping.set[field])
        except InvalidValueError as error:
            raise InvalidValueError(f"set: {error}", field="set") from None
    read_typed = None if field in mapping.map else _TYPED_READERS.get(declared.holds)
    return Converter(_filled(read_one, field, default, required=required), read_many, read_typed)


def number_converter(column: str, rule: BadIf, mapping: FileMapping) -> Converter:
    """Return the converter for a number that a rule compares, which no row can do without."""
    reader = NumberReader(column, mapping.decimal)

    def read(cell: object) -> float | None:
        if is_percent(cell) and not rule.percent and not isinstance(rule.limit, str):
            raise InvalidValueError(
                f"{column} {show(cell)} is a percentage, so write the limit as one, like 90%"
            )
        return reader.read_percent(cell) if rule.percent else reader(cell)

    return Converter(_filled(read, column, None, required=True), reader.read_plain)


def part_converter(column: str) -> Converter:
    """Return the converter for a part of a built value."""
    return Converter(_filled(partial(read_text, field=column), column, None, required=True), _clean_text)


def split_field(old: str, new: str) -> tuple[str | None, str]:
    """Take the field from `state:Fail`. Where none is named, it is the one that has the word `new`."""
    prefix, colon, rest = old.partition(":")
    if colon and fold(prefix) in MAPPED_FIELDS:
        return MAPPED_FIELDS[fold(prefix)], rest
    fields = (field for fields in RECORD_FIELDS.values() for field in fields.values())
    owners = {
        word.value: field.name for field in fields if issubclass(field.holds, StrEnum) for word in field.holds
    }
    owners |= {"true": "exposed", "false": "exposed", "withheld": "withheld", "advised": "withheld"}
    return owners.get(plain(new)), old


def _readers(field: RecordField, mapping: FileMapping, warn: Warn) -> tuple[ReadOne, ReadMany | None]:
    name, holds = field.name, field.holds
    if holds is str:
        return _TextReader(field, mapping.tidy, warn), _clean_text
    if issubclass(holds, StrEnum):
        return partial(read_word, field=name, words=holds), None
    if holds is datetime:
        return partial(mapping.date_reader().read, field=name), None if mapping.date_format else read_standard
    if holds is bool:
        return partial(read_boolean, field=name), None
    if field.check is check_share:
        shares = ShareReader(mapping)
        return shares, shares.read_plain
    if field.check is check_number:
        numbers = NumberReader(name, mapping.decimal)
        return numbers, numbers.read_plain
    raise TypeError(f"an import has no reader for the field {name}")


def _filled(read: ReadOne, field: str, default: object, *, required: bool) -> ReadOne:
    def read_or_fill(cell: object) -> Any:
        value = read(cell)
        if value is None and default is None and required:
            state = f"needs a value, not {show(cell)}" if cell else "is empty"
            raise InvalidValueError(f"{field} {state}", field=field)
        return default if value is None else value

    return read_or_fill


def _translated(read: ReadOne, words: Mapping[str, Any], *, exact: bool) -> ReadOne:
    key: Callable[[str], str] = str if exact else plain
    known = {key(word): meaning for word, meaning in words.items()}
    return lambda cell: read(known.get(key(cell_text(cell)), cell))


class _TextReader:
    """Text is kept as it stands, since keys and judgments are compared exactly; but never without a word."""

    def __init__(self, field: RecordField, tidy: bool, warn: Warn) -> None:
        self._field, self._check = field.name, field.check
        self._tidy = tidy
        self._warn = warn
        self._warned = field.name in _PROSE
        self._may_be_cut = field.name in _KEYS

    def __call__(self, cell: object) -> str | None:
        text = read_text(cell, self._field)
        if text is None:
            return None
        if self._may_be_cut and _EXPONENT_FORM.search(text):
            self._may_be_cut = False
            self._warn(
                f"{self._field} {show(text)} looks like a long number that a spreadsheet has cut short, so "
                "different ones may now be equal; export it again from the source, with that column as text"
            )
        tidied = unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()
        if self._tidy:
            return self._check(tidied, self._field) if tidied else None
        checked: str = self._check(text, self._field)
        if tidied != text and not self._warned:
            self._warned = True
            fault = "spaces around it" if text != text.strip() else "a no-break space or a separate accent"
            self._warn(
                f"{self._field} {show(text)} has {fault}, and was kept so; --tidy mends all such values"
            )
        return checked


def _clean_text(cells: Sequence[str]) -> Sequence[str] | None:
    joined = "".join(cells)
    if not joined.isascii() or "\0" in joined or not all(cells) or max(map(len, cells)) > MAX_KEY_BYTES:
        return None
    if "+" in joined and any(map(_EXPONENT_FORM.search, cells)):
        return None
    return cells if "".join(map(str.strip, cells)) == joined else None


def _integers_as_text(cells: Sequence[int]) -> Sequence[str] | None:
    return list(map(str, cells)) if max(map(abs, cells)) < 2**64 else None


def _in_utc(cells: Sequence[datetime]) -> Sequence[datetime] | None:
    if None in map(datetime.utcoffset, cells):
        return None
    try:
        return [cell.astimezone(UTC) for cell in cells]
    except OverflowError:
        return None


# By what the field holds, and then by the type of the cells.
_TYPED_READERS: Mapping[type, Mapping[type, ReadTyped]] = {
    bool: {bool: list},
    str: {int: _integers_as_text},
    datetime: {datetime: _in_utc},
}
