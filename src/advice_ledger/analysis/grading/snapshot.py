"""A grade at one moment of the ledger, and what moved it since the one before."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from advice_ledger.analysis.evidence import ChangeEvidence, weigh_evidence
from advice_ledger.analysis.grading.grade import Grade, question_of
from advice_ledger.analysis.grading.prose import warnings_on
from advice_ledger.analysis.grading.rule import Reading, count_readings
from advice_ledger.results import Result, to_plain
from advice_ledger.text import plural, show

_MOST_REASONS = 3


@dataclass(frozen=True, kw_only=True, slots=True)
class Change(Result):
    """Why a snapshot differs from the one before it. `settings` and `records` map a name to (old, new).

    A `corrected` reading counts as added and as retracted too. `reasons` has the first few that were given.
    """

    added_to_baseline: int = 0
    added_to_result: int = 0
    added_unexposed: int = 0
    added_outside_windows: int = 0
    retracted: int = 0
    corrected: int = 0
    reasons: tuple[str, ...] = ()
    settings: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)
    records: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, slots=True)
class Snapshot(Result):
    """One grade of one decision. `number` counts saved snapshots from 1, and is `None` for a mere look.

    `Ledger.grades` fills in `source` and `stale`. `Ledger.history` fills in `change`, from the second on.
    """

    decision_id: str
    number: int | None
    graded_at: datetime
    grade: Grade
    source: str | None = field(default=None, compare=False)
    stale: bool | None = field(default=None, compare=False)
    change: Change | None = field(default=None, compare=False)

    @property
    def evidence(self) -> ChangeEvidence:
        before, after = self.grade.baseline, self.grade.result
        return weigh_evidence(before.bad, before.observations, after.bad, after.observations)

    @property
    def warnings(self) -> tuple[str, ...]:
        """The sentences without which the verdict alone would mislead."""
        return tuple(warnings_on(self.grade))

    def describe(self) -> str:
        return self.grade.describe()

    def to_dict(self) -> dict[str, Any]:
        always = ("decision_id", "number", "graded_at", "grade", "evidence")
        filled_in = (name for name in ("source", "stale", "change") if getattr(self, name) is not None)
        return {name: to_plain(getattr(self, name)) for name in (*always, *filled_in)}


def describe_change(change: Change | None) -> list[str]:
    """Return each reason for a snapshot as a short phrase."""
    if change is None:
        return ["first grade"]
    counted = [
        (change.added_to_baseline, "reading", "added to the baseline"),
        (change.added_to_result, "exposed reading", "added after the decision"),
        (change.added_unexposed, "unexposed reading", "added after the decision"),
        (change.added_outside_windows, "reading", "added outside both windows"),
    ]
    if only_corrections := sum(count for count, *_ in counted) == change.corrected:
        counted = [(change.corrected, "reading", "corrected")]
    reasons = [f"{plural(count, noun)} {what}" for count, noun, what in counted if count]
    if change.corrected and not only_corrections:
        reasons.append(f"{change.corrected:,} of those in place of a wrong one")
    if change.retracted > change.corrected:
        reasons.append(f"{plural(change.retracted - change.corrected, 'reading')} retracted")
    reasons += [f"settings changed: {name} {_moved(*values)}" for name, values in change.settings.items()]
    for name, (old, new) in change.records.items():
        if name != "superseded_at":
            reasons.append(f"corrected: {name} {_moved(old, new)}")
        elif new is None:
            reasons.append("no longer superseded")
        else:
            reasons.append(f"superseded by a decision at {to_plain(new)}")
    if change.reasons:
        reasons.append(f"because: {', '.join(map(show, change.reasons))}")
    return reasons or ["the grading rules changed"]


def _moved(old: object, new: object) -> str:
    before, after = ("unset" if value is None else show(to_plain(value)) for value in (old, new))
    return f"from {before} to {after}"


def explain_change(
    before: Grade,
    after: Grade,
    *,
    added: Iterable[Reading],
    retracted: int,
    corrected: int,
    reasons: Iterable[str],
) -> Change:
    question = question_of(after)
    new = count_readings(question, added, after.thresholds)
    return Change(
        added_to_baseline=new.baseline_observations,
        added_to_result=new.result_observations,
        added_unexposed=new.after_observations - new.result_observations,
        added_outside_windows=new.at_boundary_observations + new.outside_window_observations,
        retracted=retracted,
        corrected=corrected,
        reasons=tuple(dict.fromkeys(reasons))[:_MOST_REASONS],
        settings=_differences(before.thresholds.to_dict(), after.thresholds.to_dict()),
        records=_differences(question_of(before)._asdict(), question._asdict()),
    )


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    return {name: (old[name], value) for name, value in new.items() if old[name] != value}
