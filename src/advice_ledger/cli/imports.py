"""`import`. Each flag that says how to read a file is a key of a mapping file too."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from advice_ledger.cli.options import combined, json_option, open_ledger, split_pair
from advice_ledger.cli.output import progress, reply, warn
from advice_ledger.files.importing.fields import split_field
from advice_ledger.files.importing.mapping import read_mapping_file
from advice_ledger.ledger.imports import Imported
from advice_ledger.text import listed, plural, show


def _repeated(flag: str, metavar: str, help: str) -> Callable[[Any], Any]:
    return click.option(flag, metavar=metavar, multiple=True, help=help)


def _choice(flag: str, choices: Sequence[str], help: str) -> Callable[[Any], Any]:
    return click.option(flag, type=click.Choice(choices, case_sensitive=False), help=help)


reading_options = combined(
    click.option("--mapping", metavar="FILE", help="A TOML file of the options below. Flags override it."),
    _repeated(
        "--rename",
        "COLUMN=FIELD",
        "Read a field from a column with another name, or a path such as judge.label.",
    ),
    _repeated("--set", "FIELD=VALUE", "Fill in a field wherever the file leaves it empty."),
    _repeated("--map", "[FIELD:]OLD=NEW", "Translate a value, as in Fail=bad."),
    _repeated("--build", "FIELD=TEMPLATE", "Make a field from columns, as in 'id={site}-{day}'."),
    _repeated("--drop", "COLUMN", "Do not keep a column as metadata; * matches several."),
    _choice("--period", ["start", "middle", "end"], "Where to place a year, quarter or month."),
    click.option("--timezone", metavar="ZONE", help="For times with no zone: Europe/Paris, UTC, +01:00."),
    _choice("--clock-change", ["earlier", "later"], "For a local time that repeats or is skipped."),
    _choice("--date-order", ["dmy", "mdy", "ymd"], "How to read 03/04/2026."),
    click.option(
        "--date-format",
        metavar="FORMAT",
        help="A strptime pattern, or excel, unix, unix-ms, unix-us or unix-ns.",
    ),
    _choice("--decimal", [".", ","], "The decimal mark."),
    click.option("--separator", metavar="CHARACTER", help="Or tab. By default the header shows it."),
    click.option("--encoding", metavar="NAME", help="By default UTF-8, UTF-16 or Windows-1252."),
    click.option("--sheet", metavar="NAME", help="Read only this sheet of a workbook."),
    click.option("--tidy", is_flag=True, help="Trim text, and mend no-break spaces and separate accents."),
)
_record_options = combined(
    _repeated("--bad-if", "RULE", "Derive the state from a number, as in 'latency > 250'."),
    _repeated("--wide", "COLUMN", "A column that is one check; * matches several."),
    click.option(
        "--confidence-scale", type=float, metavar="TOP", help="For confidences from 0 to TOP, such as 100."
    ),
    click.option(
        "--confidence-of", metavar="LABEL", help="The confidence is the probability of this label of two."
    ),
    click.option("--in-force", metavar="COLUMN", help="Derive advice and decisions too, from this flag."),
    click.option("--dismissed-at", metavar="DATE", help="The decision's date where it is never in force."),
)


def mapping_from(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the saved mapping, if there is one, with the flags laid over it."""
    typed = {
        name: value for name, value in flags.items() if value not in (None, (), "") and value is not False
    }
    saved = read_mapping_file(typed.pop("mapping")) if "mapping" in typed else {}
    for name in typed.keys() & {"set", "build"}:
        typed[name] = dict(split_pair(f"--{name}", each) for each in typed[name])
    if "rename" in typed:
        typed["rename"] = _renames(typed["rename"])
    if "map" in typed:
        typed["map"] = _translations(typed["map"])
    return dict(_overlaid(saved, typed))


def _renames(texts: Sequence[str]) -> dict[str, list[str]]:
    renames: dict[str, list[str]] = {}
    for text in texts:
        column, field = split_pair("--rename", text, str.rpartition)
        renames.setdefault(column, []).append(field)
    return renames


def _translations(texts: Sequence[str]) -> dict[str, dict[str, str]]:
    translations: dict[str, dict[str, str]] = {}
    for text in texts:
        old, new = split_pair("--map", text, str.rpartition)
        field, old = split_field(old, new)
        if field is None:
            raise click.BadParameter(
                f"name the field, as in {show('human_judgment:' + text)}", param_hint="--map"
            )
        translations.setdefault(field, {})[old] = new
    return translations


def _overlaid(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _overlaid(under.get(key), value) for key, value in over.items()}
    return over


_KINDS = ["recommendations", "decisions", "observations", "pairs"]


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--kind", type=click.Choice(_KINDS, case_sensitive=False), help="If neither the name nor the header says."
)
@click.option("--update", is_flag=True, help="Correct the stored record where a row of its id differs.")
@click.option("--dry-run", is_flag=True, help="Report what would happen, and write nothing.")
@click.option("--rejects", metavar="FILE", help="Load the good rows, and save the others here with reasons.")
@click.option(
    "--commit-every",
    type=click.IntRange(min=1),
    metavar="N",
    help="Commit every N lines, so that other writers wait less.",
)
@json_option
@reading_options
@_record_options
def import_(
    paths: tuple[str, ...],
    update: bool,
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
            update=update,
            dry_run=dry_run,
            rejects=rejects,
            commit_every=commit_every,
            progress=show_progress,
        )
    for warning in imported.warnings:
        warn(warning)
    counts = {"added": imported.added, "duplicates": imported.duplicates}
    counts |= {"corrected": imported.corrected} if update else {}
    counts |= {"rejected": imported.rejected} if rejects else {}
    reply(as_json, counts, _describe(imported, rejects))


def _describe(imported: Imported, rejects: str | None) -> str:
    kinds = [plural(count, kind.noun) for kind, count in imported.added_by_kind.items() if count]
    added = listed(kinds) if kinds else plural(imported.added, "record")
    duplicates = f"; {plural(imported.duplicates, 'duplicate')}" if imported.duplicates else ""
    if imported.corrected:
        added += f" and {'correct' if imported.dry_run else 'corrected'} {imported.corrected:,}"
    rejected = plural(imported.rejected, "row")
    if imported.dry_run:
        refusal = f" Would reject {rejected}." if imported.rejected else ""
        return f"Would add {added}{duplicates}.{refusal} Nothing was written."
    return f"Added {added}{duplicates}." + (
        f" Rejected {rejected}; see {rejects}." if imported.rejected else ""
    )
