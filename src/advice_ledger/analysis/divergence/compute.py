"""From pairs to tallies, and from tallies to reports."""

from collections.abc import Iterable, Mapping
from typing import Any

from advice_ledger.analysis.accuracy.intervals import wilson
from advice_ledger.analysis.breakdown import Breakdown, Figure, Period, Slice, trend_of
from advice_ledger.analysis.divergence.counts import (
    Baseline,
    JudgmentCounts,
    PairTally,
    cohens_kappa,
    score_commonest_outcome,
    sign_test,
)
from advice_ledger.analysis.divergence.report import (
    Cell,
    Divergence,
    DivergenceReport,
    DivergenceSettings,
    DivergenceSettingsDict,
    Floor,
    ReportStatus,
    Thresholds,
    WhoWasRight,
)
from advice_ledger.analysis.labels import check_labels
from advice_ledger.analysis.numbers import rounded_rate
from advice_ledger.records import JudgmentPair
from advice_ledger.results import Caveat
from advice_ledger.values import check_items, convert, convert_settings


def compute_divergence(
    pairs: Iterable[JudgmentPair | Mapping[str, Any]],
    settings: DivergenceSettings | DivergenceSettingsDict | None = None,
) -> Divergence:
    """Count how often the engine and the human disagree, and who was right, overall and by group."""
    chosen = convert_settings(DivergenceSettings, settings)
    return report_divergence(tally_in_python(pairs, chosen), chosen.thresholds)


def tally_in_python(
    pairs: Iterable[JudgmentPair | Mapping[str, Any]],
    settings: DivergenceSettings,
    every: Period | None = None,
) -> PairTally:
    field = settings.group_by if isinstance(settings.group_by, str) else "group"
    tally = PairTally(Breakdown(field, every), settings.example_limit)
    for index, given in enumerate(check_items(pairs, "pairs")):
        pair = convert(JudgmentPair, given, f"pairs[{index}]")
        name, period = settings.group_of(pair), every.of(pair.judged_at) if every and pair.judged_at else None
        tally.count(name, period, (pair.engine_judgment, pair.human_judgment, pair.later_outcome))
        tally.offer(name, period, pair)
    return tally


def report_divergence(
    tally: PairTally, thresholds: Thresholds, selection: tuple[Caveat, ...] = ()
) -> Divergence:
    """Turn counts into the result, wherever they were counted."""
    breakdown, cells = tally.breakdown, tally.cells
    slices = {place: counts for key, counts in cells.items() if (place := breakdown.slice_of(*key))}
    tables = {place.group: slices[place].table for place in sorted(slices) if place.group}
    groups = {place: _report(place, slices[place], thresholds) for place in sorted(slices)}
    missing = breakdown.warn_of_missing(
        unnamed=sum(counts.total for (name, _), counts in cells.items() if name is None),
        undated=sum(counts.total for (_, period), counts in cells.items() if period is None),
        total=tally.overall.total,
    )
    figures = (
        Figure(place, compared, rate := each.divergent_count / compared, wilson(rate, compared))
        for place, each in groups.items()
        if (compared := each.comparable_pairs)
    )
    return Divergence(
        overall=_report(None, tally.overall, thresholds),
        groups=tuple(groups.values()),
        thresholds=thresholds,
        warnings=selection + check_labels(tally.overall.table, tables) + missing,
        trend=trend_of("disagreement", breakdown, figures),
    )


def _report(place: Slice | None, tally: JudgmentCounts, thresholds: Thresholds) -> DivergenceReport:
    disagreements = {calls: pairs for calls, pairs in tally.table.items() if calls[0] != calls[1]}
    comparable, divergent = tally.table.total(), sum(disagreements.values())
    codes = _failed_floors(comparable, divergent, thresholds)
    scores = score_commonest_outcome(disagreements)
    right = _who_was_right(scores, thresholds)
    return DivergenceReport(
        group=place.group if place else None,
        period=place.period if place else None,
        total_pairs=tally.total,
        comparable_pairs=comparable,
        agreements=comparable - divergent,
        divergent_count=divergent,
        divergent_rate=rounded_rate(divergent, comparable),
        status=_status(codes),
        refusal_codes=codes,
        calibration=right,
        kappa=cohens_kappa(tally.table),
        sign_test=sign_test(engine_right=right.engine_right, human_right=right.human_right),
        baseline_on_disagreements=scores,
        baseline_on_all_pairs=score_commonest_outcome(tally.table),
        table=tuple(
            Cell(engine_judgment=engine, human_judgment=human, later_outcome=outcome or None, pairs=pairs)
            for (engine, human, outcome), pairs in sorted(tally.table.items())
        ),
        examples=tuple(tally.examples),
        _thresholds=thresholds,
    )


def _failed_floors(comparable: int, divergent: int, thresholds: Thresholds) -> tuple[Floor, ...]:
    failed = {
        Floor.COMPARABLE_PAIRS: comparable < thresholds.min_comparable_pairs,
        Floor.DIVERGENT_COUNT: divergent < thresholds.min_divergent_count,
        # Not the rounded rate: 5 of 101 shows as 0.05, and is below it.
        Floor.DIVERGENT_RATE: not comparable or divergent / comparable < thresholds.min_divergent_rate,
    }
    return tuple(floor for floor, fails in failed.items() if fails)


def _who_was_right(scores: Baseline | None, thresholds: Thresholds) -> WhoWasRight:
    resolved, engine, human = (scores.pairs, scores.engine_right, scores.human_right) if scores else (0, 0, 0)
    neither = resolved - engine - human
    codes = (Floor.RESOLVED_DIVERGENT,) if resolved < thresholds.min_resolved_divergent else ()
    return WhoWasRight(
        resolved_divergent=resolved,
        engine_right=engine,
        human_right=human,
        neither_right=neither,
        engine_right_rate=rounded_rate(engine, resolved),
        human_right_rate=rounded_rate(human, resolved),
        neither_right_rate=rounded_rate(neither, resolved),
        status=_status(codes),
        refusal_codes=codes,
    )


def _status(codes: tuple[Floor, ...]) -> ReportStatus:
    return ReportStatus.REFUSED if codes else ReportStatus.REPORTABLE
