"""In an import: times so far ahead that their year is probably mistyped, as 2062 is for 2026."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from advice_ledger.batches import ColumnBatch
from advice_ledger.instants import format_instant
from advice_ledger.records import RECORD_FIELDS
from advice_ledger.text import plural, printable

# The end of this year is a fair time for a yearly figure.
_FAR = timedelta(days=366)


class FarTimes:
    def __init__(self, now: datetime) -> None:
        self._limit = now + _FAR
        self._found: dict[tuple[str, str], tuple[int, datetime]] = {}  # by source and field

    def note(self, batch: ColumnBatch) -> None:
        for name, field in RECORD_FIELDS[batch.kind].items():
            if field.holds is datetime:
                self.note_times(batch.source, name, batch.columns.get(name, ()))

    def note_times(self, source: str, name: str, times: Sequence[datetime | None]) -> None:
        if max(filter(None, times), default=self._limit) > self._limit:
            far = [each for each in times if each and each > self._limit]
            count, first = self._found.get((source, name), (0, far[0]))
            self._found[source, name] = count + len(far), first

    def warnings(self) -> Iterator[str]:
        for (source, name), (count, first) in self._found.items():
            yield (
                f"{printable(source)}: in {plural(count, 'record')}, {name} is over a year from now, such as "
                f"{format_instant(first)}. Such a time counts as it stands, so check that the year is not mistyped"
            )
