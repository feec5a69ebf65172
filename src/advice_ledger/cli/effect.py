"""`answers` and `effect`: whether the advice worked, in a few lines or with the figures behind them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.answers import Answer, say_action, say_doubts
from advice_ledger.analysis.effect.comparison import DecisionDates, GroupEffect, describe_left_out
from advice_ledger.analysis.effect.conclusion import ArmMeans, Conclusion, KnownFrom
from advice_ledger.analysis.effect.plain import EffectFinding
from advice_ledger.analysis.effect.settings import EffectSettings, ForWhom
from advice_ledger.analysis.effect.snapshots import AnswerSnapshot
from advice_ledger.analysis.effect.trials import TrialResult
from advice_ledger.analysis.groups import Grouping, label_of, noun_of
from advice_ledger.cli.flags import flags_for
from advice_ledger.cli.options import given, grade_settings_options, json_option, open_ledger
from advice_ledger.cli.output import Styled, print_json, print_table, say
from advice_ledger.options import options_of
from advice_ledger.records import Status


class _GroupingOrKey(click.Choice[str]):
    """The fixed words are offered for completion, and any other is a key of the metadata."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return str(value)


@click.command()
@click.argument("checks", metavar="[CHECK]...", nargs=-1)
@flags_for(EffectSettings, ForWhom)
@click.option("--history", is_flag=True, help="List the answers that refresh and serve have saved.")
@click.option("--plot", type=click.Path(path_type=Path), metavar="FILE", help="Draw it: .png, .svg or .pdf.")
@json_option
def answers(checks: tuple[str, ...], history: bool, plot: Path | None, as_json: bool, **options: Any) -> None:
    """Say whether the advice on each check worked, how we know, and what it was worth.

    It goes by the check's most precise trial, and else by `effect`. A flag overrides what `settings set`
    stored for the check.

    \b
    Example:
      advice-ledger answers
      advice-ledger answers vibration --cost-per-unit 400 --cost-per-adoption 150
      advice-ledger answers --measure events --follow-up-days 28 --by site
      advice-ledger answers vibration --history
    """
    if history and given(options):
        raise click.UsageError(
            "--history lists the answers as they were saved, so no setting can change them"
        )
    ledger, names = open_ledger(), checks or None
    found: Sequence[Any] = (
        ledger.answer_history(names) if history else ledger.answers(names, **given(options))
    )
    if plot:
        from advice_ledger.files.plots.choosing import save_plot

        save_plot(found, plot)
    (print_json if as_json else _show_history if history else show_answers)(found)


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option(
    "--by",
    type=_GroupingOrKey([*map(str, Grouping), "check"]),
    metavar="check|source|KEY",
    help="What to group by (check). A KEY is of the metadata.",
)
@click.option("--since", metavar="INSTANT", help="Only decisions made at or after this date or instant.")
@click.option("--until", metavar="INSTANT", help="Only decisions made before it.")
@flags_for(EffectSettings)
@grade_settings_options
@json_option
def effect(names: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Compare those who adopted advice with those who dismissed it.

    It reports on every group, or on those named, from the readings as they are now. The floors on bad and on
    exposed readings are not applied, since they would select by outcome.

    \b
    Example:
      advice-ledger effect
      advice-ledger effect --by source --result-days 90
      advice-ledger effect --by site --measure value --since 2026-01-01
    """
    options = given({name: flags.pop(name) for name in ("by", "since", "until", *options_of(EffectSettings))})
    found = open_ledger(flags).effect(groups=names or None, **options)
    if as_json:
        print_json(found)
    elif found:
        show_effects(found)
    else:
        say("No decision was made in those dates." if options.keys() & {"since", "until"} else _EMPTY)


_EMPTY = "The ledger has no decisions yet."
_COLOURS = {EffectFinding.HELPS: "green", EffectFinding.HARMS: "red"}


def styled_finding(finding: EffectFinding, in_doubt: bool) -> Styled:
    return Styled(prose.label(finding, in_doubt).lower(), "yellow" if in_doubt else _COLOURS.get(finding, ""))


def say_finding(name: str, result: Conclusion) -> None:
    say(f"{name}: {styled_finding(result.headline, result.in_doubt).text}", bold=True)


def show_answers(found: Sequence[Answer]) -> None:
    for place, each in enumerate(found):
        if place:
            say()
        say_finding(label_of(Grouping.CHECK, each.check_key), each.result)
        for line in (
            say_action(each),
            each.how_much,
            each.how_we_know,
            each.worth,
            each.what_next,
            *each.notes,
        ):
            if line:
                say(f"  {line}")
        show_groups(each.result, each.by, (group.result for group in each.groups), each.difference)
    if not found:
        say(_EMPTY)
    elif any(each.known_from is KnownFrom.COMPARISON for each in found):
        say()
        say(prose.COMPARISON_CAVEAT)


def _show_history(history: Sequence[AnswerSnapshot]) -> None:
    if not history:
        say("No answer has been saved yet. To save them, run: advice-ledger refresh")
        return
    rows = (
        (
            label_of(Grouping.CHECK, each.check_key),
            f"{each.counted_at:%Y-%m-%d %H:%M}",
            styled_finding(each.finding, each.in_doubt),
            prose.ACTIONS[each.action].lower(),
            each.effect_in_words,
            each.net_in_words,
        )
        for each in history
    )
    print_table(["Check", "Saved (UTC)", "Finding", "Action", "Effect", "Net"], rows)


def show_effects(effects: Sequence[GroupEffect]) -> None:
    for effect in effects:
        _show_effect(effect)
        say()
    if len(effects) > 1:
        say("Side by side", bold=True)
        _print_groups(effects[0].by, effects)
        say()
    say(f"{prose.LOOKS_NOTE} {prose.COMPARISON_CAVEAT}")


def show_groups(
    whole: Conclusion, by: str | None, groups: Iterable[GroupEffect | TrialResult], difference: str | None
) -> None:
    if by is None or not (results := list(groups)):
        return
    say()
    _print_groups(by, results)
    say(prose.paragraph(difference, prose.GROUPS_NOTE))
    for each in results:
        if doubts := say_doubts(each, whole):
            say(f"{label_of(by, each.group)}: {doubts}")


def _print_groups(by: str, results: Sequence[GroupEffect | TrialResult]) -> None:
    headers = [noun_of(by).capitalize(), "Finding", "Effect", "Net"]
    rows = [
        (
            label_of(by, each.group),
            styled_finding(each.headline, each.in_doubt),
            prose.in_brief(each),
            prose.net_in_brief(each),
        )
        for each in results
    ]
    shown = slice(None if any(row[-1] for row in rows) else -1)
    print_table(headers[shown], [row[shown] for row in rows])


def _show_effect(effect: GroupEffect) -> None:
    say_finding(label_of(effect.by, effect.group), effect)
    say(effect.describe())
    say()
    rows = [
        (status, *arm_cells(arm, effect), _span(effect.decision_dates[status]))
        for status, arm in ((Status.ADOPTED, effect.adopted), (Status.DISMISSED, effect.dismissed))
    ]
    print_table(["Arm", *ARM_HEADERS, "Decided"], rows, right=ARM_HEADERS)
    left_out = effect.left_out and effect.adopted.subjects + effect.dismissed.subjects
    show_notes(effect, prose.say_estimates(effect), describe_left_out(effect) if left_out else None)


ARM_HEADERS = ("Subjects", "Before", "After")


def arm_cells(arm: ArmMeans, result: Conclusion) -> list[str]:
    levels = ("" if each is None else prose.level(each, result) for each in (arm.before, arm.after))
    return [f"{arm.subjects:,}", *levels]


def show_notes(result: Conclusion, *notes: str | None) -> None:
    notes = (prose.say_balance(result), prose.say_costs(result) if result.savings else None, *notes)
    lines = [*filter(None, notes), *(f"Warning: {each.message}" for each in result.warnings)]
    if lines:
        say()
    for line in lines:
        say(line)


def _span(dates: DecisionDates | None) -> str:
    if dates is None:
        return ""
    first, last = dates.first.date(), dates.last.date()
    return str(first) if first == last else f"{first} to {last}"
