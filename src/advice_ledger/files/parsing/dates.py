"""Dates and times as people and programs write them. What could mean two instants is refused."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from operator import methodcaller
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from advice_ledger.errors import InvalidValueError
from advice_ledger.files.parsing.cells import Midnight, UnmarkedUtc, WholeDay, cell_text, is_missing, plain
from advice_ledger.instants import parse_instant
from advice_ledger.text import show, suggest

# The calendar module's names follow the machine's locale.
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_OFFSET = r"(?:utc|gmt)?(?P<sign>[+-])(?P<hours>[01]?\d|2[0-3])(?::?(?P<minutes>[0-5]\d))?|z|utc|gmt"
_DATE_AND_TIME = re.compile(
    r"(?P<date>.+?)(?:t|,? (?:at )?)"
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    rf"(?: ?(?P<half>[ap])\.?m\.?)?(?: ?(?P<zone>{_OFFSET})(?: utc)?)?",
    re.ASCII,
)
_BASIC_TIME = re.compile(r"(?<=^\d{8})t(\d\d)(\d\d)(\d\d)", re.ASCII)  # 20260201T103000Z
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_ANY_ORDER = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)", re.ASCII)
_STANDARD_LINES = re.compile(
    r"(?:\d{4}-\d\d-\d\d[T ](?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d{1,6})?(?:Z|[+-]\d\d:[0-5]\d)\n)*+", re.ASCII
)
_UNIX_UNITS = {"unix": 1, "unix-ms": 10**3, "unix-us": 10**6, "unix-ns": 10**9}
# What each format counts from 1980 to 2100. No two overlap, so a number shows its likely format.
_USUAL_COUNTS = {
    "excel": (29_221, 73_051),
    "%Y%m%d": (19_800_101, 21_000_101),
    **{unit: (315_532_800 * each, 4_102_444_800 * each) for unit, each in _UNIX_UNITS.items()},
}
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EXCEL_EPOCH = date(1899, 12, 30)
# No part of it is what strptime fills in for a part that a pattern leaves out.
_SAMPLE = datetime(2026, 11, 23, 22, tzinfo=UTC)

_DATES = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?|[a-z]+)(?P=gap)(?P<day>\d\d?)",
        r"(?P<year>[12]\d{3})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<month>[a-z]+)[.,]?[- /]?(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]+)\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]
_PERIODS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})(?:\.0|[-/m](?P<month>\d\d?)|[- ]?q(?P<quarter>[1-4]))?",
        r"(?:q(?P<quarter>[1-4])|(?P<month>\d\d?|[a-z]+))[-/ ](?P<year>\d{4})",
    )
]


class _UnclearError(Exception):
    """Says what is wrong with a value, in words that follow it."""


def find_zone(name: str) -> tzinfo:
    if offset := re.fullmatch(_OFFSET, name.lower(), re.ASCII):
        return _fixed_zone(offset)
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        hint = suggest(name, available_timezones()) or "; use a name such as Europe/Paris, or +01:00"
        raise InvalidValueError(f"timezone {show(name)} is not known{hint}", field="timezone") from None


def read_standard(cells: Sequence[str]) -> list[datetime] | None:
    """Read many instants at once if all are in ISO 8601 with a zone."""
    if not _STANDARD_LINES.fullmatch("\n".join(cells) + "\n"):
        return None
    try:
        return list(map(methodcaller("astimezone", UTC), map(datetime.fromisoformat, cells)))
    except (ValueError, OverflowError):
        return None


@dataclass(frozen=True, kw_only=True, slots=True)
class DateReader:
    """Reads instants, with whatever the user has said to settle the unclear ones."""

    zone: tzinfo | None = None
    order: str | None = None
    pattern: str | None = None
    period: str | None = None
    clock_change: str | None = None

    def __post_init__(self) -> None:
        if self.pattern:
            months_spanned(self.pattern)

    def read(self, cell: object, field: str) -> datetime | None:
        if is_missing(cell):
            return None
        try:
            moment = cell if isinstance(cell, date) else self._from_text(cell_text(cell))
            if isinstance(moment, UnmarkedUtc):
                moment = moment.replace(tzinfo=UTC)
            elif isinstance(moment, (Midnight, WholeDay)):
                local = isinstance(moment, Midnight) and self.zone is not None
                day = date(moment.year, moment.month, moment.day)
                moment = datetime.combine(day, time()) if local else day
            if isinstance(moment, datetime) and moment.tzinfo is None:
                moment = self._in_zone(moment)
        except _UnclearError as error:
            raise InvalidValueError(f"{field} {show(cell_text(cell))} {error}", field=field) from None
        except (ValueError, OverflowError) as error:
            message = f"{field} {show(cell_text(cell))} is not a real date: {error}"
            raise InvalidValueError(message, field=field) from None
        return parse_instant(moment, field)

    def _from_text(self, typed: str) -> date:
        if self.pattern in ("excel", *_UNIX_UNITS) and _likely_format(typed) not in (None, self.pattern):
            raise _UnclearError(
                f"is not from 1980 to 2100 as {self.pattern}; it looks like --date-format {_likely_format(typed)}"
            )
        if self.pattern and (moment := read_formatted(typed.strip(), self.pattern)):
            months = months_spanned(self.pattern)
            return self._place(moment.year, moment.month, months) if months else moment
        text = _WEEKDAY.sub("", " ".join(plain(typed[:100]).replace("\u2212", "-").split()))
        text = _BASIC_TIME.sub(r"t\1:\2:\3", text)
        if timed := _DATE_AND_TIME.fullmatch(text):
            if day := self._date(timed["date"]):
                return datetime.combine(day, _time(timed))
        elif day := self._date(text) or self._in_period(text):
            return day
        if re.fullmatch(r"[\d.,]+", text):
            likely = f" (it looks like {_likely_format(text)})" if _likely_format(text) else ""
            raise _UnclearError(
                f"is a number, not a date; say what it counts with --date-format excel, unix or unix-ms{likely}"
            )
        raise _UnclearError("is not a date like 2026-02-01 or 2026-02-01T10:30:00+01:00; see --date-format")

    def _date(self, text: str) -> date | None:
        if match := _ANY_ORDER.fullmatch(text):
            return self._in_order(match[1], match[3], match[4])
        for pattern in _DATES:
            if (match := pattern.fullmatch(text)) and (month := _month(match["month"])) is not None:
                year, day = match["year"], match["day"]
                if self.order == "ymd" and len(year) == 2:
                    year, day = day, year
                return date(self._year(year), month, int(day))
        return None

    def _in_order(self, first: str, second: str, last: str) -> date:
        if self.order == "ymd" and len(last) == 2:
            return date(self._year(first), int(second), int(last))
        year, one, other = self._year(last), int(first), int(second)
        if self.order in ("dmy", "mdy"):
            return date(year, other, one) if self.order == "dmy" else date(year, one, other)
        if one != other and max(one, other) <= 12:
            raise _UnclearError("may have the day or the month first; say which with --date-order dmy or mdy")
        return date(year, min(one, other), max(one, other))

    def _year(self, digits: str) -> int:
        if len(digits) == 4:
            return int(digits)
        if self.order is None:
            raise _UnclearError("has a two-digit year; say where it is with --date-order dmy, mdy or ymd")
        return int(digits) + (2000 if int(digits) < 69 else 1900)

    def _in_period(self, text: str) -> date | None:
        match = _PERIODS[0].fullmatch(text) or _PERIODS[1].fullmatch(text)
        if match is None or (first := _month(match["month"] or "1")) is None:
            return None
        if match["quarter"]:
            return self._place(int(match["year"]), 3 * int(match["quarter"]) - 2, 3)
        return self._place(int(match["year"]), first, 1 if match["month"] else 12)

    def _place(self, year: int, first: int, months: int) -> date:
        if self.period is None:
            raise _UnclearError("is a period, not a day; place it with --period start, middle or end")
        if self.period == "start":
            return date(year, first, 1)
        if self.period == "middle":
            return date(year, first + months // 2, 15 if months % 2 else 1)
        last = first + months - 1
        return datetime(year, last, calendar.monthrange(year, last)[1], 23, 59, 59, tzinfo=UTC)

    def _in_zone(self, local: datetime) -> datetime:
        if self.zone is None:
            raise _UnclearError("has no time zone; add an offset, or name the zone with --timezone")
        wall = datetime.combine(local.date(), local.time(), self.zone)
        before, after = (wall.replace(fold=fold).astimezone(UTC) for fold in (0, 1))
        if before != after and self.clock_change is None:
            fault = "happens twice" if before < after else "does not exist"
            raise _UnclearError(
                f"{fault} in {self.zone}, because of a clock change; "
                "add an offset in place of --timezone, or choose with --clock-change earlier or later"
            )
        return max(before, after) if self.clock_change == "later" else min(before, after)


def _likely_format(text: str) -> str | None:
    try:
        count = float(text.replace(",", "."))
    except ValueError:
        return None
    return next((name for name, (low, high) in _USUAL_COUNTS.items() if low <= count <= high), None)


def _month(text: str) -> int | None:
    return int(text) if text.isdigit() else _MONTHS.get(text)


def _time(match: re.Match[str]) -> time:
    hour = int(match["hour"])
    if match["half"]:
        if not 1 <= hour <= 12:
            raise ValueError("with AM or PM the hour must be in 1..12")
        hour = hour % 12 + (12 if match["half"] == "p" else 0)
    microsecond = int((match["fraction"] or "")[:6].ljust(6, "0"))
    zone = _fixed_zone(match) if match["zone"] else None
    return time(hour, int(match["minute"]), int(match["second"] or 0), microsecond, zone)


def _fixed_zone(match: re.Match[str]) -> tzinfo:
    offset = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
    return timezone(-offset if match["sign"] == "-" else offset)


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
            if pattern == "unix-ns":  # A float has too few digits.
                return _UNIX_EPOCH + timedelta(
                    microseconds=int(text if text.isdigit() else float(text)) // 1000
                )
            return _UNIX_EPOCH + timedelta(seconds=1) / _UNIX_UNITS[pattern] * float(text)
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
