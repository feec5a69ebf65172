"""`review sample` and `review samples`: pairs drawn at random, whose labels speak for the rest."""

from typing import Any

import click

from advice_ledger.analysis.accuracy.samples import DrawnSample
from advice_ledger.cli.options import json_option, open_ledger
from advice_ledger.cli.output import print_json, print_json_list, print_table, say


@click.command()
@click.argument("size", type=int)
@click.option("--source", metavar="NAME", help="Only pairs from this source.")
@click.option("--group", metavar="NAME", help="Only pairs in this group.")
@click.option("--seed", type=int, metavar="N", help="Draw the same pairs from the same queue.")
@click.option("--name", metavar="NAME", help="What to call the sample (sample-1, and so on).")
@click.option(
    "--by", type=click.Choice(["engine_judgment"]), help="Draw equally from each of the engine's words."
)
@json_option
def sample(size: int, as_json: bool, **flags: Any) -> None:
    """Draw SIZE waiting pairs at random, and put them first in the queue.

    \b
    Example:
      advice-ledger review sample 100 --source model-v2
    """
    reviews = open_ledger().reviews
    drawn = DrawnSample.of(reviews.sample(size, **flags), reviews.sample_of)
    if as_json:
        print_json(drawn)
    elif drawn.sample:
        say(f"{drawn.sample.describe()} Review them, and then run: advice-ledger accuracy")


@click.command()
@click.option("--limit", type=int, default=50, help="At most this many (50).")
@json_option
def samples(limit: int, as_json: bool) -> None:
    """List the samples, newest first.

    \b
    Example:
      advice-ledger review samples
    """
    found = open_ledger().reviews.samples(limit=limit)
    if as_json:
        print_json_list(found)
    elif found:
        headers = ["Sample", "Source", "Group", "By", "Drawn", "From", "Waiting"]
        rows = [
            (each.name, each.source, each.group, each.by, each.size, each.drawn_from, each.waiting)
            for each in found
        ]
        print_table(headers, rows, right=headers[4:])
    else:
        say("There are no samples yet. Draw one with: advice-ledger review sample 100")
