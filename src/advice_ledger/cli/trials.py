"""`trial`: withhold advice from a random few, and see what it does."""

from typing import Any

import click

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.settings import EffectSettings, ForWhom
from advice_ledger.analysis.effect.trials import TrialArm
from advice_ledger.cli.effect import ARM_HEADERS, arm_cells, say_finding, show_groups, show_notes
from advice_ledger.cli.flags import flags_for
from advice_ledger.cli.imports import mapping_from, reading_options
from advice_ledger.cli.options import given, json_option, open_ledger, split_pair
from advice_ledger.cli.output import print_json, print_table, say, warn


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
@click.option(
    "--planned-subjects", type=int, metavar="N", help="Give one final, narrower answer at this size."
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
        say(f"{name}: {started.describe()}")


@trial.command()
@click.argument("name")
@click.argument("subject_id", metavar="SUBJECT")
@click.option("--at", metavar="INSTANT", help="When its follow-up starts (now).")
@click.option("--withheld/--advised", default=None, help="Record the arm that another system drew.")
@click.option(
    "--metadata",
    "known",
    metavar="KEY=VALUE",
    multiple=True,
    help="What is known of the subject, such as its site.",
)
@json_option
def assign(name: str, subject_id: str, known: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Say whether to show a subject the advice. Asking again gives the same arm.

    \b
    Example:
      advice-ledger trial assign bearings pump-7
    """
    metadata = dict(split_pair("--metadata", each) for each in known)
    told = open_ledger().trials.assign(name, subject_id, metadata=metadata, **options)
    if as_json:
        print_json(told)
    else:
        say(told.describe())


@trial.command("import")
@click.argument("name")
@click.argument("file")
@json_option
@reading_options
def import_(name: str, file: str, as_json: bool, **flags: Any) -> None:
    """Record another system's draws, from the columns subject_id, withheld and assigned_at.

    Other columns become metadata, for --by and --adjust-for.

    \b
    Example:
      advice-ledger trial import bearings assignments.csv
      advice-ledger trial import mail customers.csv --rename customer=subject_id --rename arm=withheld \\
        --map Control=withheld --map Mail=advised --set assigned_at=2026-03-01
    """
    imported = open_ledger().trials.import_assignments(name, file, mapping=mapping_from(flags))
    for warning in imported.warnings:
        warn(warning)
    if as_json:
        print_json(imported)
    else:
        say(imported.describe())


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
    say_finding(name, found)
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
    show_notes(found, found.trial.describe(), prose.say_looks(found))
    show_groups(found, found.by, found.groups, found.difference)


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
        say(f"{name}: {stopped.describe()} Every subject may now be shown the advice.")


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
        say(f"{each.name}: {each.describe()}")
    if not found:
        say("There is no trial yet. See: advice-ledger trial start --help")
