"""Checks for values at the edge. Each returns the value in the form that is held, or names the field."""

import dataclasses
import json
import math
import numbers
from collections.abc import Collection, Hashable, Iterable, Mapping
from decimal import Decimal
from enum import StrEnum
from functools import cache
from typing import Any, TypeVar, cast
from uuid import UUID

from advice_ledger.errors import InvalidTypeError, InvalidValueError
from advice_ledger.text import is_blank, listed, show, suggest

MAX_KEY_BYTES = 512
MAX_TEXT_BYTES = 64 * 1024
MAX_METADATA_BYTES = 64 * 1024
MAX_METADATA_DEPTH = 32
# Spreadsheets keep 15 digits, so a longer id that was stored as a number has lost its end.
LARGEST_EXACT = 1e15

# The metadata of a result's field that is for our own use: it is in no output, and is no promise to users.
# pydantic reads the same key, and so leaves the field out of the OpenAPI document.
INTERNAL = {"exclude": True}

_T = TypeVar("_T")
_Word = TypeVar("_Word", bound=StrEnum)


def from_numpy(value: Any) -> Any:
    """Return a NumPy scalar or array as Python's own, and anything else as it is."""
    if type(value).__module__ != "numpy" or not hasattr(value, "tolist") or value.dtype.kind == "m":
        return value
    if value.dtype.kind == "M":
        if value.dtype.name.endswith(("[Y]", "[M]")):  # a period, whose first day would be a guess
            return value
        # In nanoseconds, `tolist` would give a number.
        value = value if value.dtype.name.endswith(("[D]", "[W]")) else value.astype("datetime64[us]")
    if value.dtype.kind == "f" and value.dtype.itemsize < 8:
        # Through its text, or float32(0.9) would become 0.8999999762 and fall into the bin below.
        value = value.astype(str).astype(float)
    return value.tolist()


def check_text(value: object, field: str, *, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Accept text that every database can hold."""
    if not isinstance(value, str):
        raise InvalidTypeError(f"{field} must be text, not {show(value)}", field=field)
    if "\0" in value:
        raise InvalidValueError(f"{field} contains a NUL character: {show(value)}", field=field)
    try:
        size = len(value) if value.isascii() else len(value.encode())
    except UnicodeEncodeError:
        raise InvalidValueError(f"{field} contains a lone surrogate: {show(value)}", field=field) from None
    if size > max_bytes:
        raise InvalidValueError(f"{field} is {size:,} bytes long; the limit is {max_bytes:,}", field=field)
    # Drivers choose how to send a value by its exact type.
    return value if type(value) is str else str.__str__(value)


def check_name(value: object, field: str) -> str:
    """Accept text short enough for an index. It may be blank."""
    return check_text(value, field, max_bytes=MAX_KEY_BYTES)


def check_id(value: object, field: str) -> str:
    """Accept a key that is not blank."""
    key = check_name(value, field)
    if is_blank(key):
        raise InvalidValueError(f"{field} must not be blank", field=field)
    return key


def check_boolean(value: object, field: str) -> bool:
    if not isinstance(value := from_numpy(value), bool):
        raise InvalidTypeError(f"{field} must be true or false, not {show(value)}", field=field)
    return value


def check_integer(value: object, field: str, *, minimum: int = 0, maximum: int | None = None) -> int:
    """Accept a whole number in range. JSON cannot tell 3 from 3.0, so neither does this."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InvalidTypeError(f"{field} must be a whole number, not {show(value)}", field=field)
    whole = int(value)
    _check_range(whole, field, minimum, maximum)
    return whole


def check_number(
    value: object, field: str, *, minimum: float | None = None, maximum: float | None = None
) -> float:
    """Accept a finite number, with both limits included."""
    value = value if type(value) is float else from_numpy(value)
    if isinstance(value, bool) or not isinstance(value, (float, numbers.Real, Decimal)):
        raise InvalidTypeError(f"{field} must be a number, not {show(value)}", field=field)
    try:
        number = float(value) + 0.0  # adding zero turns -0.0 into 0.0
    except (OverflowError, ValueError):
        number = math.inf
    if not math.isfinite(number):
        raise InvalidValueError(f"{field} must be a finite number, not {show(value)}", field=field)
    _check_range(number, field, minimum, maximum)
    return number


def check_share(value: object, field: str) -> float:
    return check_number(value, field, minimum=0, maximum=1)


def _check_range(number: float, field: str, minimum: float | None, maximum: float | None) -> None:
    if (minimum is None or number >= minimum) and (maximum is None or number <= maximum):
        return
    if minimum is not None and maximum is not None:
        allowed = f"from {minimum} to {maximum}"
    else:
        allowed = f"at least {minimum}" if maximum is None else f"at most {maximum}"
    raise InvalidValueError(f"{field} must be {allowed}, not {show(number)}", field=field)


def check_word(value: object, field: str, words: type[_Word]) -> _Word:
    """Accept one of an enum's words, spelt exactly."""
    if isinstance(value, str) and value in (known := _by_spelling(words)):
        return known[value]  # type: ignore[return-value]
    allowed = listed((show(word.value) for word in words), "or")
    raise InvalidValueError(f"{field} must be {allowed}, not {show(value)}", field=field)


@cache
def _by_spelling(words: type[StrEnum]) -> dict[str, StrEnum]:
    return {word.value: word for word in words}


def check_items(value: object, field: str) -> Iterable[Any]:
    """Accept a list or any other iterable of items, but not text or a mapping."""
    if isinstance(value, (str, bytes, Mapping)) or not isinstance(value, Iterable):
        raise InvalidTypeError(f"{field} must be a list, not {show(value)}", field=field)
    return value


def check_metadata(value: object, field: str = "metadata") -> dict[str, Any]:
    """Return a private copy of a JSON object. `None` is the empty one."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InvalidTypeError(f"{field} must be a JSON object, not {show(value)}", field=field)
    check_json_size(value, field)
    copy: dict[str, Any] = _copy_json(value, field, depth=1)
    check_text(canonical_json(copy), field, max_bytes=MAX_METADATA_BYTES)
    return copy


def check_json_size(value: object, field: str) -> None:
    """Refuse what has more parts than the limit has bytes, before any time is spent on copying it."""
    parts = [value]
    for part in parts:
        if isinstance(part, (dict, list, tuple)):
            if len(parts) + len(part) > MAX_METADATA_BYTES:
                raise InvalidValueError(
                    f"{field} is longer than the limit of {MAX_METADATA_BYTES:,} bytes", field=field
                )
            parts += part.values() if isinstance(part, dict) else part


def _copy_json(value: object, field: str, *, depth: int) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return check_text(value, field)
    if (plain := from_numpy(value)) is not value:
        return _copy_json(plain, field, depth=depth)
    if isinstance(value, numbers.Real):
        number = check_number(value, field)
        # 1.0 and 1 are the same content, whichever of them a program happened to write.
        whole = isinstance(value, numbers.Integral) or (number.is_integer() and abs(number) < 2**53)
        return math.trunc(value if isinstance(value, int) else number) if whole else number
    if depth > MAX_METADATA_DEPTH:
        raise InvalidValueError(f"{field} is nested more than {MAX_METADATA_DEPTH} deep", field=field)
    if isinstance(value, Mapping):
        return {
            check_text(key, field): _copy_json(item, field, depth=depth + 1) for key, item in value.items()
        }
    if isinstance(value, (list, tuple)):
        return [_copy_json(item, field, depth=depth + 1) for item in value]
    if isinstance(value, (Decimal, UUID)):
        return str(value)
    raise InvalidTypeError(f"{field} can hold only JSON values, not {show(value)}", field=field)


def canonical_json(value: object) -> str:
    """Return the one spelling of a JSON value that is stored, hashed and compared."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def convert(kind: type[_T], value: object, name: str) -> _T:
    """Return `value` as the dataclass `kind`, from an instance or a mapping. `None` in it means absent."""
    if isinstance(value, kind):
        return value
    if not isinstance(value, Mapping):
        raise InvalidTypeError(
            f"{name} must be a {kind.__name__} or a mapping, not {show(value)}", field=name
        )
    known, required = _field_names(cast("Hashable", kind))
    refuse_unknown(value, known, name)
    given = {key: item for key, item in value.items() if item is not None}
    for key in required:
        if key not in given:
            raise InvalidValueError(f"{name} needs {key}", field=key)
    return cast("_T", getattr(kind, "_from_mapping", kind)(**given))


def refuse_unknown(keys: Iterable[object], known: Collection[str], name: str) -> None:
    for key in keys:
        if key not in known:
            message = f"{name} has no field {show(key)}{suggest(str(key), known)}"
            raise InvalidValueError(message, field=str(key)[:MAX_KEY_BYTES])


def convert_settings(kind: type[_T], settings: object) -> _T:
    """Like `convert`, where no settings at all means the defaults."""
    return convert(kind, {} if settings is None else settings, "settings")


@cache
def _field_names(kind: Any) -> tuple[frozenset[str], tuple[str, ...]]:
    fields = [field for field in dataclasses.fields(kind) if field.init]
    required = (field for field in fields if field.default is field.default_factory is dataclasses.MISSING)
    return frozenset(field.name for field in fields), tuple(field.name for field in required)


def public_fields(record: Any) -> dict[str, Any]:
    """Return the annotation of each of a dataclass's fields that is not `INTERNAL`."""
    return {each.name: each.type for each in dataclasses.fields(record) if "exclude" not in each.metadata}


def set_fields(frozen: object, /, **values: object) -> None:
    """Set the checked fields of a frozen dataclass while it is being made."""
    for name, value in values.items():
        object.__setattr__(frozen, name, value)
