"""`grade`, `regrade`, `history` and `verify`."""

from typing import Any

import click

from advice_ledger.cli.options import grade_settings_options, json_option
from advice_ledger.cli.output import print_json, print_json_list, print_table, progress, say
from advice_ledger.cli.session import open_ledger
from advice_ledger.text import plural, show


@click.command()
@click.argument("decision_id", metavar="ID")
@click.option("--as-of", metavar="INSTANT", help="Use only what had been recorded by then. Saves nothing.")
@click.option("--dry-run", is_flag=True, help="Only look; save no snapshot.")
@grade_settings_options
@json_option
def grade(decision_id: str, as_of: str | None, dry_run: bool, as_json: bool, **settings: Any) -> None:
    """Grade one decision, and explain the verdict.

    \b
    Example:
      advice-ledger grade dec-1
      advice-ledger grade dec-1 --as-of 2026-03-01T09:00:00Z
    """
    from advice_ledger.cli.grade_views import show_snapshot

    snapshot = open_ledger(settings).grade(decision_id, save=not dry_run, as_of=as_of)
    (print_json if as_json else show_snapshot)(snapshot)


@click.command()
@click.option("--all", "everything", is_flag=True, help="Grade every decision, stale or not.")
@click.option("--dry-run", is_flag=True, help="List the verdicts that would change, and save nothing.")
@grade_settings_options
@json_option
def regrade(everything: bool, dry_run: bool, as_json: bool, **settings: Any) -> None:
    """Grade the decisions whose readings or settings changed.

    \b
    Example:
      advice-ledger regrade
      advice-ledger regrade --dry-run --result-days 90
    """
    from advice_ledger.cli.grade_views import show_regraded

    with progress("Grading", "decisions") as report:
        result = open_ledger(settings).regrade(all=everything, dry_run=dry_run, progress=report)
    (print_json if as_json else show_regraded)(result)


@click.command()
@click.argument("decision_id", metavar="ID")
@json_option
def history(decision_id: str, as_json: bool) -> None:
    """List one decision's grades, and why each changed.

    \b
    Example:
      advice-ledger history dec-1
    """
    from advice_ledger.cli.grade_views import show_history

    snapshots = open_ledger().history(decision_id)
    if as_json:
        print_json_list(snapshots)
    elif snapshots:
        show_history(snapshots)
    else:
        say(f"Decision {show(decision_id)} has not been graded yet; run: advice-ledger regrade")


@click.command()
@json_option
def verify(as_json: bool) -> None:
    """Recompute every snapshot, and name each that differs.

    The exit status is 1 if any does.

    \b
    Example:
      advice-ledger verify
    """
    with progress("Verifying", "snapshots") as report:
        result = open_ledger().verify(progress=report)
    if as_json:
        print_json(result)
    elif result.ok:
        say(
            f"Checked {plural(result.checked, 'snapshot')}: each can be recomputed from the rows that it saw."
        )
    else:
        rows = [(each.decision_id, each.number, "; ".join(each.differences)) for each in result.mismatches]
        print_table(["Decision", "Snapshot", "Difference"], rows)
    if not result.ok:
        raise click.ClickException(f"{plural(len(result.mismatches), 'snapshot')} cannot be recomputed")


COMMANDS = (grade, regrade, history, verify)
