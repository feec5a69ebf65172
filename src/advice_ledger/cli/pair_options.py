"""The filters that the commands about judgment pairs share."""

from collections.abc import Mapping
from typing import Any

import click

from advice_ledger.cli.options import combined
from advice_ledger.cli.session import given

_FILTERS = ("since", "until", "source", "group")

pair_filter_options = combined(
    click.option("--since", metavar="INSTANT", help="Only pairs judged at or after this date or instant."),
    click.option("--until", metavar="INSTANT", help="Only pairs judged before it."),
    click.option("--source", metavar="NAME", help="Only pairs from this source."),
    click.option("--group", metavar="NAME", help="Only pairs in this group."),
)


def settings_and_filters(flags: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    settings = given(flags)
    filters = {name: settings.pop(name) for name in _FILTERS if name in settings}
    return settings, filters


def no_pairs_message(filters: Mapping[str, Any]) -> str:
    if not filters:
        return "There are no judgment pairs yet. Load some with: advice-ledger import pairs.csv"
    undated = (
        " A time filter leaves out pairs with no judged_at." if filters.keys() & {"since", "until"} else ""
    )
    return f"No judgment pair matches.{undated}"
