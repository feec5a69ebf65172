"""`demo`: a made-up story in a ledger of its own."""

import shlex
import tempfile
from pathlib import Path

import click

from advice_ledger.cli.effect import show_answers
from advice_ledger.cli.grades import show_grades, show_history
from advice_ledger.cli.options import json_option
from advice_ledger.cli.output import print_json, say
from advice_ledger.ledger import Ledger
from advice_ledger.ledger.demo import fill_demo
from advice_ledger.ledger.demo.grades import FEATURED, TURNS
from advice_ledger.ledger.demo.trial import TRIAL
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
        paragraphs = fill_demo(ledger)
        if as_json:
            print_json(
                {
                    "made_up": True,
                    "url": url,
                    "answers": ledger.answers(),
                    "grades": ledger.grades(),
                    "history": ledger.history(TURNS),
                }
            )
            return
        say(
            "This story is made-up. Three recommenders advise on a plant's machines, and weekly checks follow."
        )
        say("To test the advice on oil, it was withheld from some gearboxes at random.")
        _heading("Did the advice work?")
        say()
        show_answers(ledger.answers(), brief=True)
        _heading("Each decision also gets a verdict")
        show_grades([ledger.grade(decision_id) for decision_id in FEATURED])
        _heading(f"A grade changes when new readings arrive: {TURNS}")
        show_history(ledger.history(TURNS))
    _heading("How far the engine can be trusted")
    for paragraph in paragraphs:
        say(paragraph)
    _heading("Look around")
    click.echo(printable(f"  export ADVICE_LEDGER_URL={shlex.quote(url)}"))
    about_advice = "answers", f"trial result {TRIAL}", "effect", f"grade {TURNS}", "track-record"
    for command in (*about_advice, "accuracy --every month", "divergence", "calibration", "serve"):
        click.echo(f"  advice-ledger {command}")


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
