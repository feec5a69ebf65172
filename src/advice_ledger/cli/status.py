"""`refresh` and `status`: keeping a ledger up to date, and asking what needs a person."""

import sys

import click

from advice_ledger.cli.options import json_option, open_ledger
from advice_ledger.cli.output import print_json, say, warn
from advice_ledger.text import show


@click.command()
@click.argument("syncs", metavar="[SYNC.toml]...", nargs=-1)
@click.option("--report", metavar="FILE", help="Also write the report to this HTML file.")
@click.option(
    "--send-to", metavar="WEBHOOK", multiple=True, help="Send the report to this webhook. Repeatable."
)
@json_option
def refresh(syncs: tuple[str, ...], report: str | None, send_to: tuple[str, ...], as_json: bool) -> None:
    """Sync, regrade, save the answers, check the gates, and send what is queued.

    This is the one command for a scheduler. If a step fails the others still run, and the exit status is 1.

    \b
    Example:
      advice-ledger refresh plant.toml
      advice-ledger refresh plant.toml --report weekly.html --send-to managers
    """
    done = open_ledger().refresh(*syncs, report=report, send_to=send_to or None)
    for synced in done.synced:
        for warning in synced.warnings:
            warn(f"in the sync {show(synced.name)}, {warning}")
    if as_json:
        print_json(done)
    else:
        for synced in done.synced:
            say(f"{synced.name}: {synced.describe()}")
        say(done.describe())
        if done.report:
            say(f"Wrote {report}.")
    for step, error in done.errors.items():
        for line in f"Error: {step} failed: {error}".splitlines():
            say(line, err=True)
    if done.errors:
        sys.exit(1)


@click.command()
@click.option("--forget-sync", metavar="NAME", help="First take a failing sync that is retired off the list.")
@json_option
def status(forget_sync: str | None, as_json: bool) -> None:
    """List what needs a person, each with its next step. The exit status is 1 if anything does.

    \b
    Example:
      advice-ledger status
    """
    ledger = open_ledger()
    if forget_sync is not None:
        ledger.forget_sync_failure(forget_sync)
    found = ledger.status()
    if as_json:
        print_json(found)
    else:
        say(found.describe(), bold=True)
        for need in found.needs:
            say()
            say(need.summary)
            say(f"  Next: {need.next_step}")
            say(f"  advice-ledger {need.command}")
        if found.behind and found.answers_as_of:
            say()
            say(
                f"The answers are those of {found.answers_as_of:%Y-%m-%d %H:%M} UTC. For newer ones, run refresh."
            )
    if found.needs:
        sys.exit(1)
