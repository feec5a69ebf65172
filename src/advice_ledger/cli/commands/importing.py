"""`import`: files and folders of records."""

from typing import TYPE_CHECKING, Any

import click

from advice_ledger.cli.mapping_flags import mapping_from, mapping_options
from advice_ledger.cli.options import json_option
from advice_ledger.cli.output import print_json, progress, say, warn
from advice_ledger.cli.session import open_ledger
from advice_ledger.text import listed, plural

if TYPE_CHECKING:
    from advice_ledger.ledger.import_run import Imported

_KINDS = ["recommendations", "decisions", "observations", "pairs"]


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--kind", type=click.Choice(_KINDS, case_sensitive=False), help="If neither the name nor the header says."
)
@click.option("--dry-run", is_flag=True, help="Report what would happen, and write nothing.")
@click.option("--rejects", metavar="FILE", help="Load the good rows, and save the others here with reasons.")
@click.option(
    "--commit-every",
    type=click.IntRange(min=1),
    metavar="N",
    help="Commit every N lines, so that other writers wait less.",
)
@json_option
@mapping_options
def import_(
    paths: tuple[str, ...],
    dry_run: bool,
    rejects: str | None,
    commit_every: int | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Load records from files or folders, in one transaction.

    Reads CSV, TSV, JSON, JSON Lines, Excel and Parquet, gzipped or not; - is standard input. A folder gives
    its recommendations, decisions, observations and pairs files, or the ledger that `export` wrote there.
    Rows that are already stored count as duplicates, so it is safe to run again.

    \b
    Example:
      advice-ledger import exports/
      advice-ledger import checks.xlsx --rename Host=subject_id --rename When=observed_at \\
        --rename Result=state --map Pass=good --map Fail=bad --set check_key=backup \\
        --timezone Europe/Paris --dry-run
    """
    mapping = mapping_from(flags)
    with progress("Importing", "records") as show_progress:
        imported = open_ledger().import_files(
            paths,
            mapping=mapping,
            dry_run=dry_run,
            rejects=rejects,
            commit_every=commit_every,
            progress=show_progress,
        )
    for warning in imported.warnings:
        warn(warning)
    if as_json:
        counts = {"added": imported.added, "duplicates": imported.duplicates}
        print_json(counts | ({"rejected": imported.rejected} if rejects else {}))
    else:
        say(_describe(imported, rejects))


def _describe(imported: "Imported", rejects: str | None) -> str:
    kinds = [plural(count, kind.noun) for kind, count in imported.added_by_kind.items() if count]
    added = listed(kinds) if kinds else plural(imported.added, "record")
    duplicates = f"; {plural(imported.duplicates, 'duplicate')}" if imported.duplicates else ""
    rejected = plural(imported.rejected, "row")
    if imported.dry_run:
        refusal = f" Would reject {rejected}." if imported.rejected else ""
        return f"Would add {added}{duplicates}.{refusal} Nothing was written."
    return f"Added {added}{duplicates}." + (
        f" Rejected {rejected}; see {rejects}." if imported.rejected else ""
    )


COMMANDS = (import_,)
