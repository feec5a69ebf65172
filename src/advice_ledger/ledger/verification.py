"""Recomputing every snapshot, from its rows and by the pure rule, whichever way it was first made."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from advice_ledger.analysis.grading.rule import RULES_VERSION, Counts, judge, refuse, structural_refusals
from advice_ledger.analysis.grading.series import SortedSeries
from advice_ledger.analysis.grading.settings import GradeSettings
from advice_ledger.ledger.context import Context
from advice_ledger.results import Result, to_plain
from advice_ledger.store.grades.readings import load_changes
from advice_ledger.store.grades.settings import settings_from_json, settings_id
from advice_ledger.store.grades.snapshots import Saved, to_saved
from advice_ledger.store.grades.verification import (
    Audited,
    find_missing_snapshots,
    find_wrong_heads,
    stream_snapshots,
)
from advice_ledger.text import printable, show

if TYPE_CHECKING:
    from sqlalchemy import Connection


@dataclass(frozen=True, kw_only=True, slots=True)
class Mismatch(Result):
    decision_id: str
    number: int
    differences: tuple[str, ...]


@dataclass(frozen=True, kw_only=True, slots=True)
class Verification(Result):
    ok: bool
    checked: int
    mismatches: tuple[Mismatch, ...]


def verify_snapshots(context: Context, progress: Callable[[int], None] | None) -> Verification:
    checked = 0
    with context.database.reading(consistent=True) as connection:
        found = {key: ["its head does not match the records"] for key in find_wrong_heads(connection)}
        found |= {key: ["the snapshot is missing"] for key in find_missing_snapshots(connection)}
        replay = _Replay(connection)
        for checked, audited in enumerate(stream_snapshots(connection), start=1):
            try:
                differences = list(_differences(audited, replay))
            except (TypeError, ValueError) as error:
                differences = [f"it rests on a row that cannot be read: {printable(str(error))}"]
            if differences:
                found[audited.decision_id, audited.number] = differences
            if progress is not None:
                progress(checked)
    mismatches = tuple(
        Mismatch(decision_id=decision_id, number=number, differences=tuple(differences))
        for (decision_id, number), differences in sorted(found.items())
    )
    return Verification(ok=not mismatches, checked=checked, mismatches=mismatches)


class _Replay:
    """Takes a series from one version to the next, so that each reading is handled once."""

    def __init__(self, connection: "Connection") -> None:
        self._changes_of = lru_cache(maxsize=1)(partial(load_changes, connection))
        self._replaying: object = None

    def count(self, saved: Saved, settings: GradeSettings) -> Counts:
        """Snapshots must come in the order of `stream_snapshots`."""
        question = saved.question
        if self._replaying != (key := (question.series, saved.settings_id)):
            self._replaying, self._series, self._version = key, SortedSeries(settings), 0
        added, retracted = self._changes_of(*question.series).between(self._version, saved.series_version)
        self._series.remove(retracted)
        self._series.add(added)
        self._version = saved.series_version
        return self._series.count(question)


def _differences(audited: Audited, replay: _Replay) -> Iterator[str]:
    saved = to_saved(audited.cells)
    if audited.settings is None or audited.rules_version != RULES_VERSION:
        yield "its settings are missing, or are for rules that this release does not have"
        return
    settings = settings_from_json(audited.settings)
    if settings_id(settings) != saved.settings_id:
        yield "its settings were altered"
    yield from _compare(saved.question, audited.recorded_question)
    codes = structural_refusals(saved.question, settings)
    counts = Counts() if codes else replay.count(saved, settings)
    judgment = refuse(codes) if codes else judge(counts, settings)
    yield from _compare(saved.counts, counts)
    yield from _compare(saved.judgment, judgment)


def _compare(saved: Any, recomputed: Any) -> Iterator[str]:
    for name, was, now in zip(saved._fields, saved, recomputed, strict=True):
        if was != now:
            yield f"{name} was saved as {show(to_plain(was))}, but the rows give {show(to_plain(now))}"
