"""After an import: names that differ only by case or spaces, and so are taken for different things."""

import re
import shlex
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from advice_ledger.batches import ColumnBatch
from advice_ledger.records import Kind
from advice_ledger.store.records.names import load_names, load_names_in_use
from advice_ledger.text import printable, show

if TYPE_CHECKING:
    from sqlalchemy import Connection

_NOUNS = {
    "subject_id": "subjects",
    "check_key": "checks",
    "source": "sources",
    "group": "groups",
    "id": "pairs",
}
# These are hints, so they get a bounded share of an import's time and memory.
_MAX_NAMES = 20_000
_MAX_GUESSED = 1000
_MAX_CONFIRMED = 5


class Names:
    """The names that an import gives, by field."""

    def __init__(self) -> None:
        self._given: dict[str, set[str]] = {field: set() for field in _NOUNS}

    def note(self, batch: ColumnBatch) -> None:
        for field, names in self._given.items():
            # Only pairs are joined by their ids.
            joins = field != "id" or (batch.kind is Kind.PAIRS and batch.derived is None)
            if joins and len(names) < _MAX_NAMES:
                names.update(filter(None, batch.columns.get(field, ())))

    def note_series(self, keys: Collection[tuple[str, str]]) -> None:
        self._given["subject_id"].update(subject for subject, _ in keys)
        self._given["check_key"].update(check for _, check in keys)

    def warnings(self, connection: "Connection") -> Iterator[str]:
        for field, names in self._given.items():
            if names:
                yield from near_names(connection, field, names)


def near_names(connection: "Connection", field: str, names: Collection[str]) -> Iterator[str]:
    """Warn if any of these names, which are stored by now, has another spelling in the ledger."""
    # No index knows folded names. In a large ledger, the usual spellings are looked up in place of a scan.
    guesses = {each for name in sorted(names)[:_MAX_GUESSED] for each in _spellings(name.strip())}
    stored = load_names(connection, field, guesses.difference(names), sample=_MAX_NAMES)
    alike: defaultdict[str, list[str]] = defaultdict(list)
    for name in sorted(stored.union(islice(names, _MAX_NAMES))):
        alike[_unpadded(_without_ending(name))].append(name)
    twins = [own for own in alike.values() if len(own) > 1 and any(name in names for name in own)]
    for own in islice(twins, _MAX_CONFIRMED):
        used = load_names_in_use(connection, field, own[:_MAX_CONFIRMED])
        if len(used) > 1:
            # The likelier to be meant is the one that was there before, or else the plainer.
            usual, other, *_ = sorted(used, key=lambda name: (name in names, len(name), name.swapcase()))
            more = f" (and {len(twins) - 1:,} more like them)" if len(twins) > 1 else ""
            flag = f"--map {shlex.quote(printable(f'{field}:{other}={usual}'))}"
            # A subject, a check or an id is part of a record's key, so no correction can change it.
            how = "again with --update" if field in ("source", "group") else "into a new ledger with"
            by = "their ending" if _without_ending(usual) == _without_ending(other) else "leading zeros"
            by = "case or spaces" if _folded(usual) == _folded(other) else by
            yield (
                f"{show(usual)} and {show(other)} differ only by {by}{more}, and count as different "
                f"{_NOUNS[field]}. If they are the same, import the rows {how} {flag}"
            )
            return


def _folded(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def _without_ending(name: str) -> str:
    return _folded(name).removesuffix(".0").removesuffix(".")


def _unpadded(name: str) -> str:
    """A spreadsheet saves 007 as 7."""
    return re.sub(r"^0+(?=\d+$)", "", name)


def _spellings(text: str) -> tuple[str, ...]:
    # pandas writes 12 as 12.0 in a column that has a gap.
    as_number = text + ".0" if text.isdigit() else text.removesuffix(".0")
    return text, text.lower(), text.upper(), text.capitalize(), as_number, _unpadded(text)
