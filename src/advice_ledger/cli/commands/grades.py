"""`grades`: the latest grade of each decision."""

from typing import TYPE_CHECKING, Any

import click

from advice_ledger.cli.options import json_option
from advice_ledger.cli.output import print_json, print_json_list, say
from advice_ledger.cli.session import given, open_ledger
from advice_ledger.text import plural

if TYPE_CHECKING:
    from advice_ledger.ledger import Ledger

_ROWS_IN_A_TABLE = 100


@click.command()
@click.option("--verdict", type=click.Choice(["holding", "not-holding", "refused"]))
@click.option("--finding", type=click.Choice(["improved", "worsened", "inconclusive"]))
@click.option("--status", type=click.Choice(["adopted", "dismissed"]))
@click.option("--subject", "subject_id", metavar="ID", help="Only this subject.")
@click.option("--check", "check_key", metavar="KEY", help="Only this check.")
@click.option("--source", metavar="NAME", help="Only advice from this source.")
@click.option(
    "--search", metavar="TEXT", help="Only where an id, the subject, the check or the source has this."
)
@click.option(
    "--stale/--fresh", default=None, help="Only grades that `regrade` would look at again, or would not."
)
@click.option("--changed-since", metavar="INSTANT", help="Only grades saved at or after this instant.")
@click.option("--after", metavar="ID", help="Start after this decision.")
@click.option(
    "--limit", type=click.IntRange(min=1), help=f"At most this many; a table shows {_ROWS_IN_A_TABLE}."
)
@click.option("--counts", is_flag=True, help="Only count them, by verdict and refusal code.")
@click.option("--output", metavar="FILE", help="Write them to a .csv or .xlsx file.")
@json_option
def grades(
    after: str | None, limit: int | None, counts: bool, output: str | None, as_json: bool, **flags: Any
) -> None:
    """List the latest grade of each decision.

    \b
    Example:
      advice-ledger grades --verdict not-holding --status adopted
      advice-ledger grades --counts
      advice-ledger grades --output grades.xlsx
    """
    if counts and output is not None:
        raise click.UsageError("--counts and --output cannot be combined.")
    ledger, filters = open_ledger(), given(flags)
    if output is not None:
        _report_written(ledger.write_grades(output, after=after, limit=limit, **filters), output, as_json)
    elif counts and as_json:
        print_json(ledger.grade_counts(**filters))
    elif counts:
        _show_summary(ledger, filters)
    elif as_json:
        print_json_list(ledger.iter_grades(after=after, limit=limit, **filters))
    else:
        _show_page(ledger, filters, after, limit or _ROWS_IN_A_TABLE)


def _report_written(count: int, path: str, as_json: bool) -> None:
    if as_json:
        print_json({"path": path, "grades": count})
    else:
        say(f"Wrote {plural(count, 'grade')} to {path}.")


def _show_page(ledger: "Ledger", filters: dict[str, Any], after: str | None, limit: int) -> None:
    from advice_ledger.cli.grade_views import show_backlog, show_grades

    found = ledger.grades(after=after, limit=limit + 1, **filters)
    if not found:
        say("No grade matches." if filters or after else "There are no grades yet.")
        show_backlog(ledger.grade_counts())
        return
    show_grades(found[:limit])
    if len(found) > limit:
        say(f"These are the first {limit:,}. See more with --after and the last id, --limit or --json.")
    say()
    _show_summary(ledger, filters)


def _show_summary(ledger: "Ledger", filters: dict[str, Any]) -> None:
    from advice_ledger.cli.grade_views import show_backlog, show_counts

    counts = ledger.grade_counts(**filters)
    show_counts(counts)
    show_backlog(counts)


COMMANDS = (grades,)
