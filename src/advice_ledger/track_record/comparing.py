"""The track records of many groups: side by side, pooled where they are short, and ranked."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from advice_ledger.analysis.groups import Case, Grouping, fields_of
from advice_ledger.analysis.ranking import RankedScore, Ranking, RankingSettings, ranking_confidence
from advice_ledger.track_record.decisions import PooledScore, TrackRecord, as_runs, tag_of
from advice_ledger.track_record.runs import Run, pool
from advice_ledger.track_record.scoring import score_history

Groups = Mapping[str | None, Sequence[Case]]


@dataclass(frozen=True, kw_only=True, slots=True)
class GroupRanking(Ranking):
    """A ranking of sources or checks, with the track records behind it."""

    by: Grouping
    track_records: tuple[TrackRecord, ...]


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
    return GroupRanking(**fields_of(ranking), by=by, track_records=tuple(records))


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
