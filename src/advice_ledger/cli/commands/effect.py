"""`effect`: adopters against dismissers."""

from typing import Any

import click

from advice_ledger.cli.options import grade_settings_options, json_option
from advice_ledger.cli.output import print_json
from advice_ledger.cli.session import given, open_ledger
from advice_ledger.cli.source_options import by_option


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@by_option("check")
@click.option("--min-per-arm", type=int, metavar="N", help="Subjects needed in each arm (10).")
@click.option("--alpha", type=float, metavar="X", help="The interval's error rate (0.05).")
@grade_settings_options
@json_option
def effect(
    names: tuple[str, ...],
    by: str | None,
    min_per_arm: int | None,
    alpha: float | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Compare those who adopted advice with those who dismissed it.

    It reports on every check or source, or on those named, from the readings as they are now. The floors on
    bad and on exposed readings are not applied, since they would select by outcome.

    \b
    Example:
      advice-ledger effect
      advice-ledger effect --by source --result-days 90
    """
    from advice_ledger.cli.effect_views import show_effects

    options = given({"by": by, "groups": names or None, "min_per_arm": min_per_arm, "alpha": alpha})
    (print_json if as_json else show_effects)(open_ledger(settings).effect(**options))


COMMANDS = (effect,)
