"""`accuracy` and `compare`: how often an engine is right, and whether another is right more often."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from advice_ledger.analysis.accuracy.estimate import Accuracy, GroupAccuracy, Reach
from advice_ledger.analysis.accuracy.prose import (
    REACH_WORDS,
    describe_interval,
    describe_range,
    group_warnings,
    rare_words,
)
from advice_ledger.cli.options import (
    given,
    json_option,
    no_pairs_message,
    open_ledger,
    pair_filter_options,
    settings_and_filters,
)
from advice_ledger.cli.output import Styled, figure, print_json, say, show_section, show_summary
from advice_ledger.cli.trends import every_option, full_option, group_by_option, label_option, show_trend
from advice_ledger.ledger.plots import save_plot
from advice_ledger.text import plural, show

_HEADERS = ("Describes", "Calls", "Labelled", "Accuracy", "95% interval")


@click.command()
@label_option
@pair_filter_options
@group_by_option
@every_option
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
    settings, filters = settings_and_filters(flags)
    if plot is not None and "every" not in settings:
        raise click.UsageError("--plot draws a trend, so it needs --every")
    result = open_ledger().accuracy(**settings, **filters)
    if plot is not None:
        save_plot(result, plot)
        say(f"Saved the plot to {plot}", err=True)
    if as_json:
        print_json(result)
    elif result.overall.calls:
        _show_accuracy(result, full=full)
    else:
        say(no_pairs_message(filters))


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
@click.option("--on", metavar="FIELD", help="What names a case: metadata.KEY or group (metadata.case_id).")
@label_option
@click.option("--since", metavar="INSTANT", help="Only calls made at or after this date or instant.")
@click.option("--until", metavar="INSTANT", help="Only calls made before it.")
@click.option("--group", metavar="NAME", help="Only calls in this group.")
@click.option("--limit", type=int, metavar="N", help="List at most this many cases that got worse (1000).")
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
