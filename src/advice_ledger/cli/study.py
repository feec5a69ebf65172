"""`study`: the answer from one table, with no ledger."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.study.results import COHORT_CAVEAT, ONE_LOOK_NOTE, StudyResult, as_answers
from advice_ledger.analysis.study.settings import NEED_A_LEDGER, StudySettings
from advice_ledger.cli.effect import say_finding
from advice_ledger.cli.flags import flags_for
from advice_ledger.cli.options import given, json_option
from advice_ledger.cli.output import print_json, say
from advice_ledger.errors import InvalidValueError
from advice_ledger.files import study as studies
from advice_ledger.files.study.tables import HowToRead

_TABLE = ("arm", "control", "outcome", "randomised", "before", "adjust_for", "subject", "by")
# Users' own words are in quotes, and stay as they are.
_QUOTED_OR_OPTION = re.compile(
    r"(?<!\w)'[^']*'|(adjust_for|accept_warnings|cost_per_\w+|(?<=them as )\w+|randomised(?=\.))"
)


@click.command()
@click.argument("file")
@flags_for(
    StudySettings, HowToRead, without=NEED_A_LEDGER, first=_TABLE, required=("arm", "outcome"), split=False
)
@click.option("--report", metavar="FILE", help="Also write the answers as one HTML page.")
@click.option("--plot", type=click.Path(path_type=Path), help="Also draw them, as .png, .svg or .pdf.")
@json_option
def study(file: str, plot: Path | None, as_json: bool, **options: Any) -> None:
    """Say what an experiment or a cohort shows, from one table with a row for each subject.

    It needs no ledger and no dates. Unless the arms were --randomised, a finding needs --before or --adjust-for.

    \b
    Example:
      advice-ledger study mail.csv --arm treatment --control "No E-Mail" --outcome spend --randomised
      advice-ledger study cohort.csv --arm quit --outcome weight_gain --adjust-for age,sex
    """
    try:
        results = studies.study(file, **given(options))
    except InvalidValueError as error:
        raise click.ClickException(_with_flags(str(error))) from error
    if plot is not None:
        from advice_ledger.files.plots.choosing import save_plot

        save_plot(results, plot)
    (print_json if as_json else _show)(results)


def _show(results: Sequence[StudyResult]) -> None:
    """A warning that is about every result is said once, at the end."""
    answers = as_answers(results)
    shared = [note for note in answers[0].notes if all(note in each.notes for each in answers)]
    for each, result in zip(answers, results, strict=True):
        say_finding(each.title or "", result)
        lines = (
            f"{prose.ACTIONS[each.action]}. {each.why}" * (each.net is not None or result.in_doubt),
            each.how_much,
            each.how_we_know,
            prose.say_balance(result),
            each.worth if result.settings.cost_per_unit is not None else None,
            _with_flags(each.what_next or ""),
            *(f"Warning: {note}" for note in each.notes if note not in shared),
        )
        for line in filter(None, lines):
            say(f"  {line}")
        if each.difference:
            say()
            say(each.difference)
        say()
    for note in shared:
        say(f"Warning: {note}")
    if any(each.interval for each in results):
        say(prose.paragraph(ONE_LOOK_NOTE, None if results[0].randomised else COHORT_CAVEAT))


def _with_flags(text: str) -> str:
    text = text.replace(
        "set higher_is_better to true or false", "add --higher-is-better or --lower-is-better"
    )
    return _QUOTED_OR_OPTION.sub(
        lambda found: f"--{found[1].replace('_', '-')}" if found[1] else found[0], text
    )
