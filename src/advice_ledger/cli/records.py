"""`show`, `retract`, `correct`, `fill-in`, `erase` and `erasures`."""

import sys
from typing import Any

import click

from advice_ledger.cli.options import combined, json_option, open_ledger
from advice_ledger.cli.output import print_json_list, print_table, reply, say
from advice_ledger.files.assignments import apply_assignments
from advice_ledger.records import KindLike
from advice_ledger.text import listed, show

_one_record = combined(
    click.argument("kind", type=click.Choice(["recommendation", "decision", "observation", "pair"])),
    click.argument("id"),
    click.option(
        "--subject", "subject_id", metavar="ID", help="An observation's subject, if its id repeats."
    ),
    click.option("--check", "check_key", metavar="KEY", help="An observation's check, if its id repeats."),
)
_reason = click.option("--reason", required=True, metavar="TEXT", help="Why; it stays on record.")


@click.command("show")
@_one_record
@json_option
def show_record(kind: KindLike, id: str, as_json: bool, **series: str | None) -> None:
    """Show a record, with every correction and retraction.

    \b
    Example:
      advice-ledger show observation o6
    """
    revisions = open_ledger().revisions(kind, id, **series)
    if as_json:
        print_json_list(revisions)
        return
    columns = [plain.pop("record") | plain for plain in (revision.to_dict() for revision in revisions)]
    filled = [
        name
        for name in columns[0]
        if name != "number" and any(each[name] not in (None, {}) for each in columns)
    ]
    headers = ["Field", *(f"Revision {revision.number}" for revision in revisions)]
    print_table(headers, [[name, *(each[name] for each in columns)] for name in filled])


@click.command()
@_one_record
@_reason
@json_option
def retract(kind: KindLike, id: str, reason: str, as_json: bool, **series: str | None) -> None:
    """Stop a wrong record from counting.

    It stays on record, and importing it again does not bring it back. `correct` does.

    \b
    Example:
      advice-ledger retract observation o6 --reason "the sensor was unplugged"
    """
    done = open_ledger().retract(kind, id, reason=reason, **series)
    message = f"Retracted {kind} {show(id)}." if done else f"The {kind} {show(id)} was retracted already."
    reply(as_json, {"retracted": done}, message)


@click.command()
@_one_record
@click.option(
    "--set", "changes", multiple=True, metavar="FIELD=VALUE", help="A new value; an empty one clears it."
)
@_reason
@json_option
def correct(
    kind: KindLike, id: str, changes: tuple[str, ...], reason: str, as_json: bool, **series: str | None
) -> None:
    """Replace a wrong record under the same id.

    With no --set, it reinstates a retracted record as it was.

    \b
    Example:
      advice-ledger correct observation o6 --set state=good --reason "misread the gauge"
    """
    ledger = open_ledger()
    latest = ledger.revisions(kind, id, **series)[-1].record
    done = ledger.correct(apply_assignments(latest, changes), reason=reason)
    message = f"Corrected {kind} {show(id)}." if done else f"The {kind} {show(id)} already reads so."
    reply(as_json, {"corrected": done}, message)


@click.command("fill-in")
@click.argument("pair_id", metavar="ID")
@click.option("--human-judgment", metavar="TEXT", help="The person's call.")
@click.option("--later-outcome", metavar="TEXT", help="How the case turned out.")
@click.option("--judged-at", metavar="INSTANT", help="When the person made the call.")
@json_option
def fill_in(pair_id: str, as_json: bool, **fields: Any) -> None:
    """Supply a pair's missing judgment or outcome.

    Importing the pair again with the field filled does the same.

    \b
    Example:
      advice-ledger fill-in case-17 --later-outcome remove
    """
    done = open_ledger().fill_in(pair_id, **fields)
    message = f"Filled in pair {show(pair_id)}." if done else f"The pair {show(pair_id)} already reads so."
    reply(as_json, {"filled_in": done}, message)


@click.command()
@click.argument("subject_id", metavar="SUBJECT")
@click.option("--reason", required=True, metavar="TEXT", help="Why; it stays on record, so name nobody.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@json_option
def erase(subject_id: str, reason: str, yes: bool, as_json: bool) -> None:
    """Delete everything about a subject, for good.

    \b
    Example:
      advice-ledger erase customer-42 --reason "erasure request 2026-118"
    """
    ledger = open_ledger()
    question = (
        f"Delete all advice, decisions, readings, grades and rulings about {show(subject_id)} for good?"
    )
    if not yes and not click.confirm(question, err=True):
        say("Nothing was erased.", err=True)
        sys.exit(1)
    erasure = ledger.erase(subject_id, reason=reason)
    reply(as_json, erasure, f"Erased {_counted(erasure.counts)}.")


@click.command()
@json_option
def erasures(as_json: bool) -> None:
    """List the erasures: when, why and how much, but not whose.

    \b
    Example:
      advice-ledger erasures
    """
    log = open_ledger().erasures()
    if as_json:
        print_json_list(log)
    elif log:
        rows = [
            (each.to_dict()["recorded_at"], each.recorded_by, each.reason, _counted(each.counts))
            for each in log
        ]
        print_table(["When", "By", "Reason", "Erased"], rows)
    else:
        say("Nothing has been erased.")


def _counted(counts: Any) -> str:
    return listed(f"{name}: {count:,}" for name, count in counts.items() if count)
