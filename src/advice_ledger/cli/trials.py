"""`trial`: withhold advice from a random few, and see what it does."""

from typing import Any

import click

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.settings import EffectSettings, ForWhom
from advice_ledger.analysis.effect.trials import TrialArm, describe_terms
from advice_ledger.cli.effect import ARM_HEADERS, arm_cells, show_notes
from advice_ledger.cli.flags import flags_for
from advice_ledger.cli.options import given, json_option, open_ledger
from advice_ledger.cli.output import print_json, print_table, say, warn
from advice_ledger.text import plural, show


@click.group()
def trial() -> None:
    """Withhold advice from a random few subjects, which is the only proof that it works.

    \b
    Example:
      advice-ledger trial start bearings --check vibration --withhold 0.1 --follow-up-days 90
      advice-ledger trial assign bearings pump-7
      advice-ledger trial result bearings
    """


@trial.command()
@click.argument("name")
@click.option(
    "--check", "check_key", required=True, metavar="KEY", help="The check that the advice is about."
)
@click.option("--withhold", type=float, required=True, metavar="SHARE", help="Such as 0.1, for a tenth.")
@click.option(
    "--follow-up-days", type=int, required=True, metavar="N", help="How long each subject is followed."
)
@json_option
def start(name: str, as_json: bool, **terms: Any) -> None:
    """Start a trial. Its terms never change.

    \b
    Example:
      advice-ledger trial start bearings --check vibration --withhold 0.1 --follow-up-days 90
    """
    started = open_ledger().trials.start(name, **terms)
    if as_json:
        print_json(started)
    else:
        say(f"{name}: {describe_terms(started)}")


@trial.command()
@click.argument("name")
@click.argument("subject_id", metavar="SUBJECT")
@click.option("--at", metavar="INSTANT", help="When its follow-up starts (now).")
@click.option("--withheld/--advised", default=None, help="Record the arm that another system drew.")
@json_option
def assign(name: str, subject_id: str, at: str | None, withheld: bool | None, as_json: bool) -> None:
    """Say whether to show a subject the advice. Asking again gives the same arm.

    \b
    Example:
      advice-ledger trial assign bearings pump-7
    """
    told = open_ledger().trials.assign(name, subject_id, at=at, withheld=withheld)
    if as_json:
        print_json(told)
    elif told.withheld:
        say(f"Withhold the advice from {show(subject_id)}.")
    else:
        say(
            f"Show the advice to {show(subject_id)}{'' if told.arm is TrialArm.ADVISED else ': the trial has stopped'}."
        )


@trial.command("import")
@click.argument("name")
@click.argument("file")
@click.option("--timezone", metavar="ZONE", help="The zone of times that have none.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read 03/04/2026.")
@click.option("--date-format", metavar="FORMAT", help="A strptime pattern, or excel, unix or unix-ms.")
@click.option(
    "--clock-change", type=click.Choice(["earlier", "later"]), help="For a time that happens twice."
)
@click.option("--encoding", metavar="NAME", help="The file's encoding, if it is not found by itself.")
@json_option
def import_(name: str, file: str, as_json: bool, **options: str | None) -> None:
    """Record another system's draws, from the columns subject_id, withheld and assigned_at.

    \b
    Example:
      advice-ledger trial import bearings assignments.csv
    """
    imported = open_ledger().trials.import_assignments(name, file, **options)
    for warning in imported.warnings:
        warn(warning)
    if as_json:
        print_json(imported)
    else:
        say(
            f"Recorded {plural(imported.added, 'assignment')}, and skipped {plural(imported.duplicates, 'duplicate')}."
        )


@trial.command()
@click.argument("name")
@flags_for(EffectSettings, ForWhom)
@json_option
def result(name: str, as_json: bool, **options: Any) -> None:
    """Compare the advised with the withheld, once their follow-up has ended.

    \b
    Example:
      advice-ledger trial result bearings --cost-per-unit 400 --cost-per-adoption 150
    """
    found = open_ledger().trials.result(name, **given(options))
    if as_json:
        print_json(found)
        return
    say(f"{name}: {found.finding}", bold=True)
    say(found.describe())
    say()
    headers = ["Assigned", "Waiting", "No reading", "Adopted", *ARM_HEADERS]
    rows = [
        (
            label,
            *(f"{each:,}" for each in (arm.assigned, arm.waiting, arm.without_readings, arm.adopted)),
            *arm_cells(arm, found),
        )
        for label, arm in zip(TrialArm, (found.advised, found.withheld), strict=True)
    ]
    print_table(["Arm", *headers], rows, right=headers)
    show_notes(found, describe_terms(found.trial), found.interval and prose.LOOKS_NOTE)


@trial.command()
@click.argument("name")
@json_option
def stop(name: str, as_json: bool) -> None:
    """Stop for good: withhold nothing more, and take no new subject.

    \b
    Example:
      advice-ledger trial stop bearings
    """
    stopped = open_ledger().trials.stop(name)
    if as_json:
        print_json(stopped)
    else:
        say(f"{name}: {describe_terms(stopped)} Every subject may now be shown the advice.")


@trial.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the trials.

    \b
    Example:
      advice-ledger trial list
    """
    found = open_ledger().trials.list()
    if as_json:
        print_json(found)
        return
    for each in found:
        say(f"{each.name}: {describe_terms(each)}")
    if not found:
        say("There is no trial yet. See: advice-ledger trial start --help")
