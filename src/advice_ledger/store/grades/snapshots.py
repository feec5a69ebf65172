"""Reading saved snapshots."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, exists, select

from advice_ledger.analysis.grading.grade import build_grade
from advice_ledger.analysis.grading.rule import Counts, Judgment, Question, Refusal, Verdict
from advice_ledger.analysis.grading.settings import GradeSettings
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.store.db.dialects import same
from advice_ledger.store.grades.settings import settings_from_json
from advice_ledger.store.tables.grades import VERDICT_CHANGED, grade_settings, heads, snapshots

LATEST_SNAPSHOT = same(heads, snapshots, "decision_id", "number")
ITS_SETTINGS = snapshots.c.settings_id == grade_settings.c.id

_OWN = ("decision_id", "number", "recorded_at", "series_version", "settings_id")
_JUDGMENT = ("verdict", "refusal_codes", "would_be_verdict")
SAVED_COLUMNS = tuple(snapshots.c[name] for name in (*_OWN, *Question._fields, *Counts._fields, *_JUDGMENT))
_COUNTS_START = len(_OWN) + len(Question._fields)
_JUDGMENT_START = _COUNTS_START + len(Counts._fields)

# Rows of this, and of any query that adds columns after these, are read by `with_settings`.
WITH_SETTINGS: Select[*tuple[Any, ...]] = select(*SAVED_COLUMNS, grade_settings.c.settings).join_from(
    snapshots, grade_settings, ITS_SETTINGS
)


class Saved(NamedTuple):
    """A snapshot as it is stored."""

    decision_id: str
    number: int
    graded_at: datetime
    series_version: int
    settings_id: str
    question: Question
    counts: Counts
    judgment: Judgment

    def to_snapshot(self, settings: GradeSettings, **extras: Any) -> Snapshot:
        grade = build_grade(self.question, self.counts, self.judgment, settings)
        return Snapshot(
            decision_id=self.decision_id, number=self.number, graded_at=self.graded_at, grade=grade, **extras
        )


def to_saved(cells: Sequence[Any]) -> Saved:
    """Read the cells of `SAVED_COLUMNS`."""
    question = Question._make(cells[len(_OWN) : _COUNTS_START])
    counts = Counts._make(cells[_COUNTS_START:_JUDGMENT_START])
    judgment = _to_judgment(*cells[_JUDGMENT_START : len(SAVED_COLUMNS)])
    return Saved._make((*cells[: len(_OWN)], question, counts, judgment))


def with_settings(cells: Sequence[Any]) -> tuple[Saved, GradeSettings]:
    return to_saved(cells), settings_from_json(cells[len(SAVED_COLUMNS)])


class HistoryStep(NamedTuple):
    """A snapshot in a history, with the revisions of the records that it graded."""

    saved: Saved
    settings: GradeSettings
    decision_revision: int
    recommendation_revision: int


def load_steps(
    connection: Connection, decision_id: str, *, first: int, last: int | None
) -> list[HistoryStep]:
    """Return the snapshots with these numbers and those between, in order."""
    row = snapshots.c
    query = WITH_SETTINGS.add_columns(row.decision_revision, row.recommendation_revision).where(
        row.decision_id == decision_id,
        row.number >= first if last is None else row.number.between(first, last),
    )
    return [
        HistoryStep(*with_settings(each), *each[-2:])
        for each in connection.execute(query.order_by(row.number))
    ]


def load_verdict_changes(connection: Connection, *, limit: int) -> Iterator[tuple[Verdict, Snapshot]]:
    """Yield the latest snapshots whose verdict is not that of the one before, with that earlier verdict."""
    newest_first = (snapshots.c.recorded_at.desc(), snapshots.c.decision_id, snapshots.c.number.desc())
    stands = exists().where(same(heads, snapshots, "decision_id"), ~heads.c.retracted)
    query = WITH_SETTINGS.add_columns(snapshots.c.previous_verdict).where(VERDICT_CHANGED, stands)
    for row in connection.execute(query.order_by(*newest_first).limit(limit)):
        saved, settings = with_settings(row)
        yield Verdict(row.previous_verdict), saved.to_snapshot(settings)


@cache
def _to_judgment(verdict: str, refusal_codes: str, would_be_verdict: str) -> Judgment:
    codes = tuple(Refusal(code) for code in refusal_codes.split(",") if code)
    return Judgment(Verdict(verdict), codes, Verdict(would_be_verdict))
