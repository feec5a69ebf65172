"""`db`: the database's schema."""

import sys

import click

from advice_ledger.cli.options import json_option, open_ledger
from advice_ledger.cli.output import reply

_STATES = {
    "missing": "There is no ledger at {database} yet. The first import, or `db upgrade`, sets one up.",
    "older": "The ledger at {database} has schema {revision}, and this release needs {head}. Run `db upgrade`.",
    "current": "The ledger at {database} is up to date, at schema {revision}.",
    "newer": "The ledger at {database} has schema {revision}, newer than this release ({head}).",
}


@click.group()
def db() -> None:
    """Set up, inspect and upgrade the database.

    \b
    Example:
      advice-ledger --db postgresql://localhost/app db upgrade
    """


@db.command()
@click.option("--sql", is_flag=True, help="Print the SQL, and run none of it.")
@json_option
def upgrade(sql: bool, as_json: bool) -> None:
    """Create the ledger's tables, or bring them up to this release.

    \b
    Example:
      advice-ledger db upgrade
      advice-ledger db upgrade --sql > upgrade.sql
    """
    ledger = open_ledger()
    if sql:
        click.echo(ledger.upgrade_sql(), nl=False)
    else:
        _show(ledger.upgrade().to_dict(), as_json)


@db.command()
@json_option
def status(as_json: bool) -> None:
    """Say which schema the database has.

    The exit status is 1 unless this release can use it as it is.

    \b
    Example:
      advice-ledger db status
    """
    found = open_ledger().schema_status()
    _show(found.to_dict(), as_json)
    if found.state != "current":
        sys.exit(1)


@db.command()
@click.option(
    "--shard-count", type=click.IntRange(min=1), help="How many shards; by default Citus's setting."
)
@json_option
def distribute(shard_count: int | None, as_json: bool) -> None:
    """Spread the observations over a Citus cluster, by subject.

    Run it on the coordinator, as the tables' owner. Writers wait until it is done.

    \b
    Example:
      advice-ledger --db postgresql://coordinator/app db distribute --shard-count 64
    """
    changed = open_ledger().distribute(shard_count=shard_count)
    said = "The ledger is now distributed by subject." if changed else "The ledger was distributed already."
    reply(as_json, {"distributed": True, "changed": changed}, said)


def _show(status: dict[str, str], as_json: bool) -> None:
    reply(as_json, status, _STATES[status["state"]].format(**status))
