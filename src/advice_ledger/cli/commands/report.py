"""`report`: the overview and the decisions as one HTML file."""

import click

from advice_ledger.cli.options import json_option
from advice_ledger.cli.output import print_json, say
from advice_ledger.cli.session import given, open_ledger
from advice_ledger.text import plural


@click.command()
@click.argument("file")
@click.option("--limit", type=click.IntRange(min=1), help="List at most this many decisions (5000).")
@json_option
def report(file: str, limit: int | None, as_json: bool) -> None:
    """Write the overview and the decisions as one HTML page, to send to someone.

    The page has no script and loads nothing. It shows saved grades, so run `regrade` first.

    \b
    Example:
      advice-ledger report grades.html
    """
    written = open_ledger().report(file, **given({"limit": limit}))
    if as_json:
        print_json(written)
    elif written.listed < written.graded:
        say(f"Wrote {file}, with the first {written.listed:,} of {written.graded:,} decisions; see --limit.")
    else:
        say(f"Wrote {file}, with {plural(written.listed, 'decision')}.")


COMMANDS = (report,)
