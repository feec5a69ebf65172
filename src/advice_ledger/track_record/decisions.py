"""Graded decisions as runs, and the track record of the source or the check that they belong to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from advice_ledger.analysis.caveats import Caveat
from advice_ledger.analysis.grading.rule import Verdict
from advice_ledger.analysis.groups import Case, Grouping
from advice_ledger.instants import format_instant
from advice_ledger.records import Status
from advice_ledger.results import Result
from advice_ledger.text import plural
from advice_ledger.track_record.health import Drift, apply_probation, detect_drift, should_retire
from advice_ledger.track_record.runs import Outcome, Run
from advice_ledger.track_record.scoring import HistoryScore, score_history
from advice_ledger.track_record.settings import TrackRecordSettings

TRACK_RECORD_CAVEAT = (
    "A success is a holding verdict on adopted advice. That is association, not cause: useless advice often "
    "holds at first, and good advice stops holding once its log is long enough."
)

_OUTCOMES = {Verdict.HOLDING: Outcome.SUCCESS.value, Verdict.NOT_HOLDING: Outcome.FAILURE.value}


@dataclass(frozen=True, kw_only=True, slots=True)
class PooledScore(Result):
    """The score of a short history together with the runs that it borrows, which carry one of `tags`."""

    tags: tuple[str, ...]
    runs: int
    confidence: float | None


@dataclass(frozen=True, kw_only=True, slots=True)
class TrackRecord(Result):
    """One source's or check's record. Without a score, `refusal` says what is missing.

    `refused` and `dismissed` count the decisions left out. `stale` counts the adopted ones whose saved grade
    is missing or behind the readings; they were graded afresh for this record, and nothing was saved.
    """

    by: Grouping
    group: str | None
    confidence: float | None
    raw: float | None
    sample: float | None
    weight_sum: float | None
    refusal: Caveat | None
    runs: int
    successes: int
    failures: int
    refused: int
    dismissed: int
    stale: int
    drift: Drift
    health: float | None
    on_probation: bool
    retire: bool
    pooled: PooledScore | None = None
    warnings: tuple[Caveat, ...]
    now: datetime
    settings: TrackRecordSettings


def tag_of(by: Grouping, group: str | None) -> str:
    return f"{by.noun}:{group or ''}"


def as_runs(cases: Iterable[Case]) -> list[Run]:
    """Return a run for each adopted decision with a verdict, dated by the decision: grades are redone."""
    return [
        {
            "id": case.decision_id,
            "timestamp": format_instant(case.question.decided_at),
            "outcome": _OUTCOMES[case.judgment.verdict],
            "tags": [tag_of(by, by.of(case)) for by in Grouping],
        }
        for case in cases
        if case.question.status == Status.ADOPTED and case.judgment.verdict in _OUTCOMES
    ]


def build_track_record(
    by: Grouping, group: str | None, cases: Sequence[Case], settings: TrackRecordSettings, now: datetime
) -> TrackRecord:
    adopted = [case for case in cases if case.question.status == Status.ADOPTED]
    runs = as_runs(adopted)
    successes = sum(run["outcome"] == Outcome.SUCCESS for run in runs)
    score = score_history(runs, settings.scoring(now))
    # Health starts from the success rate, not the confidence, or a source would be retired for being quiet.
    health = None if score is None else apply_probation(score.raw, runs, settings.probation).health
    return TrackRecord(
        by=by,
        group=group,
        confidence=None if score is None else score.confidence,
        raw=None if score is None else score.raw,
        sample=None if score is None else score.sample,
        weight_sum=None if score is None else score.weight_sum,
        refusal=_refuse(len(runs), settings) if score is None else None,
        runs=len(runs),
        successes=successes,
        failures=len(runs) - successes,
        refused=len(adopted) - len(runs),
        dismissed=len(cases) - len(adopted),
        stale=sum(case.stale for case in adopted),
        drift=detect_drift(runs, settings.drift),
        health=health,
        on_probation=len(runs) < settings.probation_runs,
        retire=health is not None and should_retire(health, runs, settings.retirement),
        warnings=(*_faded(score, runs), *_graded_otherwise(adopted)),
        now=now,
        settings=settings,
    )


def _refuse(runs: int, settings: TrackRecordSettings) -> Caveat:
    if (missing := max(settings.min_runs, 1) - runs) > 0:
        message = f"No score: it needs {plural(missing, 'more adopted decision')} with a verdict."
        return Caveat(code="runs_below_minimum", message=message)
    message = "No score: its decisions are too old to weigh anything. Try a longer half-life."
    return Caveat(code="runs_too_old", message=message)


def _faded(score: HistoryScore | None, runs: Sequence[Run]) -> tuple[Caveat, ...]:
    if score is None or score.weight_sum >= min(1, len(runs) / 4):
        return ()
    message = (
        f"Its decisions, the last on {runs[-1]['timestamp'][:10]}, together weigh less than one new one, so "
        "the score says more of their age than of their verdicts. Try a longer half-life or an earlier date."
    )
    return (Caveat(code="runs_have_faded", message=message),)


def _graded_otherwise(adopted: Sequence[Case]) -> tuple[Caveat, ...]:
    if not (count := sum(case.own_settings for case in adopted)):
        return ()
    message = (
        f"For {plural(count, 'decision')}, the latest grade used settings other than the ledger's, and so does "
        "this record. Regrade to apply the ledger's."
    )
    return (Caveat(code="graded_under_other_settings", message=message),)
