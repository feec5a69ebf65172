"""`divergence`: where the engine and people disagree, and who was right."""

from typing import Any

import click

from advice_ledger.cli.options import json_option
from advice_ledger.cli.output import print_json, say
from advice_ledger.cli.pair_options import no_pairs_message, pair_filter_options, settings_and_filters
from advice_ledger.cli.session import open_ledger


@click.command()
@pair_filter_options
@click.option("--group-by", metavar="FIELD", help="A field such as source, or metadata.KEY (group).")
@click.option("--min-comparable-pairs", type=int, metavar="N", help="Pairs with both judgments needed (10).")
@click.option("--min-divergent-count", type=int, metavar="N", help="Disagreements needed (3).")
@click.option("--min-divergent-rate", type=float, metavar="X", help="Rate of disagreement needed (0.05).")
@click.option(
    "--min-resolved-divergent", type=int, metavar="N", help="Outcomes needed to say who was right (3)."
)
@click.option("--example-limit", type=int, metavar="N", help="Disagreements to list (10).")
@click.option("--full", is_flag=True, help="Show every row of long tables.")
@json_option
def divergence(full: bool, as_json: bool, **flags: Any) -> None:
    """Show where the engine and people disagree, and who was right.

    \b
    Example:
      advice-ledger divergence
      advice-ledger divergence --since 2026-01-01 --group-by source
    """
    from advice_ledger.cli.divergence_views import show_divergence

    settings, filters = settings_and_filters(flags)
    result = open_ledger().divergence(settings, **filters)
    if as_json:
        print_json(result)
    elif result.overall.total_pairs:
        show_divergence(result, group_by=settings.get("group_by", "group"), full=full)
    else:
        say(no_pairs_message(filters))


COMMANDS = (divergence,)
