"""The `advice-ledger` group: its options, its commands, and how errors reach the user."""

import errno
import io
import pkgutil
import sys
from importlib import import_module
from typing import Any

import click

from advice_ledger import __version__
from advice_ledger.cli import commands
from advice_ledger.cli.session import GlobalOptions
from advice_ledger.errors import LedgerError
from advice_ledger.text import printable


class _App(click.Group):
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


@click.group(cls=_App, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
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
@click.version_option(__version__, prog_name="advice-ledger")
@click.pass_context
def main(context: click.Context, /, **options: str | None) -> None:
    """Log advice, decisions and outcomes, and find out whether the advice worked.

    \b
    Example:
      advice-ledger demo
      advice-ledger import exports/ && advice-ledger regrade && advice-ledger grades
    """
    context.obj = GlobalOptions(**options)


for _module in pkgutil.iter_modules(commands.__path__):
    for _command in import_module(f"{commands.__name__}.{_module.name}").COMMANDS:
        main.add_command(_command)
