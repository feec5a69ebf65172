"""`sync`."""

import click

from advice_ledger.cli.options import json_option, open_ledger
from advice_ledger.cli.output import print_json, print_table, progress, say, warn
from advice_ledger.results import to_plain
from advice_ledger.row_changes import RowChange
from advice_ledger.text import show


@click.command()
@click.argument("file")
@click.option("--dry-run", is_flag=True, help="Show the changes, and write nothing.")
@click.option("--full", is_flag=True, help="Read every row, whatever a cursor says.")
@click.option(
    "--allow-mass-retraction", is_flag=True, help="Go on even if over a tenth of more than 100 rows are gone."
)
@click.option(
    "--strict", is_flag=True, help="Stop at a row that cannot be stored, instead of leaving it out."
)
@json_option
def sync(file: str, as_json: bool, **flags: bool) -> None:
    """Mirror queries on another database, in one transaction.

    New rows are added, edited ones corrected, and with missing = "retract" deleted ones retracted. A subject
    that you have erased comes back, unless the queries leave it out. FILE is TOML:

    \b
      source = "sqlite:///plant.db"   # or source_env = "PLANT_URL"
      [observations]                  # a table for each kind, with the keys of an import's mapping
      query = "SELECT id, machine AS subject_id, ... FROM inspections"
      missing = "retract"             # the default is "keep"
      cursor = "updated_at"           # optional: read only the rows that have changed

    \b
    Example:
      advice-ledger sync plant.toml --dry-run
      advice-ledger sync plant.toml && advice-ledger regrade
    """
    with progress("Reading", "records") as show_progress:
        synced = open_ledger().sync(file, progress=show_progress, **flags)
    for warning in synced.warnings:
        warn(warning)
    if as_json:
        print_json(synced)
        return
    say(synced.describe())
    if synced.dry_run and synced.changes:
        say()
        print_table(["Change", "Record", "Fields"], map(_cells, synced.changes))
        if len(synced.changes) < (
            total := synced.added + synced.corrected + synced.retracted + synced.restored
        ):
            say(f"These are {len(synced.changes)} of {total:,} changes.")


def _cells(change: RowChange) -> list[str]:
    series = "" if change.subject_id is None else f" ({change.subject_id}, {change.check_key})"
    edits = (f"{name}: {_shown(old)} to {_shown(change.after[name])}" for name, old in change.before.items())
    return [change.action, f"{change.kind.noun} {change.id}{series}", "; ".join(edits)]


def _shown(value: object) -> str:
    return "empty" if value is None else show(to_plain(value))
