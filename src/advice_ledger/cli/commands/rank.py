"""`rank`: whether the best source, check or item of a file stands clear of the rest."""

from collections.abc import Mapping
from typing import Any

import click

from advice_ledger.cli.options import json_option
from advice_ledger.cli.output import print_json, warn
from advice_ledger.cli.session import given, open_ledger
from advice_ledger.cli.source_options import by_option, now_option, score_options

_RANKING_FLAGS = ("strategy", "threshold", "shortlist_band")
_FILE_FLAGS = ("id_column", "score_column", "encoding", "decimal")


@click.command()
@click.argument("file", required=False)
@click.option(
    "--strategy",
    type=click.Choice(["margin", "ratio"]),
    help="Measure the lead as a difference, or as a share of the top score (margin).",
)
@click.option("--threshold", type=float, metavar="X", help="The least lead that is clear (0.05).")
@click.option("--shortlist-band", type=float, metavar="X", help="Shortlist scores this near the top (0.1).")
@by_option("source")
@now_option
@score_options
@click.option("--id-column", metavar="NAME", help="The file's column of names (id).")
@click.option("--score-column", metavar="NAME", help="The file's column of scores (score).")
@click.option("--encoding", metavar="NAME", help="The file's encoding, if it is not found by itself.")
@click.option("--decimal", type=click.Choice([".", ","]), help="Its decimal mark, if that is ambiguous.")
@json_option
def rank(file: str | None, as_json: bool, **flags: Any) -> None:
    """Say whether the best source, check or item is a clear winner.

    It ranks the ledger's track records, or else FILE: a table of id and score in any format that import
    reads, or - for standard input. A file needs no ledger.

    \b
    Example:
      advice-ledger rank --by check
      advice-ledger rank scores.csv --strategy ratio
    """
    from advice_ledger.analysis.ranking import ranking_confidence
    from advice_ledger.cli.track_record_views import show_ranking

    settings = {name: flags.pop(name) for name in _RANKING_FLAGS}
    file_flags = given({name: flags.pop(name) for name in _FILE_FLAGS})
    if file is None:
        _refuse(file_flags, "needs a FILE")
        by, now = flags.pop("by") or "source", flags.pop("now")
        ranking: Any = open_ledger().rank(settings, by=by, now=now, track_record_settings=flags)
    else:
        from advice_ledger.files.scores import read_scores

        _refuse(given(flags), "is for the ledger's track records, not for a FILE")
        ranking = ranking_confidence(read_scores(file, warn, **file_flags), settings)
    (print_json if as_json else show_ranking)(ranking)


def _refuse(flags: Mapping[str, Any], reason: str) -> None:
    if flags:
        raise click.UsageError(f"--{next(iter(flags)).replace('_', '-')} {reason}")


COMMANDS = (rank,)
