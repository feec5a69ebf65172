"""`export` and `report`: the ledger as a folder that `import` restores, or as one HTML file."""

from typing import Any

import click

from advice_ledger.analysis.effect.settings import EffectSettings, ForWhom
from advice_ledger.cli.flags import flags_for
from advice_ledger.cli.options import given, json_option, open_ledger
from advice_ledger.cli.output import print_json, progress, reply, say
from advice_ledger.ledger.report import MOST_LISTED
from advice_ledger.text import plural


@click.command()
@click.argument("folder", metavar="DIR")
@json_option
def export(folder: str, as_json: bool) -> None:
    """Write the whole ledger to a new or empty folder.

    It holds snapshots, retractions, rulings and reviews too, but no tokens or webhooks. `import` restores it
    into an empty database of either kind.

    \b
    Example:
      advice-ledger export backup
      advice-ledger --db postgresql://localhost/app import backup
    """
    with progress("Exporting", "rows") as show_progress:
        exported = open_ledger().export(folder, progress=show_progress)
    records, rows = plural(exported.records, "record"), plural(exported.rows, "row")
    reply(as_json, exported, f"Exported {records} ({rows} in all) to {folder}.")


@click.command()
@click.argument("file")
@click.option(
    "--limit", type=click.IntRange(min=1), help=f"List at most this many decisions ({MOST_LISTED})."
)
@flags_for(EffectSettings, ForWhom)
@json_option
def report(file: str, as_json: bool, **options: Any) -> None:
    """Write what to stop, keep and find out as one HTML page, with the decisions as an appendix.

    The page has no script and loads nothing. Its verdicts are the saved ones, so run `regrade` first.

    \b
    Example:
      advice-ledger report grades.html
    """
    written = open_ledger().report(file, **given(options))
    if as_json:
        print_json(written)
    elif written.listed == (options["limit"] or MOST_LISTED) < written.graded:
        say(f"Wrote {file}, with the first {written.listed:,} of {written.graded:,} decisions; see --limit.")
    elif not written.listed:
        say(f"Wrote {file}.")
    else:
        say(f"Wrote {file}, with {plural(written.listed, 'decision')}.")
