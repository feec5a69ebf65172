"""`effect`: adopters against dismissers."""

from collections.abc import Sequence
from typing import Any

import click

from advice_ledger.analysis.effect import EFFECT_CAVEAT, EffectFinding
from advice_ledger.analysis.group_effect import DecisionDates, GroupEffect, describe_left_out
from advice_ledger.analysis.groups import label_of
from advice_ledger.cli.options import by_option, given, grade_settings_options, json_option, open_ledger
from advice_ledger.cli.output import Styled, print_json, print_table, say
from advice_ledger.records import Status


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@by_option("check")
@click.option("--min-per-arm", type=int, metavar="N", help="Subjects needed in each arm (10).")
@click.option("--alpha", type=float, metavar="X", help="The interval's error rate (0.05).")
@grade_settings_options
@json_option
def effect(
    names: tuple[str, ...],
    by: str | None,
    min_per_arm: int | None,
    alpha: float | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Compare those who adopted advice with those who dismissed it.

    It reports on every check or source, or on those named, from the readings as they are now. The floors on
    bad and on exposed readings are not applied, since they would select by outcome.

    \b
    Example:
      advice-ledger effect
      advice-ledger effect --by source --result-days 90
    """

    options = given({"by": by, "groups": names or None, "min_per_arm": min_per_arm, "alpha": alpha})
    (print_json if as_json else show_effects)(open_ledger(settings).effect(**options))


_COLOURS = {EffectFinding.HELPS: "green", EffectFinding.HARMS: "red", EffectFinding.REFUSED: "yellow"}


def show_effects(effects: Sequence[GroupEffect]) -> None:
    if not effects:
        say("The ledger has no decisions yet.")
        return
    for effect in effects:
        _show_effect(effect)
        say()
    if len(effects) > 1:
        _show_side_by_side(effects)
        say()
    say(f"A change is a subject's bad rate after its decision minus that before. {EFFECT_CAVEAT}")


def _show_effect(effect: GroupEffect) -> None:
    say(f"{label_of(effect.by, effect.group)}: {effect.finding}", bold=True)
    say(effect.describe())
    say()
    rows = [
        (status, f"{arm.subjects:,}", _signed(arm.mean_change), _span(effect.decision_dates[status]))
        for status, arm in ((Status.ADOPTED, effect.adopted), (Status.DISMISSED, effect.dismissed))
    ]
    print_table(["Arm", "Subjects", "Mean change", "Decided"], rows, right=["Subjects", "Mean change"])
    if effect.left_out or effect.warnings:
        say()
    if effect.left_out:
        say(describe_left_out(effect))
    for warning in effect.warnings:
        say(f"Warning: {warning.message}")


def _show_side_by_side(effects: Sequence[GroupEffect]) -> None:
    rows = [
        (
            label_of(each.by, each.group),
            Styled(each.finding, _COLOURS.get(each.finding, "")),
            _signed(each.effect),
            each.interval and " to ".join(map(_signed, each.interval)),
        )
        for each in effects
    ]
    say("Side by side", bold=True)
    print_table([effects[0].by.noun.title(), "Finding", "Effect", "Interval"], rows, right=["Effect"])


def _signed(number: float | None) -> str:
    return "" if number is None else f"{number:+z.4f}"


def _span(dates: DecisionDates | None) -> str:
    if dates is None:
        return ""
    first, last = dates.first.date(), dates.last.date()
    return str(first) if first == last else f"{first} to {last}"
