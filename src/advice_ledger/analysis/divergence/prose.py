"""A divergence report in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

from advice_ledger.analysis.breakdown import Breakdown
from advice_ledger.analysis.divergence.compute import report_divergence
from advice_ledger.analysis.divergence.counts import PairTally, SignTest
from advice_ledger.analysis.divergence.report import Divergence, DivergenceReport, DivergenceSettings, Floor
from advice_ledger.errors import InvalidTypeError
from advice_ledger.text import plural, show


def describe_divergence(result: Divergence | DivergenceReport | Mapping[str, Any]) -> str:
    """Return one paragraph on a report: one of `groups`, or the overall one of a whole result."""
    if isinstance(result, DivergenceReport):
        return " ".join(_refused(result) if result.refusal_codes else _reportable(result))
    whole = result if isinstance(result, Divergence) else _from_json(result)
    return " ".join([describe_divergence(whole.overall), *(each.message for each in whole.warnings)])


def _from_json(plain: Mapping[str, Any]) -> Divergence:
    try:
        tally = PairTally(Breakdown(), 0)
        overall = tally.overall
        for cell in plain["overall"]["table"]:
            overall.count(
                cell["engine_judgment"], cell["human_judgment"], cell["later_outcome"], cell["pairs"]
            )
        overall.total = plain["overall"]["total_pairs"]
        return report_divergence(tally, DivergenceSettings(**plain["thresholds"]).thresholds)
    except (KeyError, TypeError) as error:
        message = f"result must come from compute_divergence, or be its to_dict(), not {show(plain)}"
        raise InvalidTypeError(message, field="result") from error


def describe_p_value(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def _refused(report: DivergenceReport) -> Iterator[str]:
    floors, comparable, divergent = report.thresholds, report.comparable_pairs, report.divergent_count
    yield f"There is too little {'disagreement ' if only_rate_is_low(report) else ''}to report{_place(report)}."
    if Floor.COMPARABLE_PAIRS in report.refusal_codes:
        yield f"It has {_short(comparable, 'comparable pair', floors.min_comparable_pairs)}."
    if Floor.DIVERGENT_COUNT in report.refusal_codes:
        yield f"It has {_short(divergent, 'disagreement', floors.min_divergent_count)}."
    if Floor.DIVERGENT_RATE in report.refusal_codes:
        yield _low_rate(report)
    yield from _left_out(report)
    if only_rate_is_low(report) and not report.calibration.refusal_codes:
        settled = plural(report.calibration.resolved_divergent, "disagreement")
        yield f"To see who was right in the {settled} with an outcome, set min_divergent_rate to 0."


def only_rate_is_low(report: DivergenceReport) -> bool:
    return report.refusal_codes == (Floor.DIVERGENT_RATE,)


def _low_rate(report: DivergenceReport) -> str:
    floor = report.thresholds.min_divergent_rate
    if report.divergent_rate is None:
        return "With no comparable pair there is no rate of disagreement."
    below = f"below the floor of {floor * 100:g}%"
    if report.divergent_rate >= floor:
        below += " before rounding"
    return f"The engine and the human disagreed on {_rate(report)}, {below}."


def _reportable(report: DivergenceReport) -> Iterator[str]:
    yield f"The engine and the human disagreed on {_rate(report)}{_place(report)}."
    yield from _left_out(report)
    if report.says_who_was_right:
        yield from _who_was_right(report)
    else:
        resolved, floor = report.calibration.resolved_divergent, report.thresholds.min_resolved_divergent
        covered = _short(resolved, "disagreement", floor)
        yield f"It is too early to say who was right: outcomes cover {covered}."
    yield "Disagreement is a signal to look closer, not a verdict on either side."


def _who_was_right(report: DivergenceReport) -> Iterator[str]:
    right, baseline = report.calibration, report.baseline_on_disagreements
    yield (
        f"Of the {plural(right.resolved_divergent, 'disagreement')} with a later outcome, the engine was "
        f"right on {right.engine_right:,}, the human on {right.human_right:,} and neither on "
        f"{right.neither_right:,}."
    )
    if report.sign_test:
        yield _lead(report.sign_test)
        if baseline and baseline.right > max(right.engine_right, right.human_right):
            always = show(baseline.outcome)
            yield f"Always answering {always} would have beaten both, with {baseline.right:,}."


def _lead(test: SignTest) -> str:
    evidence = f"sign test, {describe_p_value(test.p_value)}"
    if test.p_value >= 1 - test.level:
        return f"Chance could explain that split ({evidence})."
    leader = "engine" if test.engine_share > 0.5 else "human"
    return f"On those, the {leader}'s lead is more than chance would explain ({evidence})."


def _left_out(report: DivergenceReport) -> Iterator[str]:
    if missing := report.total_pairs - report.comparable_pairs:
        yield f"{plural(missing, 'pair')} lacked a judgment and could not be compared."


def _rate(report: DivergenceReport) -> str:
    comparable = plural(report.comparable_pairs, "comparable pair")
    return f"{report.divergent_count:,} of {comparable} ({report.divergent_rate:.1%})"


def _short(count: int, noun: str, floor: int) -> str:
    return f"{plural(count, noun)}, {floor - count:,} short of the {floor:,} needed"


def _place(report: DivergenceReport) -> str:
    named = "" if report.group in (None, report.period) else f" in group {show(report.group)}"
    return named + (f" in the period {report.period}" if report.period else "")
