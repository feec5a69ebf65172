"""Options of the commands that judge advice by its check or its source."""

from collections.abc import Callable
from typing import Any

import click

from advice_ledger.cli.options import combined


def by_option(default: str) -> Callable[[Any], Any]:
    choices = click.Choice(["source", "check", "check_key"])
    return click.option("--by", type=choices, metavar="source|check", help=f"What to group by ({default}).")


now_option = click.option("--now", metavar="INSTANT", help="Measure ages from here, not from the present.")

# These and the next arrive under the names of `TrackRecordSettings`.
score_options = combined(
    click.option(
        "--posture",
        type=click.Choice(["skip", "suppress"]),
        help="Little evidence tends to 0, or to 1 (skip).",
    ),
    click.option(
        "--half-life-days", type=float, metavar="X", help="A verdict's half-life; 0 for none (180)."
    ),
    click.option(
        "--saturation-runs", type=float, metavar="X", help="New verdicts that are evidence enough (10)."
    ),
    click.option("--min-runs", type=int, metavar="N", help="Verdicts needed for a score (3)."),
)

health_options = combined(
    click.option("--recent-n", type=int, metavar="N", help="Verdicts that count as recent (10)."),
    click.option(
        "--drift-threshold", type=float, metavar="X", help="A greater fall in success is drift (0.2)."
    ),
    click.option("--probation-runs", type=int, metavar="N", help="Verdicts that end probation (5)."),
    click.option("--success-bonus", type=float, metavar="X", help="On probation, a success adds this (0.1)."),
    click.option(
        "--failure-ceiling", type=float, metavar="X", help="And a failure caps health at this (0.5)."
    ),
    click.option(
        "--retire-threshold", type=float, metavar="X", help="Suggest retiring below this health (0.3)."
    ),
    click.option("--retire-min-runs", type=int, metavar="N", help="Verdicts needed to suggest that (10)."),
)
