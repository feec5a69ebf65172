"""What the analyses share: rates as results show them, a margin for float noise, and checks of scores."""

import dataclasses
import math
import numbers
from collections.abc import Mapping
from typing import Any

from advice_ledger.errors import InvalidTypeError, InvalidValueError
from advice_ledger.text import show
from advice_ledger.values import set_fields

# Closer than this counts as equal, so that 0.8 - 0.6 does not exceed 0.2.
FLOAT_NOISE = 1e-12


def check_float(value: object, field: str) -> float:
    """Accept any number, NaN and the infinities included."""
    if isinstance(value, bool) or not isinstance(value, (float, numbers.Real)):
        raise InvalidTypeError(f"{field} must be a number, not {show(value)}", field=field)
    try:
        return float(value)
    except OverflowError:
        return -math.inf if value < 0 else math.inf


def check_comparable(value: object, field: str, *, minimum: float = -math.inf) -> float:
    """Accept a number that can be put in order, which is any but NaN."""
    number = check_float(value, field)
    if math.isnan(number):
        raise InvalidValueError(f"{field} must be a number, not NaN", field=field)
    if number < minimum:
        raise InvalidValueError(f"{field} must be at least {minimum}, not {show(value)}", field=field)
    return number


def read_field(entry: object, field: str, place: str) -> Any:
    """Return one field of a mapping or a dataclass, or `None`. The entry is free to have others."""
    if isinstance(entry, (dict, Mapping)):
        return entry.get(field)
    if dataclasses.is_dataclass(entry):
        return getattr(entry, field, None)
    raise InvalidTypeError(f"{place} must be a mapping, not {show(entry)}", field=place)


def fill_defaults(settings: Any) -> None:
    """Give each `None` of a frozen dataclass its default, as happens to a `None` in a mapping."""
    for each in dataclasses.fields(settings):
        if getattr(settings, each.name) is None and each.default is not dataclasses.MISSING:
            set_fields(settings, **{each.name: each.default})


def rounded_rate(count: int, total: int) -> float | None:
    """Return `count` of `total` in thousandths, halves going up, or `None` when there is no total."""
    return (2000 * count + total) // (2 * total) / 1000 if total else None
