"""The `review` commands of a team: progress, the rules of review, and agreement."""

from typing import Any

import click

from advice_ledger.cli.options import combined, given, json_option, open_ledger
from advice_ledger.cli.output import print_json, print_table, say, show_summary, warn
from advice_ledger.stored.reviews import ReviewRules

_scope_options = combined(
    click.option("--group", metavar="NAME", help="Only pairs in this group."),
    click.option("--policy", metavar="NAME", help="Only this gate policy's holds and audits."),
    click.option("--sample", metavar="NAME", help="Only the pairs of this sample."),
)
filter_options = combined(
    click.option("--source", metavar="NAME", help="Only this source's."), _scope_options
)


@click.command()
@filter_options
@json_option
def progress(as_json: bool, **filters: Any) -> None:
    """Count what has been reviewed, and what still waits.

    \b
    Example:
      advice-ledger review progress --sample sample-1
    """
    found = open_ledger().reviews.progress(**filters)
    if as_json:
        print_json(found)
        return
    say(f"{'At least ' if found.capped else ''}{found.reviewed:,} reviewed, and {found.waiting:,} waiting.")
    if found.awaiting_opinion:
        say(f"Waiting for another person's opinion: {found.awaiting_opinion:,} of those.")


@click.command()
@_scope_options
@click.option("--word", "words", metavar="WORD", multiple=True, help="Fix the choices. Give one for each.")
@click.option(
    "--blind/--no-blind",
    default=None,
    help="Hide the engine's call until the reviewer has answered. Whoever reads raw records or SQL, or runs "
    "commands, is not blind, so give reviewers tokens with --scope review.",
)
@click.option(
    "--second-opinions", type=float, metavar="SHARE", help="This share, from 0 to 1, needs two people."
)
@click.option(
    "--skip-with-outcome/--no-skip-with-outcome", default=None, help="A pair with its outcome does not wait."
)
@click.option("--reset", is_flag=True, help="First forget what was set for these pairs.")
@json_option
def configure(words: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Set how the pairs of a group, a policy or a sample are reviewed, or else all pairs.

    \b
    Example:
      advice-ledger review configure --group refunds --word approve --word reject --blind --second-opinions 0.2
    """
    saved = open_ledger().reviews.configure(words=words or None, **given(options))
    if as_json:
        print_json(saved)
    else:
        _show_rules(saved)
        for each in saved.warnings:
            warn(each.message)


@click.command()
@json_option
def rules(as_json: bool) -> None:
    """List what `review configure` has set.

    \b
    Example:
      advice-ledger review rules
    """
    found = open_ledger().reviews.rules()
    if as_json:
        print_json(found)
    elif found:
        _show_rules(*found)
    else:
        say("Nothing is set: one person reviews each item, and sees the engine's call.")


def _show_rules(*found: ReviewRules) -> None:
    answers = {True: "yes", False: "no", None: "-"}
    rows = [
        (
            f"{each.scope} {each.name}" if each.name else "all pairs",
            ", ".join(each.words or "-"),
            answers[each.blind],
            "-" if each.second_opinions is None else f"{100 * each.second_opinions:g}%",
            answers[each.skip_with_outcome],
        )
        for each in found
    ]
    print_table(["For", "Words", "Blind", "Second opinions", "Skip with outcome"], rows)


@click.command()
@filter_options
@json_option
def agreement(as_json: bool, **filters: Any) -> None:
    """Say how well two people agree on the same pairs, and how well the engine agrees with them.

    \b
    Example:
      advice-ledger review agreement --group refunds
    """
    found = open_ledger().reviews.agreement(**filters)
    if as_json:
        print_json(found)
        return
    show_summary(found.summary, found.warnings)
    rows = [
        (name, f"{each.alpha:.2f}", "{:.2f} to {:.2f}".format(*each.alpha_interval))
        for name, each in (("Two people", found.people), ("The engine and a person", found.engine))
        if each and each.alpha_interval
    ]
    if rows:
        say()
        print_table(["Between", "Krippendorff's alpha", "95% interval"], rows)
        say("Alpha is 1 for perfect agreement, and 0 for that of chance.")


COMMANDS = (progress, configure, rules, agreement)
