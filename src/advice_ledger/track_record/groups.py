"""Graded decisions as runs: the track record of each source or check, pooled where it is short, and ranked."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.comparison import GroupEffect
from advice_ledger.analysis.effect.plain import EffectFinding
from advice_ledger.analysis.effect.trials import TrialResult
from advice_ledger.analysis.grading.rule import Verdict
from advice_ledger.analysis.groups import Case, Grouping, Groups, fields_of, label_of
from advice_ledger.analysis.ranking import RankedScore, Ranking, RankingSettings, ranking_confidence
from advice_ledger.instants import format_instant
from advice_ledger.records import Status
from advice_ledger.results import Caveat, Result
from advice_ledger.text import listed, plural, show, unrounded_percent
from advice_ledger.track_record.health import Drift, apply_probation, detect_drift, should_retire
from advice_ledger.track_record.runs import Run, RunOutcome, pool
from advice_ledger.track_record.scoring import HistoryScore, Posture, score_history
from advice_ledger.track_record.settings import TrackRecordSettings

TRACK_RECORD_CAVEAT = (
    "A success is a holding verdict on adopted advice. That is association, not cause: useless advice often "
    "holds at first, and good advice stops holding once its log is long enough."
)
COLUMNS_NOTE = (
    "The effect is what the advice did to the measure of its check, with its 95% range, compared with dismissing "
    "or withholding it. Health is the share that held, weighted by age but not marked down for a short record; on "
    "probation the latest verdict moves it."
)
_OUTCOMES = {Verdict.HOLDING: RunOutcome.SUCCESS.value, Verdict.NOT_HOLDING: RunOutcome.FAILURE.value}
_DISAGREE = "score_and_effect_disagree"
_NAMES_IN_A_SENTENCE = 3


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
    `effect` is from a trial of just this advice, if one has an estimate, and else from `Ledger.effect`.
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
    effect: GroupEffect | TrialResult | None = None
    warnings: tuple[Caveat, ...]
    now: datetime
    settings: TrackRecordSettings

    def describe(self) -> str:
        name = label_of(self.by, self.group and show(self.group))
        score = "" if self.confidence is None else f", for a score of {self.confidence:.3f}"
        held = f"{self.successes:,} of {plural(self.runs, 'adopted decision')} with a verdict held"
        return f"For {name}, {held}{score}. {remarks_on(self)}".rstrip()


def tag_of(by: Grouping, group: str | None) -> str:
    return f"{by.noun}:{group or ''}"


def as_runs(cases: Iterable[Case]) -> list[Run]:
    """Return a run for each adopted decision with a verdict, dated by the decision: grades are redone."""
    return [
        {
            "id": case.decision_id,
            "timestamp": format_instant(case.decided_at),
            "outcome": _OUTCOMES[case.verdict],
            "tags": [tag_of(by, by.of(case)) for by in Grouping],
        }
        for case in cases
        if case.status == Status.ADOPTED and case.verdict in _OUTCOMES
    ]


def build_track_record(
    by: Grouping, group: str | None, cases: Sequence[Case], settings: TrackRecordSettings, now: datetime
) -> TrackRecord:
    adopted = [case for case in cases if case.status == Status.ADOPTED]
    # Not `as_runs`, whose tags and texts would cost more than the counting did.
    runs: list[Run] = [
        {"timestamp": case.decided_at, "outcome": _OUTCOMES[case.verdict]}
        for case in adopted
        if case.verdict in _OUTCOMES
    ]
    successes = sum(run["outcome"] == RunOutcome.SUCCESS for run in runs)
    score = score_history(runs, settings.scoring(now))
    latest = runs[-settings.probation_runs :]  # probation needs no more
    # Health starts from the success rate, not the confidence, or a source would be retired for being quiet.
    health = None if score is None else apply_probation(score.raw, latest, settings.probation).health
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


def add_effect(record: TrackRecord, effect: GroupEffect | TrialResult) -> TrackRecord:
    # Nobody is told to go by an effect that is in doubt.
    score, doubt = None if effect.in_doubt else record.confidence, None
    if score is not None and effect.headline is EffectFinding.HELPS and (score < 0.5 or record.retire):
        doubt = (
            "Its score is low, yet its advice helps. Go by the effect, which counts the bad readings avoided."
        )
    elif score is not None and effect.headline is EffectFinding.HARMS and score >= 0.5:
        doubt = "Its score is high, yet its advice harms. Go by the effect, which allows for streaks that end anyway."
    doubts = (Caveat(code=_DISAGREE, message=doubt),) if doubt else ()
    its_own = () if effect.effect is None else effect.warnings
    return replace(record, effect=effect, warnings=(*doubts, *its_own, *record.warnings))


def finding_of(record: TrackRecord) -> EffectFinding:
    return EffectFinding.REFUSED if record.effect is None else record.effect.headline


def effect_in_brief(record: TrackRecord) -> str:
    if record.effect is None:
        return ""
    return prose.in_brief(record.effect) + (", in a trial" if isinstance(record.effect, TrialResult) else "")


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
        f"Its decisions, the last on {runs[-1]['timestamp'].date()}, together weigh less than one new one, so "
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


@dataclass(frozen=True, kw_only=True, slots=True)
class GroupRanking(Ranking):
    """A ranking of sources or checks, with the track records behind it. Nothing wins without a scored rival."""

    by: Grouping
    track_records: tuple[TrackRecord, ...]
    warnings: tuple[Caveat, ...] = ()

    def describe(self) -> str:
        return " ".join([Ranking.describe(self), *(each.message for each in self.warnings)])


def add_pooled_scores(
    records: Iterable[TrackRecord], groups: Groups, lenders: Collection[str]
) -> Iterator[TrackRecord]:
    """Let each record on probation borrow the runs of `lenders`.

    With no lenders, a source borrows from the checks that it advised on, and a check from its sources.
    """
    runs_by_tag = _index_runs(groups)
    scores: dict[tuple[str, ...], PooledScore] = {}
    for record in records:
        if not record.on_probation:
            yield record
            continue
        tags = _tags_to_pool(record, groups.get(record.group, ()), lenders)
        if tags not in scores:
            runs = pool(runs_by_tag, tags)
            score = score_history(runs, record.settings.scoring(record.now))
            confidence = None if score is None else score.confidence
            scores[tags] = PooledScore(tags=tags, runs=len(runs), confidence=confidence)
        yield replace(record, pooled=scores[tags])


def rank_track_records(
    by: Grouping, records: Sequence[TrackRecord], settings: RankingSettings
) -> GroupRanking:
    """Rank groups by their own confidence. Decisions without a group are nobody's record."""
    scores = [RankedScore(id=each.group, score=each.confidence) for each in records if each.group is not None]
    ranking = ranking_confidence(scores, settings)
    by_name = {each.group: each for each in records}
    in_order = [by_name[entry.id] for entry in ranking.entries]
    if ranking.clear_winner and ranking.margin is None:
        reason = f"Only {show(ranking.lead)} has a score, so it has no rival to beat."
        ranking = replace(ranking, clear_winner=False, reason=reason)
    doubts = () if ranking.margin is None else tuple(_doubt_ranking(in_order, ranking.clear_winner))
    return GroupRanking(**fields_of(ranking), by=by, track_records=tuple(records), warnings=doubts)


def _doubt_ranking(in_order: Sequence[TrackRecord], clear_winner: bool) -> Iterator[Caveat]:
    leader, findings = in_order[0], [finding_of(each) for each in in_order]
    lead = show(leader.group)
    # The first whose advice is not known to help, and all that help below it.
    first = next(
        (place for place, each in enumerate(findings) if each is not EffectFinding.HELPS), len(findings)
    )
    if below := [show(each.group) for each in in_order[first:] if finding_of(each) is EffectFinding.HELPS]:
        does = "harms" if findings[first] is EffectFinding.HARMS else "is not known to help"
        message = (
            f"The scores and the effects point different ways: the advice of {show(in_order[first].group)} {does}, "
            f"yet it ranks above that of {listed(below, most=_NAMES_IN_A_SENTENCE)}, which helps. Go by the effects."
        )
        yield Caveat(code=_DISAGREE, message=message)
    elif findings[0] is EffectFinding.HARMS:
        yield Caveat(
            code=_DISAGREE, message=f"{lead} has the best score, yet its advice harms. Go by the effects."
        )
    elif clear_winner and findings[0] is not EffectFinding.HELPS:
        message = f"{lead} wins on its score only. Whether its advice helps is not known yet."
        yield Caveat(code="winner_not_known_to_help", message=message)
    if clear_winner and leader.drift.drifted:
        yield Caveat(code="winner_is_drifting", message=f"{lead} is getting worse: {_say_drift(leader)}")


def _index_runs(groups: Groups) -> dict[str, list[Run]]:
    runs_by_tag = defaultdict(list)
    for cases in groups.values():
        for run in as_runs(cases):
            for tag in run["tags"]:
                runs_by_tag[tag].append(run)
    return runs_by_tag


def _tags_to_pool(record: TrackRecord, cases: Sequence[Case], lenders: Collection[str]) -> tuple[str, ...]:
    if lenders:
        return tuple(dict.fromkeys(tag_of(record.by, name) for name in (record.group, *lenders)))
    other = Grouping.CHECK if record.by is Grouping.SOURCE else Grouping.SOURCE
    return tuple(sorted({tag_of(other, other.of(case)) for case in cases}))


def describe_scoring(record: TrackRecord) -> str:
    """Say what the score means under the record's settings."""
    settings = record.settings
    sentences = ["The score is the share of adopted advice that held."]
    if settings.half_life_days:
        sentences.append(
            f"A verdict's weight halves for every {settings.half_life_days:g} days between its decision and "
            f"{record.now.date()}."
        )
    if settings.saturation_runs:
        marked = (
            "down, so that it must earn trust"
            if settings.posture is Posture.SKIP
            else "up, so that it gets a chance"
        )
        sentences.append(
            f"A record that is worth fewer than {settings.saturation_runs:g} new verdicts is marked {marked}."
        )
    return " ".join(sentences)


def remarks_on(record: TrackRecord) -> str:
    """Say whatever needs attention, which may be nothing."""
    return " ".join(_remarks(record))


def _remarks(record: TrackRecord) -> Iterator[str]:
    settings = record.settings
    if record.refusal is not None:
        yield record.refusal.message
    elif record.on_probation:
        yield f"On probation for {plural(settings.probation_runs - record.runs, 'more verdict')}."
    if record.pooled is not None:
        yield _describe_pool(record.pooled, record.pooled.runs - record.runs)
    if record.drift.drifted:
        yield f"Getting worse: {_say_drift(record)}"
    if record.retire and finding_of(record) is not EffectFinding.HELPS:
        yield f"Consider retiring it: its health, {record.health:.3f}, is below {settings.retire_threshold:g}."
    yield from (warning.message for warning in record.warnings)


def _say_drift(record: TrackRecord) -> str:
    recent, lifetime = map(unrounded_percent, (record.drift.recent_score, record.drift.lifetime_score))
    return f"{recent} of the last {record.settings.recent_n:,} held, against {lifetime} of all."


def _describe_pool(pooled: PooledScore, borrowed: int) -> str:
    if not borrowed:
        return "There is no verdict for it to borrow."
    score = "still has no score" if pooled.confidence is None else f"scores {pooled.confidence:.3f}"
    return f"Pooled with {plural(borrowed, 'borrowed verdict')}, it {score}."
