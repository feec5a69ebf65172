"""A record's fields. Each one's annotation says how it is checked, and so how an import reads it."""

import dataclasses
import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from functools import partial
from types import UnionType
from typing import Annotated, Any, NoReturn, Self, get_args, get_origin
from uuid import UUID

from advice_ledger.instants import parse_instant
from advice_ledger.results import Result
from advice_ledger.values import (
    LARGEST_EXACT,
    check_boolean,
    check_metadata,
    check_number,
    check_text,
    check_word,
    from_numpy,
)

Check = Callable[[Any, str], Any]


@dataclass(frozen=True, slots=True)
class RecordField:
    """`holds` is the type of its values: `str`, `float`, `bool`, `datetime`, `Mapping` or a `StrEnum`."""

    name: str
    holds: Any
    check: Check
    default: Any
    required: bool


_DECLARED: dict[type, tuple[RecordField, ...]] = {}


class CheckedRecord(Result):
    """The base of the four records."""

    __slots__ = ()

    @classmethod
    def _from_mapping(cls, **given: Any) -> Self:
        """A mapping stands for JSON, whose schema says that a number is not text."""
        for each in fields_of(cls):
            if each.holds is str and type(given.get(each.name)) in (int, float, bool):
                each.check(given[each.name], each.name)
        return cls(**given)

    def _fill(self, arguments: Mapping[str, Any]) -> None:
        for each in fields_of(type(self)):
            value = arguments[each.name]
            if value is not None and type(value) is not each.holds:
                if not each.required and _is_gap(value):
                    value = None
                elif each.holds is str:
                    value = _as_text(value, is_label=each.check is check_text)
            checked = each.default if value is None and not each.required else each.check(value, each.name)
            object.__setattr__(self, each.name, checked)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(
            type(self), **{each.name: getattr(self, each.name) for each in fields_of(type(self))}
        ), ()


def fields_of(record: Any) -> tuple[RecordField, ...]:
    if record not in _DECLARED:
        _DECLARED[record] = tuple(map(_declared, dataclasses.fields(record)))
    return _DECLARED[record]


def _declared(field: "dataclasses.Field[Any]") -> RecordField:
    holds: Any
    holds, *own_check = get_args(field.type) if get_origin(field.type) is Annotated else [field.type]
    holds = get_args(holds)[0] if isinstance(holds, UnionType) else get_origin(holds) or holds
    by_type = partial(check_word, words=holds) if issubclass(holds, StrEnum) else _CHECKS.get(holds)
    check: Any = own_check[0] if own_check and (by_type or holds is str) else by_type
    if check is None:
        raise TypeError(f"the field {field.name} needs a type that can be imported, and text needs a check")
    default = _ReadOnlyDict() if holds is Mapping else field.default
    required = default is dataclasses.MISSING
    return RecordField(field.name, holds, check, None if required else default, required)


def _is_gap(value: object) -> bool:
    """Whether this is how pandas or NumPy says that a value is missing."""
    return type(value).__name__ in ("NAType", "NaTType", "datetime64") and str(value) in ("<NA>", "NaT")


def _as_text(value: object, *, is_label: bool) -> object:
    """Spell an id or a label that a program holds in another type, as an import would."""
    value = from_numpy(value)
    if is_label and isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        if math.isnan(value):
            return None
        return str(int(value)) if value.is_integer() and abs(value) < LARGEST_EXACT else value
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        return str(int(value)) if int(value).bit_length() <= 256 else value
    return str(value) if isinstance(value, (UUID, Decimal)) else value


def _refuse_change(*_arguments: object, **_keywords: object) -> NoReturn:
    raise TypeError("a record cannot be changed; make another with dataclasses.replace(record, metadata=...)")


class _ReadOnlyDict(dict[str, Any]):
    """Still a `dict` to whatever reads it, such as `json.dumps`. A copy of it can be changed."""

    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class _ReadOnlyList(list[Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse_change
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def _read_only(value: object) -> object:
    if isinstance(value, dict):
        return _ReadOnlyDict({key: _read_only(item) for key, item in value.items()})
    return _ReadOnlyList(map(_read_only, value)) if isinstance(value, list) else value


_CHECKS: Mapping[type, Check] = {
    bool: check_boolean,
    float: check_number,
    datetime: parse_instant,
    Mapping: lambda value, name: _read_only(check_metadata(value, name)),
}
