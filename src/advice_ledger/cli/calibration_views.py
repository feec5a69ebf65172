"""Calibration on a terminal."""

from collections.abc import Sequence

from advice_ledger.analysis.calibration.pairs import PairCalibration, describe_coverage
from advice_ledger.analysis.calibration.prose import describe_fit, describe_rows, describe_threshold
from advice_ledger.analysis.calibration.report import Bin, CalibrationGroup
from advice_ledger.cli.output import Styled, say
from advice_ledger.cli.pair_tables import figure, show_section, show_summary

_BIN_HEADERS = ("Confidence", "Pairs", "Correct", "Mean stated", "Accuracy", "Lower bound")
_GROUP_HEADERS = ("Pairs", "Stated", "Accuracy", "ECE", "Brier", "Threshold")


def show_calibration(result: PairCalibration, *, full: bool) -> None:
    overall = result.overall
    show_summary(f"{describe_rows(result)} {describe_fit(overall)}", result.warnings)
    if result.sample_count:
        rows = [_bin_row(each, overall.suggested_threshold) for each in overall.bins]
        show_section("Reliability", _BIN_HEADERS, rows, names=1, full=True)
        say("The lower bound is on accuracy, one-sided at 95%.")
        _show_groups(result, full=full)
    coverage = result.outcome_coverage
    if coverage.agreements.pairs or coverage.disagreements.pairs:
        say()
        say(describe_coverage(coverage))
    say()
    say(describe_threshold(overall, result.settings))


def _bin_row(row: Bin, threshold: float | None) -> Sequence[object]:
    span = f"{row.lower_bound:.10g} to {row.upper_bound:.10g}"
    shares = row.mean_predicted_confidence, row.empirical_accuracy, row.accuracy_lower_bound
    passed = threshold is not None and row.lower_bound >= threshold
    figures = (figure(share, ".2%") for share in shares)
    return [Styled(span, "green" if passed else ""), row.sample_count, row.correct_count, *figures]


def _show_groups(result: PairCalibration, *, full: bool) -> None:
    if len(result.by_source) > 1:
        rows = [(each.source, *_figures(each)) for each in result.by_source]
        show_section("By source", ["Source", *_GROUP_HEADERS], rows, names=1, full=full)
    if len(result.by_source_field) > len(result.by_source):
        rows = [(each.source, each.field, *_figures(each)) for each in result.by_source_field]
        show_section("By source and group", ["Source", "Group", *_GROUP_HEADERS], rows, names=2, full=full)


def _figures(group: CalibrationGroup) -> Sequence[object]:
    return [
        group.sample_count,
        figure(group.mean_predicted_confidence, ".1%"),
        figure(group.empirical_accuracy, ".1%"),
        figure(group.expected_calibration_error, ".4f"),
        figure(group.brier_score, ".4f"),
        "none" if group.suggested_threshold is None else f"{group.suggested_threshold:.10g}",
    ]
