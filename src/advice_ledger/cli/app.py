"""The `advice-ledger` group: its options, its commands, and how errors reach the user."""

import errno
import io
import sys
from collections import UserDict
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import click

from advice_ledger import __version__
from advice_ledger.cli.options import GlobalOptions
from advice_ledger.errors import LedgerError
from advice_ledger.text import printable

# Under each heading of `--help`: a command's name, where it is, and what it is for. A module is imported only
# when one of its commands runs, so that each starts quickly.
_COMMANDS = {
    "Start": {
        "demo": ("demo.demo", "Show a made-up story, in a ledger of its own."),
        "import": ("imports.import_", "Store the records in files or folders."),
        "sync": ("sync.sync", "Mirror queries on another database."),
        "refresh": ("status.refresh", "Sync, grade, save the answers and send alerts; for a scheduler."),
        "status": ("status.status", "List what needs a person."),
        "serve": ("service.serve", "Run the console and the HTTP API."),
    },
    "Did our advice work?": {
        "settings": ("settings.settings", "Store what a check means and costs, and how to grade."),
        "answers": ("effect.answers", "Say whether each kind of advice worked, and what it was worth."),
        "study": ("study.study", "Say what an experiment or a cohort shows, from one table."),
        "trial": ("trials.trial", "Withhold advice from a random few, to prove what it does."),
        "effect": ("effect.effect", "Compare those who adopted advice with those who dismissed it."),
        "report": ("exports.report", "Write the answers and the verdicts as one HTML file."),
        "regrade": ("grades.regrade", "Grade every decision that is new or has new readings."),
        "grades": ("grades.grades", "List the latest grade of each decision."),
        "grade": ("grades.grade", "Grade one decision."),
        "history": ("grades.history", "Show how one decision's grade changed, and why."),
    },
    "May our model act alone?": {
        "accuracy": ("accuracy.accuracy", "Estimate how often a model is right, over all of its calls."),
        "compare": ("accuracy.compare", "Say whether another source does better on the same cases."),
        "calibration": ("calibration.calibration", "Compare its confidence with how often it was right."),
        "divergence": ("divergence.divergence", "Show where it and people disagree, and who was right."),
        "track-record": ("track_records.track_record", "Score each source by how its advice turned out."),
        "rank": ("track_records.rank", "Say whether the best source stands clear of the rest."),
        "gate": ("gate.gate", "Let a model act alone only when the ledger says it may."),
        "review": ("reviews.review", "Work through what waits for a person."),
    },
    "Records": {
        "show": ("records.show_record", "Show every version of a record."),
        "correct": ("records.correct", "Replace a wrong record."),
        "retract": ("records.retract", "Stop a record from counting."),
        "fill-in": ("records.fill_in", "Supply what a judgment pair was missing."),
        "erase": ("records.erase", "Delete everything about a subject, for good."),
        "erasures": ("records.erasures", "List the erasures."),
    },
    "Running a ledger": {
        "db": ("db.db", "Check, upgrade or distribute the database."),
        "export": ("exports.export", "Write the whole ledger to a folder that import restores."),
        "verify": ("grades.verify", "Recompute every saved grade."),
        "token": ("service.token", "Say who may use the server."),
        "webhook": ("webhooks.webhook", "Tell people and programs of events."),
        "mcp": ("service.mcp", "Offer the ledger to an agent as tools."),
    },
}
# What `--help` shows. `--help-all` shows the rest too.
_EVERYDAY = {
    *("demo", "import", "status", "serve"),
    *("settings", "answers", "study", "trial", "report", "grades"),
    *("accuracy", "gate", "review"),
}
_ALL = "advice_ledger.help_all"
_PLACES = {name: place for section in _COMMANDS.values() for name, (place, _) in section.items()}


class _LazyCommands(UserDict[str, Any]):
    def __getitem__(self, name: str) -> click.Command:
        module, _, function = self.data[name].rpartition(".")
        command: click.Command = getattr(import_module(f"{__package__}.{module}"), function)
        return command


def write_sections(formatter: click.HelpFormatter, sections: Mapping[str, Mapping[str, str]]) -> None:
    """List each heading's commands with their summaries, in columns that line up from one heading to the next."""
    width = max(len(name) for section in sections.values() for name in section)
    for heading, section in sections.items():
        if section:
            formatter.write_paragraph()
            formatter.write(f"{heading}\n")
            with formatter.indentation():
                formatter.write_dl([(name.ljust(width), summary) for name, summary in section.items()])


class _App(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        shown = _PLACES if ctx.meta.get(_ALL) else _EVERYDAY
        sections = {
            heading: {name: summary for name, (_, summary) in section.items() if name in shown}
            for heading, section in _COMMANDS.items()
        }
        write_sections(formatter, sections)
        if shown is _EVERYDAY:
            formatter.write_paragraph()
            formatter.write_text("For regrade, history, sync and the rest: advice-ledger --help-all")

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # the terminal may not know users' alphabets
        try:
            return super().invoke(ctx)
        except LedgerError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # click ends quietly when a reader such as `head` has had enough
            place = f"{printable(str(error.filename))}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from error


def _help_all(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        context.meta[_ALL] = True
        click.echo(context.get_help())
        context.exit()


@click.group(
    cls=_App,
    commands=_LazyCommands(_PLACES),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "--db",
    metavar="URL",
    envvar="ADVICE_LEDGER_URL",
    show_envvar=True,
    help="The database; by default sqlite:///advice-ledger.db.",
)
@click.option(
    "--schema", metavar="NAME", envvar="ADVICE_LEDGER_SCHEMA", show_envvar=True, help="A PostgreSQL schema."
)
@click.option(
    "--config", metavar="FILE", help="Grade settings; by default advice-ledger.toml, if there is one."
)
@click.option(
    "--actor", metavar="NAME", envvar="ADVICE_LEDGER_ACTOR", show_envvar=True, help="Who is writing."
)
@click.option(
    "--lock-timeout",
    metavar="SECONDS",
    type=click.FloatRange(0),
    envvar="ADVICE_LEDGER_LOCK_TIMEOUT",
    show_envvar=True,
    help="How long to wait for other writers; by default 30, 300 on SQLite, and 10 for serve.",
)
@click.option(
    "--pool-timeout",
    metavar="SECONDS",
    type=click.FloatRange(0),
    envvar="ADVICE_LEDGER_POOL_TIMEOUT",
    show_envvar=True,
    help="How long to wait for a free connection; by default 30.",
)
@click.version_option(__version__, prog_name="advice-ledger")
@click.option(
    "--help-all",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_help_all,
    help="Show every command.",
)
@click.pass_context
def main(context: click.Context, /, **options: Any) -> None:
    """Log advice, decisions and outcomes, and find out whether the advice worked.

    \b
    Example:
      advice-ledger demo
      advice-ledger import exports/ && advice-ledger answers
    """
    context.obj = GlobalOptions(**options)
