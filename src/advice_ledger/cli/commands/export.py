"""`export`: the whole ledger, as a folder that `import` restores."""

import click

from advice_ledger.cli.options import json_option
from advice_ledger.cli.output import print_json, progress, say
from advice_ledger.cli.session import open_ledger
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
    if as_json:
        print_json(exported)
    else:
        say(
            f"Exported {plural(exported.records, 'record')} ({plural(exported.rows, 'row')} in all) to {folder}."
        )


COMMANDS = (export,)
