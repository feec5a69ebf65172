"""A panel: readings whose "in force" flag also gives each series a recommendation and a decision."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

from advice_ledger.batches import FIELDS, ColumnBatch
from advice_ledger.files.formats.chunks import Chunk, from_rows
from advice_ledger.files.importing.mapping import FileMapping
from advice_ledger.files.importing.rows import TableReader
from advice_ledger.files.problems import file_error
from advice_ledger.instants import EARLIEST, format_instant
from advice_ledger.records import Kind, Status
from advice_ledger.text import plural, show

# A reading at the very instant of its decision is in neither window, and the first one in force is a result.
_JUST_BEFORE = timedelta(seconds=1)

_Series = tuple[str, str]


class Panel:
    """Reads the table once when it is made, to learn when each series' advice came into force."""

    def __init__(self, readings: TableReader) -> None:
        self._readings = readings
        self._lines: dict[_Series, int] = {}
        self._adopted: dict[_Series, datetime] = {}
        for batches, _ in readings.drafts():
            for batch in batches:
                self._learn(batch)
        self._dismissed = self._dismissals()

    def readers(self) -> Iterator[TableReader]:
        """Yield readers of the recommendations and decisions, which are checked like any file's rows."""
        decided = {**self._adopted, **self._dismissed}
        advice, decisions = [], []
        for subject, check in self._lines:
            status = Status.ADOPTED if (subject, check) in self._adopted else Status.DISMISSED
            advice.append((f"rec:{subject}:{check}", subject, check))
            decisions.append((f"dec:{subject}:{check}", advice[-1][0], status.value, decided[subject, check]))
        lines = list(self._lines.values())
        yield self._reader(Kind.RECOMMENDATIONS, from_rows(["id", "subject_id", "check_key"], lines, advice))
        names = ["id", "recommendation_id", "status", "decided_at"]
        yield self._reader(Kind.DECISIONS, from_rows(names, lines, decisions))

    def expose(self, batch: ColumnBatch) -> ColumnBatch:
        """Where advice was dismissed, `exposed` marks the readings to which it would have applied."""
        exposed = [
            flag or ((dismissed := self._dismissed.get(series)) is not None and instant > dismissed)
            for _, series, instant, flag in _readings(batch)
        ]
        return dataclasses.replace(batch, columns={**batch.columns, "exposed": exposed})

    def _learn(self, batch: ColumnBatch) -> None:
        for line, series, instant, in_force in _readings(batch):
            if None not in (*series, instant):
                self._lines.setdefault(series, line)
                if in_force:
                    before = max(instant, EARLIEST + _JUST_BEFORE) - _JUST_BEFORE
                    self._adopted[series] = min(before, self._adopted.get(series, before))

    def _dismissals(self) -> dict[_Series, datetime]:
        mapping = self._readings.mapping
        never = [series for series in self._lines if series not in self._adopted]
        if given := mapping.date_reader().read(mapping.dismissed_at, "dismissed_at"):
            return dict.fromkeys(never, given)
        adoptions: dict[str, Counter[datetime]] = defaultdict(Counter)
        for (_, check), instant in self._adopted.items():
            adoptions[check][instant] += 1
        usual = {
            check: self._usual_date(check, count, adoptions[check])
            for check, count in Counter(check for _, check in never).items()
        }
        return {(subject, check): usual[check] for subject, check in never}

    def _usual_date(self, check: str, dismissals: int, adoptions: Counter[datetime]) -> datetime:
        if not adoptions:
            message = f"{show(check)} is never in force, so nothing dates its dismissals; use --dismissed-at"
            raise file_error(self._readings.table.source, message)
        instant = min(adoptions, key=lambda each: (-adoptions[each], each))
        self._readings.warn(
            f"dated {plural(dismissals, 'dismissal')} of {show(check)} at {format_instant(instant)}, "
            "the commonest time of adoption; --dismissed-at sets another"
        )
        return instant

    def _reader(self, kind: Kind, chunk: Chunk) -> TableReader:
        readings = self._readings
        table = dataclasses.replace(readings.table, names=list(chunk.columns), chunks=lambda: iter([chunk]))
        own = set(FIELDS[kind]) - set(FIELDS[Kind.OBSERVATIONS])
        constants = {field: value for field, value in readings.mapping.set.items() if field in own}
        return TableReader(table, kind, FileMapping(set=constants), readings.warn)


def _readings(batch: ColumnBatch) -> Iterator[tuple[int, _Series, datetime, bool]]:
    subjects, checks, instants, flags = (
        batch.columns.get(field, ()) for field in ("subject_id", "check_key", "observed_at", "exposed")
    )
    return zip(batch.lines, zip(subjects, checks, strict=True), instants, flags, strict=True)
