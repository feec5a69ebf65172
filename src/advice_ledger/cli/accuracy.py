"""`accuracy` and `compare`: how often an engine is right, and whether another is right more often."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from advice_ledger.analysis.accuracy.comparison import CaseOptions
from advice_ledger.analysis.accuracy.estimate import Accuracy, AccuracySettings, GroupAccuracy, Reach
from advice_ledger.analysis.accuracy.prose import (
    REACH_WORDS,
    describe_change,
    describe_interval,
    describe_range,
    group_warnings,
    rare_words,
)
from advice_ledger.analysis.calibration.pairs import Labelling
from advice_ledger.analysis.filters import PairFilter
from advice_ledger.cli.flags import flags_for
from advice_ledger.cli.options import given, json_option, open_ledger
from advice_ledger.cli.output import Styled, figure, print_json, say, show_section, show_summary
from advice_ledger.cli.trends import full_option, pair_options, say_no_pairs, show_trend
from advice_ledger.files.plots.choosing import save_plot
from advice_ledger.text import plural, show

_HEADERS = ("Describes", "Calls", "Labelled", "Accuracy", "95% interval")


@click.command()
@flags_for(AccuracySettings)
@pair_options
@click.option(
    "--plot", type=click.Path(path_type=Path), metavar="FILE", help="Draw the trend: .png, .svg or .pdf."
)
@full_option
@json_option
def accuracy(plot: Path | None, full: bool, as_json: bool, **flags: Any) -> None:
    """Estimate how often the engine is right, over all of its calls, labelled or not.

    \b
    Example:
      advice-ledger accuracy
      advice-ledger accuracy --source model-v2 --every month
    """
    options = given(flags)
    if plot is not None and "every" not in options:
        raise click.UsageError("--plot draws a trend, so it needs --every")
    result = open_ledger().accuracy(**options)
    if plot is not None:
        save_plot(result, plot)
        say(f"Saved the plot to {plot}", err=True)
    if as_json:
        print_json(result)
    elif result.overall.calls:
        _show_accuracy(result, full=full)
    else:
        say_no_pairs(options, result.warnings)


def _show_accuracy(result: Accuracy, *, full: bool) -> None:
    show_summary(result.describe(), result.warnings)
    if result.every:
        show_trend(result.trend, full=full)
    elif result.groups:
        rows = [_row(each) for each in result.groups + result.ungrouped]
        show_section(f"By {result.group_by}", ["Group", *_HEADERS], rows, names=2, full=full)
    for warning in group_warnings(result):
        say()
        say(f"Warning: {warning.message}")
    _show_classes(result, full=full)
    if result.label == "agreement" and (rare := rare_words(result)):
        say()
        say(
            f"Few of the calls of {show(rare[0].word)} have a label. To draw equally from each word, run: "
            "advice-ledger review sample 100 --by engine_judgment"
        )
    elif result.label == "agreement" and result.overall.reach in (Reach.NONE, Reach.PARTIAL):
        say()
        say("To draw a random sample, run: advice-ledger review sample 100")


def _show_classes(result: Accuracy, *, full: bool) -> None:
    if len(result.classes) < 2:
        return
    rows = [
        (
            each.word,
            each.calls,
            figure(each.precision, ".1%"),
            describe_range(each.precision_interval),
            figure(each.recall, ".1%"),
            describe_range(each.recall_interval),
        )
        for each in result.classes
    ]
    headers = ["Word", "Calls", "Precision", "95% interval", "Recall", "95% interval"]
    show_section("Each word", headers, rows, names=1, full=full)
    say("Precision: how many of these calls are right. Recall: how many of these cases the engine finds.")
    mistakes_first = sorted(
        result.confusion, key=lambda each: (each.engine_judgment == each.truth, -each.estimated)
    )
    cells = [
        (each.engine_judgment, each.truth, each.labelled, round(each.estimated)) for each in mistakes_first
    ]
    headers = ["Engine said", "Truth", "Labelled", "Estimated calls"]
    show_section("Confusion table", headers, cells, names=2, full=full)


def _row(group: GroupAccuracy) -> Sequence[object]:
    reach = Styled(REACH_WORDS[group.reach], "yellow" if group.warnings else "")
    return [
        "(none)" if group.group is None else group.group,
        reach,
        group.calls,
        group.labelled,
        figure(group.accuracy, ".1%"),
        describe_interval(group),
    ]


@click.command()
@click.argument("first")
@click.argument("second")
@flags_for(CaseOptions, Labelling, PairFilter, without=["source"])
@click.option("--queue", type=int, metavar="N", help="Queue this many unlabelled disagreements for review.")
@full_option
@json_option
def compare(first: str, second: str, full: bool, as_json: bool, **flags: Any) -> None:
    """Compare two sources on the cases that they share, and list those that SECOND got worse.

    A case needs a label on only one of its pairs.

    \b
    Example:
      advice-ledger compare model-v1 model-v2 --on metadata.case_id
    """
    result = open_ledger().compare(first, second, **given(flags))
    if as_json:
        print_json(result)
        return
    show_summary(result.describe(), result.warnings)
    title = "On the shared cases" if result.paired else "On their own cases"
    show_section(title, ["Source", *_HEADERS], [_row(result.first), _row(result.second)], names=2, full=True)
    if result.groups:
        changes = [
            (
                "(none)" if each.group is None else each.group,
                describe_change(each),
                "yes" if each.warnings else "",
                each.first_calls,
            )
            for each in result.groups
        ]
        show_section(
            f"By {flags['by']}", ["Group", "Change", "Warning", "Calls"], changes, names=3, full=full
        )
    if result.worse:
        rows = [(each.case, each.truth, each.second_judgment, each.second_id) for each in result.worse]
        show_section(
            "Cases that got worse",
            ["Case", "Right call", "Second's call", "Its id"],
            rows,
            names=4,
            full=full,
        )
    if flags["queue"]:
        say()
        say(
            f"Queued {plural(len(result.queued), 'disagreement')}. Review those that wait, and compare again."
        )
    elif result.can_queue:
        say()
        say(
            f"To put its open disagreements first in the review queue, add: --queue {min(result.can_queue, 100)}"
        )
