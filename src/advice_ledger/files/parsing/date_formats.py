"""Dates in a format that the user names: a `strptime` pattern, or a count of days or seconds."""

import re
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache

from advice_ledger.errors import InvalidValueError
from advice_ledger.text import show

_UNIX_UNITS = {"unix": timedelta(seconds=1), "unix-ms": timedelta(milliseconds=1)}
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EXCEL_EPOCH = date(1899, 12, 30)
# No part of it is what strptime fills in for a part that a pattern leaves out.
_SAMPLE = datetime(2026, 11, 23, 22, tzinfo=UTC)


@lru_cache
def months_spanned(pattern: str) -> int:
    """Return 12 if the format names a year, 1 if a month and 0 if a day. Refuse one that needs a guess."""
    if pattern in ("excel", *_UNIX_UNITS):
        return 0
    try:
        kept = datetime.strptime(_SAMPLE.strftime(pattern), pattern)  # noqa: DTZ007
    except (ValueError, re.error):
        raise _refusal(pattern, "is not a pattern that strptime reads, such as %d.%m.%Y %H:%M") from None
    if kept.year != _SAMPLE.year:
        raise _refusal(pattern, "must be excel, unix, unix-ms or a pattern with a year, such as %d.%m.%Y")
    if kept.hour not in (0, _SAMPLE.hour):
        raise _refusal(pattern, "has a 12-hour clock with no AM or PM; add %p, or use %H")
    if kept.date() == _SAMPLE.date():
        return 0
    if kept.day != 1 or kept.hour or re.search("%[UWV]", pattern):
        raise _refusal(pattern, "does not name a day, a month or a year")
    return 1 if kept.month == _SAMPLE.month else 12


def read_formatted(text: str, pattern: str) -> date | None:
    """Another column may be in a usual format, so a miss is no error."""
    try:
        if pattern in _UNIX_UNITS:
            return _UNIX_EPOCH + _UNIX_UNITS[pattern] * float(text)
        if pattern == "excel":
            days, part = divmod(float(text.replace(",", ".")), 1)
            day = _EXCEL_EPOCH + timedelta(days=days)
            return datetime.combine(day, time()) + timedelta(seconds=round(part * 86400)) if part else day
        moment = datetime.strptime(text, pattern)  # noqa: DTZ007
    except ValueError:
        return None
    if "%Z" in pattern and moment.tzinfo is None:
        # strptime drops a zone's name, and which names it knows depends on the machine.
        return moment.replace(tzinfo=UTC) if re.search("utc|gmt", text, re.IGNORECASE) else None
    return moment if re.search("%[HIXcz]", pattern) else moment.date()


def _refusal(pattern: str, fault: str) -> InvalidValueError:
    return InvalidValueError(f"date_format {show(pattern)} {fault}", field="date_format")
