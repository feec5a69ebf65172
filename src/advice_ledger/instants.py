"""Instants: read from an aware datetime, a date or strict text, and always held in UTC."""

import re
from datetime import UTC, date, datetime

from advice_ledger.errors import InvalidTypeError, InvalidValueError
from advice_ledger.text import show
from advice_ledger.values import from_numpy

InstantLike = datetime | date | str

EARLIEST = datetime.min.replace(tzinfo=UTC)
LATEST = datetime.max.replace(tzinfo=UTC)

# datetime.fromisoformat accepts far more than this, and what it accepts varies with Python's version.
_GRAMMAR = re.compile(
    r"\d{4}-\d\d-\d\d"
    r"(?P<time>T(?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d{1,6})?(?P<zone>Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)?)?",
    re.ASCII,
)


def parse_instant(value: object, field: str = "instant") -> datetime:
    """Return the UTC instant that `value` names. A date is UTC midnight; a zone is never guessed."""
    if isinstance(value, str):
        moment = _from_text(value, field)
    elif isinstance(value, datetime):
        moment = _from_datetime(value, field)
    elif isinstance(value, date):
        return datetime(value.year, value.month, value.day, tzinfo=UTC)
    elif isinstance(plain := from_numpy(value), date):
        # NumPy counts from the Unix epoch, and pandas gives it times in UTC.
        return parse_instant(plain.replace(tzinfo=UTC) if isinstance(plain, datetime) else plain, field)
    else:
        raise InvalidTypeError(f"{field} must be a datetime, a date or text, not {show(value)}", field=field)
    try:
        return moment.astimezone(UTC)
    except OverflowError:
        message = f"{field} {show(str(value))} is outside the years 1 to 9999 in UTC"
        raise InvalidValueError(message, field=field) from None


def format_instant(moment: datetime) -> str:
    """Return `2026-02-01T09:30:00Z`, with six fractional digits when there are any."""
    return moment.astimezone(UTC).isoformat()[:-6] + "Z"


def _from_text(text: str, field: str) -> datetime:
    match = _GRAMMAR.fullmatch(text)
    if match is None:
        raise InvalidValueError(
            f"{field} must look like 2026-02-01 or 2026-02-01T10:30:00+01:00, not {show(text)}", field=field
        )
    if match["time"] and not match["zone"]:
        raise InvalidValueError(
            f"{field} {show(text)} has no time zone; add Z or an offset such as +01:00", field=field
        )
    try:
        return datetime.fromisoformat(text if match["time"] else text + "T00:00:00Z")
    except ValueError as error:
        raise InvalidValueError(f"{field} {show(text)} is not a real date: {error}", field=field) from None


def _from_datetime(moment: datetime, field: str) -> datetime:
    if moment.tzinfo is None or moment.utcoffset() is None:
        raise InvalidValueError(
            f"{field} {show(str(moment))} is a naive datetime, with no time zone; give it a tzinfo",
            field=field,
        )
    # Subclasses such as pandas' Timestamp carry nanoseconds and an arithmetic of their own.
    return moment if type(moment) is datetime else datetime.combine(moment.date(), moment.timetz())
