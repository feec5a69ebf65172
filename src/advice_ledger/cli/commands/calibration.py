"""`calibration`: whether the engine's confidence means anything."""

from pathlib import Path
from typing import Any

import click

from advice_ledger.cli.options import json_option
from advice_ledger.cli.output import print_json, say
from advice_ledger.cli.pair_options import no_pairs_message, pair_filter_options, settings_and_filters
from advice_ledger.cli.session import open_ledger


@click.command()
@click.option(
    "--label",
    type=click.Choice(["agreement", "outcome"]),
    default="agreement",
    help="Correct means that the human agreed (the default), or that the later outcome did.",
)
@pair_filter_options
@click.option(
    "--window-days", type=float, metavar="X", help="Only pairs judged in this many days up to --now."
)
@click.option("--now", metavar="INSTANT", help="Where that window ends (the present).")
@click.option(
    "--include-auto-accepted", is_flag=True, help="Count automatic accepts, which no person checked."
)
@click.option("--bin-count", "--bins", type=int, metavar="N", help="How many bins (10).")
@click.option(
    "--binning", type=click.Choice(["equal-width", "equal-count"]), help="How to cut them (equal-width)."
)
@click.option(
    "--target-accuracy", type=float, metavar="X", help="The accuracy that a threshold must show (0.95)."
)
@click.option("--min-bin-samples", type=int, metavar="N", help="Samples needed in each bin above it (30).")
@click.option(
    "--plot", type=click.Path(path_type=Path), metavar="FILE", help="Draw the curve: .png, .svg or .pdf."
)
@click.option("--full", is_flag=True, help="Show every row of long tables.")
@json_option
def calibration(label: str, plot: Path | None, full: bool, as_json: bool, **flags: Any) -> None:
    """Compare the engine's confidence with how often it was correct.

    The suggested threshold is advice: it changes no setting and accepts nothing.

    \b
    Example:
      advice-ledger calibration --plot reliability.png
      advice-ledger calibration --label outcome --binning equal-count --source model-v2
    """
    from advice_ledger.cli.calibration_views import show_calibration
    from advice_ledger.files.plot import save_reliability_plot

    settings, filters = settings_and_filters(flags)
    if "now" in settings and "window_days" not in settings:
        raise click.UsageError("--now ends a window, so it needs --window-days; for a fixed end, use --until")
    result = open_ledger().calibration(settings, label=label, **filters)
    if plot is not None:
        save_reliability_plot(result, plot)
        say(f"Saved the plot to {plot}", err=True)
    if as_json:
        print_json(result)
    elif result.sample_count or result.skipped_count:
        show_calibration(result, full=full)
    else:
        say(no_pairs_message(filters))


COMMANDS = (calibration,)
