"""One cell as text, a word or a boolean, however it was typed. An empty cell is `None`."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import StrEnum
from uuid import UUID

from advice_ledger.errors import InvalidTypeError, InvalidValueError
from advice_ledger.text import listed, show
from advice_ledger.values import LARGEST_EXACT

# Programs write these for a missing number, flag or date. In a column of text they are text.
_MISSING = frozenset({"", "na", "n/a", "<na>", "nat", "null", "none", "\\n"})
# What programs write for an id that they do not have.
_PLACEHOLDERS = frozenset(
    spelling
    for word in (
        *_MISSING - {""},
        *(
            "undefined",
            "NaN",
            "NaT",
            "nil",
            "<nil>",
            "(null)",
            "[null]",
            "(none)",
            "(not set)",
            "(blank)",
            "#n/a",
        ),
        *("unknown", "anonymous", "missing", "[object Object]", "-", "--", "?", "-1", str(UUID(int=0))),
    )
    for spelling in (word, word.lower(), word.upper(), word.capitalize())
)
_FORMATTED_WORDS = ("None", "undefined", "null", "nan", "NaN")
_FORMATTED_IN = tuple(gap + word for gap in "-_:/" for word in _FORMATTED_WORDS)
BOOLEANS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "1,0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "0,0"], False),
}


@dataclass(frozen=True, slots=True, repr=False)
class Uncomputed:
    """A spreadsheet's cell with no value, such as #DIV/0!. No field accepts it.

    Metadata keeps the `placeholder` that the file has for it, as ids made from a row's content depend on that.
    """

    shown: str
    placeholder: int | None = None

    def __repr__(self) -> str:
        return self.shown


# The next three mean more than their spelling in metadata shows. That cannot change, as ids are made from it.
class UnmarkedUtc(datetime):
    """A time with no zone, from a format whose times are all in UTC."""


class Midnight(date):
    """A sheet's time of 00:00, which `--timezone` applies to, in a column with no other times."""


class WholeDay(datetime):
    """A sheet's date with no time, which `--timezone` leaves alone, in a column that has times."""


def plain(text: str) -> str:
    """Return a keyword without its case, its outer spaces or full-width letters."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def is_nan(cell: object) -> bool:
    """Data frames fill their gaps with NaN, and it stays there in the JSON and Parquet that they write."""
    return isinstance(cell, float) and math.isnan(cell)


def is_missing(cell: object) -> bool:
    return plain(cell) in _MISSING if isinstance(cell, str) else cell is None or is_nan(cell)


def placeholders(ids: Sequence[str | None], *, whole: bool = False) -> frozenset[str]:
    """Return the ids such as `undefined` and, unless `whole`, those such as `user-undefined`."""
    found = frozenset(each for each in _PLACEHOLDERS.intersection(ids) if each)
    # One search of them all spares the usual file a look at each.
    if whole or not any(map("".join(filter(None, ids)).__contains__, _FORMATTED_WORDS)):
        return found
    return found.union(each for each in set(ids) if each and each.endswith(_FORMATTED_IN))


def cell_text(cell: object) -> str:
    """Spell any cell as a CSV file would."""
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < LARGEST_EXACT:
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, (date, time)) else str(cell)


def read_text(cell: object, field: str) -> str | None:
    if is_nan(cell):
        return None
    if isinstance(cell, float) and not abs(cell) < LARGEST_EXACT:
        message = f"{field} {show(cell)} was stored as a number that is not exact; store it as text"
        raise InvalidValueError(message, field=field)
    if cell is not None and not isinstance(cell, (str, int, float, Decimal, date, time, timedelta, UUID)):
        raise InvalidTypeError(f"{field} must be text, not {show(cell)}", field=field)
    return cell_text(cell) or None


def read_boolean(cell: object, field: str) -> bool | None:
    if is_missing(cell):
        return None
    found = BOOLEANS.get(plain(cell_text(cell)))
    if found is None:
        message = f"{field} must be true or false (or yes or no, 1 or 0), not {show(cell)}"
        raise InvalidValueError(message, field=field)
    return found


def read_word(cell: object, field: str, words: type[StrEnum]) -> str | None:
    if is_missing(cell):
        return None
    typed = _unjoined(plain(cell_text(cell)))
    for word in words:
        if typed == _unjoined(word):
            return word.value
    allowed = listed((show(word.value) for word in words), "or")
    raise InvalidValueError(
        f"{field} must be {allowed}, not {show(cell)}; --map translates other words", field=field
    )


def _unjoined(word: str) -> str:
    return word.replace("_", " ").replace("-", " ")
