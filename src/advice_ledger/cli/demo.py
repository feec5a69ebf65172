"""`demo`: a made-up story in a ledger of its own."""

import shlex
import tempfile
from pathlib import Path

import click

from advice_ledger.analysis.effect import prose
from advice_ledger.analysis.effect.answers import Answer
from advice_ledger.cli.effect import styled_finding
from advice_ledger.cli.grades import show_history_in_brief
from advice_ledger.cli.options import json_option
from advice_ledger.cli.output import print_json, print_table, say
from advice_ledger.ledger import Ledger
from advice_ledger.ledger.demo import fill_demo
from advice_ledger.ledger.demo.grades import TURNS
from advice_ledger.text import printable, show


@click.command()
@click.option(
    "--file", type=click.Path(path_type=Path), help="A new SQLite file to keep it in; else a temporary one."
)
@json_option
def demo(file: Path | None, as_json: bool) -> None:
    """Show a made-up story, in a ledger of its own.

    It ignores --db and advice-ledger.toml, and never touches a file that exists.

    \b
    Example:
      advice-ledger demo --file demo.db
    """
    url = f"sqlite:///{_claim(file)}"
    with Ledger.open(url) as ledger:
        about_the_gate, answers = fill_demo(ledger)
        if as_json:
            print_json(
                {
                    "made_up": True,
                    "url": url,
                    "answers": answers,
                    "grades": ledger.grades(),
                    "history": ledger.history(TURNS),
                }
            )
            return
        say("This story is made-up. Recommenders advise on a plant's machines.")
        _heading("Did our advice work?")
        print_table(["Advice", "Finding", "Action", "Effect", "Net"], map(_in_brief, answers))
        say()
        say(answers[0].describe())
        _heading(f"Each decision is graded again as readings arrive: {TURNS}")
        show_history_in_brief(ledger.history(TURNS))
    _heading("May our model act alone?")
    say(about_the_gate)
    _heading("Look around")
    click.echo(printable(f"  export ADVICE_LEDGER_URL={shlex.quote(url)}"))
    click.echo("  advice-ledger answers    # with how we know, and what to do next")
    click.echo("  advice-ledger serve      # the console, with how far to trust each engine")


def _in_brief(answer: Answer) -> tuple[object, ...]:
    figures = prose.in_brief(answer.result), prose.net_in_brief(answer.result)
    return (
        answer.title,
        styled_finding(answer.finding, answer.result.in_doubt),
        prose.ACTIONS[answer.action].lower(),
        *figures,
    )


def _claim(file: Path | None) -> Path:
    path = (file or Path(tempfile.mkdtemp(prefix="advice-ledger-")) / "demo.db").absolute()
    if set(str(path)) & set("?%"):
        raise click.BadParameter("a database's path cannot contain ? or %", param_hint="--file")
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        raise click.ClickException(
            f"{show(str(file))} exists, and the demo writes only to a new file"
        ) from None
    return path


def _heading(text: str) -> None:
    say()
    say(text, bold=True)
