"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def combined(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    """Return one decorator that adds these options, in this order."""

    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _count(flag: str, help: str) -> Callable[[Any], Any]:
    return click.option(flag, type=int, metavar="N", help=help)


# They arrive under the settings' own names, to be passed to `open_ledger`.
grade_settings_options = combined(
    _count("--min-baseline-observations", "Readings needed before the decision (3)."),
    _count("--min-baseline-bad-observations", "Bad readings needed before it (1)."),
    _count("--min-result-observations", "Readings needed after it (3)."),
    _count("--min-exposed-result-observations", "Exposed readings needed after it (3)."),
    _count("--propose-threshold", "Bad readings that it took to propose the advice (2)."),
    _count("--refute-threshold", "Bad exposed readings that refute it (the same)."),
    click.option(
        "--require-observed-basis/--no-require-observed-basis",
        default=None,
        help="Refuse to grade model-proposed advice.",
    ),
    _count("--baseline-days", "Use only this many days before the decision."),
    _count("--result-days", "Use only this many days after it."),
    click.option("--bad-above", type=float, metavar="X", help="A reading with a value is bad above this."),
    click.option("--bad-below", type=float, metavar="X", help="A reading with a value is bad below this."),
)
