"""`calibration`: whether the engine's confidence means anything."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from advice_ledger.analysis.calibration.measure import Bin, CalibrationGroup
from advice_ledger.analysis.calibration.pairs import Labelling, PairCalibration, describe_coverage
from advice_ledger.analysis.calibration.prose import describe_fit, describe_rows, describe_thresholds
from advice_ledger.analysis.calibration.settings import CalibrationSettings
from advice_ledger.cli.flags import flags_for
from advice_ledger.cli.options import given, json_option, old_flag, open_ledger
from advice_ledger.cli.output import Styled, figure, print_json, say, show_section, show_summary
from advice_ledger.cli.trends import full_option, pair_options, say_no_pairs, show_trend
from advice_ledger.files.plots.choosing import save_plot
from advice_ledger.options import take
from advice_ledger.text import listed, show


@click.command()
@flags_for(Labelling)
@pair_options
@flags_for(CalibrationSettings)
@old_flag("--bins", "bin_count", int)
@click.option(
    "--plot", type=click.Path(path_type=Path), metavar="FILE", help="Draw the curve: .png, .svg or .pdf."
)
@full_option
@json_option
def calibration(plot: Path | None, full: bool, as_json: bool, **flags: Any) -> None:
    """Compare the engine's confidence with how often it was correct.

    The threshold that it shows is uncertified, and changes no setting. Only the gate certifies one.

    \b
    Example:
      advice-ledger calibration --plot reliability.png
      advice-ledger calibration --label outcome --binning equal-count --source model-v2
    """
    settings, options = take(CalibrationSettings, flags), given(flags)
    result = open_ledger().calibration(settings, **options)
    if plot is not None:
        save_plot(result, plot)
        say(f"Saved the plot to {plot}", err=True)
    if as_json:
        print_json(result)
    elif result.sample_count or result.skipped_count:
        show_calibration(result, full=full)
    else:
        say_no_pairs(options, result.warnings)


_NAMES_SHOWN = 5
_BIN_HEADERS = ("Confidence", "Pairs", "Correct", "Mean stated", "Accuracy", "Lower bound")
_GROUP_HEADERS = ("Pairs", "Stated", "Accuracy", "ECE", "Brier", "Uncertified threshold")


def show_calibration(result: PairCalibration, *, full: bool) -> None:
    overall = result.overall
    show_summary(f"{describe_rows(result)} {describe_fit(overall)}", result.warnings)
    if result.sample_count:
        threshold = overall.suggested_threshold if len(result.by_source) == 1 else None
        rows = [_bin_row(each, threshold) for each in overall.bins]
        show_section("Reliability", _BIN_HEADERS, rows, names=1, full=True)
        say("The lower bound is on accuracy, one-sided at 95%.")
        _show_groups(result, full=full)
    coverage = result.outcome_coverage
    if coverage.agreements.pairs or coverage.disagreements.pairs:
        say()
        say(describe_coverage(coverage))
    say()
    say(describe_thresholds(result))
    say("To certify a threshold and act on it, see: advice-ledger gate --help")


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
        if warned := result.warnings_by_source:
            say(f"These have warnings, which --source shows: {listed(map(show, warned), most=_NAMES_SHOWN)}.")
    if result.groups:
        # These pool the sources, whose thresholds cannot be pooled.
        rows = [(each.field, each.period, *_figures(each)[:-1]) for each in result.groups]
        rows = [
            (name if period in (None, name) else f"{name}, {period}", *rest) for name, period, *rest in rows
        ]
        show_section("By group", ["Group", *_GROUP_HEADERS[:-1]], rows, names=1, full=full)
        show_trend(result.trend, full=full)
    elif len(result.by_source_field) > len(result.by_source):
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
