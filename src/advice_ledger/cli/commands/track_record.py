"""`track-record`: how each source's adopted advice has turned out."""

from typing import Any

import click

from advice_ledger.cli.options import json_option
from advice_ledger.cli.output import print_json
from advice_ledger.cli.session import open_ledger
from advice_ledger.cli.source_options import by_option, health_options, now_option, score_options


@click.command("track-record")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@by_option("source")
@click.option("--pool", is_flag=True, help="On probation, also score with others' advice on the same checks.")
@click.option("--pool-with", metavar="NAME", multiple=True, help="Or with this one's record; repeatable.")
@now_option
@score_options
@health_options
@json_option
def track_record(
    names: tuple[str, ...],
    by: str | None,
    pool: bool,
    pool_with: tuple[str, ...],
    now: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Score sources or checks by the verdicts on their adopted advice.

    Holding is a success and not-holding a failure; refusals are left out and counted. A decision that is
    stale or has no grade yet is graded on the spot, and nothing is saved.

    \b
    Example:
      advice-ledger track-record
      advice-ledger track-record --by check --posture suppress --half-life-days 30
      advice-ledger track-record model-v2 --pool-with model-v1
    """
    from advice_ledger.cli.track_record_views import show_track_records

    ledger = open_ledger()
    records = ledger.track_record(
        settings, by=by or "source", groups=names or None, pool=pool_with or pool, now=now
    )
    (print_json if as_json else show_track_records)(records)


COMMANDS = (track_record,)
