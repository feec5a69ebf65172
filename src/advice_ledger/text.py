"""Users' text: when it counts as blank, and how it appears in a message."""

import difflib
import re
from collections.abc import Iterable

# An error may name a key that the caller made up, which the API and the MCP server send back.
LONGEST_FIELD = 200
_SHOWN_CHARACTERS = 80
# Python calls these unprintable, but ordinary names have them: no-break and wide spaces, Persian, emoji.
_SPACES_AND_JOINERS = "\xa0\u2002\u2003\u2007\u2009\u202f\u3000\u200c\u200d"

# Unicode's White_Space and Default_Ignorable_Code_Point, which is not the set that str.strip removes.
_VISIBLE = re.compile(
    r"[^\t-\r \x85\xa0\xad\u034f\u061c\u115f\u1160\u1680\u17b4\u17b5\u180b-\u180f\u2000-\u200f"
    r"\u2028-\u202f\u205f-\u206f\u3000\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8"
    r"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)


def is_blank(text: str) -> bool:
    return _VISIBLE.search(text) is None


def printable(text: str) -> str:
    """Escape whatever could move a terminal's cursor, start a new line or reorder one."""
    return _escaped(text, but=_SPACES_AND_JOINERS)


def _escaped(text: str, but: str = "") -> str:
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() or each in but else ascii(each)[1:-1] for each in text)


def show(value: object) -> str:
    """Render a user's value for a message: quoted if it is text, cut short and escaped."""
    if isinstance(value, int) and value.bit_length() > 256:
        return "a huge number"  # Python refuses to print the largest
    if type(value) is list:
        value = value[:_SHOWN_CHARACTERS]
    text = value if isinstance(value, str) else repr(value)
    # Odd spaces too, since one may be the very fault that a message is about.
    shown = _escaped(text[:_SHOWN_CHARACTERS]) + ("..." if len(text) > _SHOWN_CHARACTERS else "")
    return f"'{shown}'" if isinstance(value, str) else shown


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    """Return "1 reading" or "1,200 readings"."""
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def unrounded_percent(share: float, decimals: int = 0) -> str:
    """Return a percentage, with up to four more decimals if it would otherwise read as none or all."""
    enough = (each for each in range(decimals, decimals + 5) if 0 < round(100 * share, each) < 100)
    return f"{share:.{next(enough, decimals)}%}"


def listed(words: Iterable[str], conjunction: str = "and", *, most: int | None = None) -> str:
    """Return "a, b and c" or, past the `most` to name, "a, b and 7 more"."""
    named = list(words)
    if most is not None and len(named) > most:
        named[most:] = [f"{len(named) - most:,} more"]
    *others, last = named
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def nearest(wanted: str, known: Iterable[str], *, most: int, cutoff: float = 0.6) -> list[str]:
    """Return the known names that are spelt most like this one, whatever their case."""
    by_folded = {name.casefold(): name for name in known}
    return [by_folded[each] for each in difflib.get_close_matches(wanted.casefold(), by_folded, most, cutoff)]


def suggest(wanted: str, known: Iterable[str]) -> str:
    """Return "; did you mean 'x'?" for the nearest known names, or nothing if none is near."""
    near = nearest(wanted[:200], known, most=3)
    return f"; did you mean {listed(map(show, near), 'or')}?" if near else ""
