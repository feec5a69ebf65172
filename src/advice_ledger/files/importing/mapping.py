"""How a user's columns become a record's fields. A mapping file has the keys of `FileMapping`."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from advice_ledger.batches import FIELDS
from advice_ledger.errors import InvalidTypeError, InvalidValueError
from advice_ledger.files.formats.chunks import fold
from advice_ledger.files.formats.sources import check_encoding, read_toml
from advice_ledger.files.parsing.cells import read_text
from advice_ledger.files.parsing.dates import DateReader, find_zone
from advice_ledger.files.parsing.numerals import divided
from advice_ledger.files.problems import file_error
from advice_ledger.records import Kind, KindLike
from advice_ledger.text import listed, show, suggest
from advice_ledger.values import (
    check_boolean,
    check_items,
    check_number,
    check_text,
    check_word,
    convert,
    set_fields,
)

MappingLike = Mapping[str, Any] | str | Path

ALL_FIELDS = {fold(name): name for names in FIELDS.values() for name in names}
# A mapping may also be for a file of a trial's assignments.
MAPPED_FIELDS = ALL_FIELDS | {fold(name): name for name in ("withheld", "assigned_at")}
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

_CHOICES = {
    "period": ("start", "middle", "end"),
    "date_order": ("dmy", "mdy", "ymd"),
    "clock_change": ("earlier", "later"),
    "decimal": (".", ","),
}
_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}


@dataclass(frozen=True, slots=True)
class BadIf:
    """When a reading is bad. `limit` is a number, or the name of a column that holds one.

    `percent` says that it was written as 90%, and is held as 0.9.
    """

    column: str
    compare: Callable[[float, float], bool]
    limit: float | str
    percent: bool = False


def parse_rule(text: str) -> BadIf:
    parts = [part.strip() for part in re.split(f"({'|'.join(_COMPARISONS)})", text)]
    if len(parts) != 3 or not all(parts):
        message = f"bad_if must compare a column with a limit, as in 'latency > 250', not {show(text)}"
        raise InvalidValueError(message, field="bad_if")
    column, sign, limit = parts
    typed = re.fullmatch(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*(%)?", limit)
    if typed and typed[2]:
        return BadIf(column, _COMPARISONS[sign], divided(float(typed[1]), 100), percent=True)
    return BadIf(column, _COMPARISONS[sign], float(limit) if typed else limit)


@dataclass(frozen=True, kw_only=True, slots=True)
class FileMapping:
    """`rename` is keyed by column; `set`, `build` and `map` are keyed by field."""

    kind: Kind | None = None
    rename: Mapping[str, Sequence[str]] = field(default_factory=dict)
    set: Mapping[str, Any] = field(default_factory=dict)
    build: Mapping[str, str] = field(default_factory=dict)
    map: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    bad_if: Sequence[str] = ()
    wide: Sequence[str] = ()
    drop: Sequence[str] = ()
    in_force: str | None = None
    dismissed_at: Any = None
    period: str | None = None
    timezone: str | None = None
    date_order: str | None = None
    date_format: str | None = None
    clock_change: str | None = None
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    tidy: bool = False
    confidence_scale: float | None = None
    confidence_of: str | None = None

    def __post_init__(self) -> None:
        renamed = _table(self.rename, "rename").items()
        set_fields(
            self,
            kind=None if self.kind is None else check_word(self.kind, "kind", Kind),
            rename={
                column: [_field(each, "rename") for each in _texts(to, "rename")] for column, to in renamed
            },
            set=_by_field(self.set, "set", lambda value, _: value),
            build=_by_field(self.build, "build", check_text),
            map=_by_field(self.map, "map", _table),
            **{name: _texts(getattr(self, name), name) for name in ("bad_if", "wide", "drop")},
            separator="\t" if self.separator in ("tab", "\\t") else self.separator,
            tidy=check_boolean(self.tidy, "tidy"),
            confidence_of=None
            if self.confidence_of is None
            else read_text(self.confidence_of, "confidence_of"),
        )
        self._check_options()
        self._check_together()

    def _check_options(self) -> None:
        for name in ("in_force", "timezone", "date_format", "separator", "encoding", "sheet"):
            if getattr(self, name) is not None:
                check_text(getattr(self, name), name)
        for name, choices in _CHOICES.items():
            if isinstance(value := getattr(self, name), str) and value.lower() in choices:
                set_fields(self, **{name: value.lower()})
            elif value is not None:
                allowed = listed(map(show, choices), "or")
                raise InvalidValueError(f"{name} must be {allowed}, not {show(value)}", field=name)
        if self.separator is not None and not re.fullmatch(r'[^"\r\n]', self.separator):
            message = f"separator must be one character or 'tab', not {show(self.separator)}"
            raise InvalidValueError(message, field="separator")
        if self.encoding is not None:
            check_encoding(self.encoding)
        if self.confidence_scale is not None:
            set_fields(
                self, confidence_scale=check_number(self.confidence_scale, "confidence_scale", minimum=1)
            )
        self.date_reader()

    def _check_together(self) -> None:
        compared = [fold(rule.column) for rule in self.rules]
        if len({*compared}) < len(compared) or (len(compared) > 1 and not self.wide):
            raise InvalidValueError(
                "bad_if takes one rule, or one for each column of a wide file", field="bad_if"
            )
        if self.dismissed_at is not None and self.in_force is None:
            raise InvalidValueError("dismissed_at needs in_force", field="dismissed_at")
        if (self.wide or self.in_force) and self.kind not in (None, Kind.OBSERVATIONS):
            raise InvalidValueError(f"wide and in_force read observations, not {self.kind}", field="kind")

    @property
    def rules(self) -> list[BadIf]:
        return [parse_rule(text) for text in self.bad_if]

    def date_reader(self) -> DateReader:
        return DateReader(
            zone=None if self.timezone is None else find_zone(self.timezone),
            order=self.date_order,
            pattern=self.date_format,
            period=self.period,
            clock_change=self.clock_change,
        )

    def named_columns(self) -> list[str]:
        """Return the columns that this mapping speaks of, which help to find a header."""
        built = [name for template in self.build.values() for name in PLACEHOLDER.findall(template)]
        flags = [self.in_force] if self.in_force else []
        return [*self.rename, *built, *self.wide, *flags, *(rule.column for rule in self.rules)]

    def paths(self) -> list[str]:
        """Return every name in this mapping that could be a path into a nested cell."""
        limits = [rule.limit for rule in self.rules if isinstance(rule.limit, str)]
        return [*self.named_columns(), *limits, *self.drop]


def load_mapping(mapping: MappingLike | None, kind: KindLike | None = None) -> FileMapping:
    """Check a mapping, or the TOML file that holds one. `kind` overrides the mapping's own."""
    if isinstance(mapping, (str, Path)):
        mapping = read_mapping_file(mapping)
    given = {} if mapping is None else _table(mapping, "mapping")
    return convert(FileMapping, given if kind is None else {**given, "kind": kind}, "mapping")


def read_mapping_file(path: str | Path) -> dict[str, Any]:
    saved = {key.replace("-", "_"): value for key, value in read_toml(path).items()}
    try:
        convert(FileMapping, saved, "mapping")
    except InvalidValueError as error:
        raise file_error(str(path), str(error)) from None
    return saved


def _table(value: object, name: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InvalidTypeError(f"{name} must be a table of names and values, not {show(value)}", field=name)
    return {str(key): item for key, item in value.items()}


def _texts(value: object, name: str) -> list[str]:
    return [
        check_text(each, name) for each in check_items([value] if isinstance(value, str) else value, name)
    ]


def _field(typed: str, name: str) -> str:
    if fold(typed) not in MAPPED_FIELDS:
        message = f"{name}: no record has a field {show(typed)}{suggest(typed, MAPPED_FIELDS.values())}"
        raise InvalidValueError(message, field=name)
    return MAPPED_FIELDS[fold(typed)]


def _by_field(value: object, name: str, check: Callable[[Any, str], Any]) -> dict[str, Any]:
    return {_field(key, name): check(item, f"{name}.{key}") for key, item in _table(value, name).items()}
