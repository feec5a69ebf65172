"""From pairs to tallies, and from tallies to reports."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from advice_ledger.analysis.divergence.counts import (
    Baseline,
    JudgmentCounts,
    cohens_kappa,
    diverges,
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
from advice_ledger.values import check_items, convert, convert_settings


def compute_divergence(
    pairs: Iterable[JudgmentPair | Mapping[str, Any]],
    settings: DivergenceSettings | DivergenceSettingsDict | None = None,
) -> Divergence:
    """Count how often the engine and the human disagree, and who was right, overall and by group."""
    chosen = convert_settings(DivergenceSettings, settings)
    overall = JudgmentCounts()
    groups: defaultdict[str, JudgmentCounts] = defaultdict(JudgmentCounts)
    for index, given in enumerate(check_items(pairs, "pairs")):
        pair = convert(JudgmentPair, given, f"pairs[{index}]")
        group = chosen.group_of(pair)
        for tally in (overall,) if group is None else (overall, groups[group]):
            tally.count(pair.engine_judgment, pair.human_judgment, pair.later_outcome)
            if len(tally.examples) < chosen.example_limit and diverges(pair):
                tally.examples.append(pair)
    return report_divergence(overall, groups, chosen.thresholds)


def report_divergence(
    overall: JudgmentCounts, groups: Mapping[str, JudgmentCounts], thresholds: Thresholds
) -> Divergence:
    """Turn counts into the result, wherever they were counted."""
    return Divergence(
        overall=_report(None, overall, thresholds),
        groups=tuple(_report(group, groups[group], thresholds) for group in sorted(groups)),
        thresholds=thresholds,
        warnings=check_labels(overall.table),
    )


def _report(group: str | None, tally: JudgmentCounts, thresholds: Thresholds) -> DivergenceReport:
    disagreements = {calls: pairs for calls, pairs in tally.table.items() if calls[0] != calls[1]}
    comparable, divergent = tally.table.total(), sum(disagreements.values())
    codes = _failed_floors(comparable, divergent, thresholds)
    scores = score_commonest_outcome(disagreements)
    right = _who_was_right(scores, thresholds)
    return DivergenceReport(
        group=group,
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
