"""`settings`: how to grade, and what each check means and costs, as stored in the ledger."""

import json
from collections.abc import Mapping
from typing import Any

import click

from advice_ledger.analysis.effect.settings import CheckMeaning, Meanings
from advice_ledger.analysis.grading.settings import StoredSettings, grading_in
from advice_ledger.cli.flags import flags_for
from advice_ledger.cli.options import given, grade_settings_options, json_option, open_ledger
from advice_ledger.cli.output import print_json, print_table, say, warn
from advice_ledger.files.config import read_grade_policy
from advice_ledger.instants import format_instant
from advice_ledger.text import listed, show


@click.group()
def settings() -> None:
    """Store what a check means and costs, and how to grade, for every command, page and report.

    \b
    Example:
      advice-ledger settings set --check failure --measure events --follow-up-days 28 --unit failures
      advice-ledger settings set --check vibration --bad-above 4.5
    """


@settings.command("set")
@click.option("--check", "check_key", metavar="KEY", help="Set them for this check alone.")
@flags_for(CheckMeaning)
@grade_settings_options
@click.option(
    "--unset", metavar="NAME", multiple=True, help="Drop a setting, such as result-days. Repeatable."
)
@click.option("--reset", is_flag=True, help="Drop every setting that is not given now.")
@click.option("--from", "file", metavar="FILE", help="Replace the grade settings with those of a TOML file.")
@json_option
def set_settings(
    check_key: str | None, unset: tuple[str, ...], reset: bool, file: str | None, as_json: bool, **flags: Any
) -> None:
    """Change the settings that are named, and keep the rest.

    \b
    Example:
      advice-ledger settings set --check failure --cost-per-unit 5000 --cost-per-adoption 400 --currency USD
      advice-ledger settings set --result-days 90 --unset baseline-days
      advice-ledger settings set --from advice-ledger.toml
    """
    changes = dict.fromkeys(name.replace("-", "_") for name in unset) | given(flags)
    if file is not None and (changes or reset or check_key):
        raise click.UsageError("--from replaces every setting, so give it alone.")
    if file is None and not (changes or reset):
        raise click.UsageError("Give a setting to change, such as --result-days 90.")
    stored = open_ledger().settings.set(
        changes if file is None else read_grade_policy(file), check_key=check_key, reset=reset
    )
    if len(currencies := Meanings(stored.common, stored.overrides, {}).currencies()) > 1:
        warn(
            f"the costs are in more than one currency, {listed(map(show, currencies))}. Nothing is converted, so "
            "the answers cannot be ranked against each other until every cost is in one currency"
        )
    if as_json:
        print_json(stored)
    elif file is not None or reset or grading_in(changes):
        _show_stored(stored)
        say("A running server applies them by itself. Otherwise run: advice-ledger regrade")
    else:
        _show_stored(stored, with_defaults=False)


@settings.command("show")
@click.option("--history", is_flag=True, help="List every version, with its author.")
@json_option
def show_settings(history: bool, as_json: bool) -> None:
    """Show the stored settings, and each check's overrides.

    \b
    Example:
      advice-ledger settings show --history
    """
    stored = open_ledger().settings
    if not history:
        (print_json if as_json else _show_stored)(stored.show())
    elif as_json:
        print_json(stored.history())
    elif versions := stored.history():
        rows = [(each.version, _when(each), each.recorded_by, _in_brief(each)) for each in versions]
        print_table(["Version", "Set", "By", "Settings"], rows)
    else:
        say("No settings have been stored yet.")


def _show_stored(stored: StoredSettings, *, with_defaults: bool = True) -> None:
    author = f" by {show(stored.recorded_by)}" if stored.recorded_by else ""
    say(
        f"Version {stored.version}, set {_when(stored)}{author}."
        if stored.version
        else "These are the defaults."
    )
    common = {**(stored.default.to_dict() if with_defaults else {}), **stored.common}
    rows = [("(all)", name, _text(value)) for name, value in common.items()]
    rows += [
        (key, name, _text(value)) for key, own in stored.overrides.items() for name, value in own.items()
    ]
    print_table(["Check", "Setting", "Value"], rows)


def _in_brief(stored: StoredSettings) -> str:
    def listing(values: Mapping[str, Any]) -> str:
        return ", ".join(f"{name} {_text(value)}" for name, value in values.items())

    by_check = (f"for {show(key)}: {listing(own)}" for key, own in stored.overrides.items())
    return "; ".join([listing(stored.common) or "the defaults", *by_check])


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return "none" if value is None else value if isinstance(value, str) else json.dumps(value)


def _when(stored: StoredSettings) -> str:
    return format_instant(stored.recorded_at.replace(microsecond=0)) if stored.recorded_at else ""
