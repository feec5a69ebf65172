"""The converter for each field: how its cells are read, then the check that its record would make."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from enum import StrEnum
from functools import partial
from typing import Any

from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.chunks import fold
from advice_ledger.files.importing.converters import Converter, ReadMany, ReadOne
from advice_ledger.files.importing.mapping import ALL_FIELDS, FileMapping
from advice_ledger.files.parsing.cells import cell_text, plain, read_boolean, read_text, read_word
from advice_ledger.files.parsing.dates import read_standard
from advice_ledger.files.parsing.numerals import NumberReader
from advice_ledger.records import Basis, Resolution, State, Status
from advice_ledger.text import show
from advice_ledger.values import MAX_KEY_BYTES, check_id, check_name, check_share, check_text

Warn = Callable[[str], None]

DEFAULTS = {"basis": Basis.OBSERVED.value, "auto_accepted": False}
WORDS: Mapping[str, type[StrEnum]] = {
    "state": State,
    "status": Status,
    "basis": Basis,
    "resolution": Resolution,
}

_PROSE = ("text", "note")
_TEXT_CHECKS: Mapping[str, Callable[[object, str], str]] = {
    **dict.fromkeys(("id", "subject_id", "recommendation_id"), check_id),
    **dict.fromkeys(("check_key", "source", "decided_by", "group"), check_name),
    **dict.fromkeys(("engine_judgment", "human_judgment", "later_outcome", *_PROSE), check_text),
}


def field_converter(field: str, mapping: FileMapping, warn: Warn, *, required: bool) -> Converter:
    read_one, read_many = _readers(field, mapping, warn)
    if field in mapping.map:
        read_one, read_many = _translated(read_one, mapping.map[field], exact=field in _TEXT_CHECKS), None
    default = DEFAULTS.get(field)
    if field in mapping.set:
        try:
            default = read_one(mapping.set[field])
        except InvalidValueError as error:
            raise InvalidValueError(f"set: {error}", field="set") from None
    return Converter(_filled(read_one, field, default, required=required), read_many)


def number_converter(column: str, mapping: FileMapping) -> Converter:
    """Return the converter for a number that a rule compares, which no row can do without."""
    reader = NumberReader(column, mapping.decimal)
    return Converter(_filled(reader, column, None, required=True), reader.read_plain)


def part_converter(column: str) -> Converter:
    """Return the converter for a part of a built value."""
    return Converter(_filled(partial(read_text, field=column), column, None, required=True), _clean_text)


def split_field(old: str, new: str) -> tuple[str | None, str]:
    """Take the field from `state:Fail`. Where none is named, it is the one that has the word `new`."""
    prefix, colon, rest = old.partition(":")
    if colon and fold(prefix) in ALL_FIELDS:
        return ALL_FIELDS[fold(prefix)], rest
    owners = {word.value: field for field, words in WORDS.items() for word in words}
    return {**owners, "true": "exposed", "false": "exposed"}.get(plain(new)), old


def _readers(field: str, mapping: FileMapping, warn: Warn) -> tuple[ReadOne, ReadMany | None]:
    if field in _TEXT_CHECKS:
        return _TextReader(field, mapping.tidy, warn), _clean_text
    if field in WORDS:
        return partial(read_word, field=field, words=WORDS[field]), None
    if field.endswith("_at"):
        return partial(
            mapping.date_reader().read, field=field
        ), None if mapping.date_format else read_standard
    if field in ("exposed", "auto_accepted"):
        return partial(read_boolean, field=field), None
    numbers = NumberReader(field, mapping.decimal)
    if field == "confidence":
        return partial(_share, numbers), partial(_plain_shares, numbers)
    return numbers, numbers.read_plain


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

    def __init__(self, field: str, tidy: bool, warn: Warn) -> None:
        self._field = field
        self._tidy = tidy
        self._warn = warn
        self._warned = field in _PROSE

    def __call__(self, cell: object) -> str | None:
        text = read_text(cell, self._field)
        if text is None:
            return None
        tidied = unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()
        if self._tidy:
            return _TEXT_CHECKS[self._field](tidied, self._field) if tidied else None
        checked = _TEXT_CHECKS[self._field](text, self._field)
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
    return cells if "".join(map(str.strip, cells)) == joined else None


def _share(numbers: NumberReader, cell: object) -> float | None:
    if isinstance(cell, str) and cell.rstrip().endswith("%"):
        percent = numbers(cell.rstrip()[:-1])
        number = None if percent is None else float(Decimal(repr(percent)) / 100)
    else:
        number = numbers(cell)
    return None if number is None else check_share(number, "confidence")


def _plain_shares(numbers: NumberReader, cells: Sequence[str]) -> list[float] | None:
    shares = numbers.read_plain(cells)
    return shares if shares and min(shares) >= 0 and max(shares) <= 1 else None
