"""The options that several commands share, and the ledger that they open."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click

from advice_ledger.text import show

if TYPE_CHECKING:
    from advice_ledger.ledger import Ledger
    from advice_ledger.ledger.context import HasContext


class GlobalOptions(NamedTuple):
    db: str | None
    schema: str | None
    config: str | None
    actor: str | None
    lock_timeout: float | None
    pool_timeout: float | None


_Part = TypeVar("_Part", bound="HasContext")


def open_ledger(
    settings_flags: Mapping[str, Any] | None = None, *, lock_timeout: float | None = None
) -> "Ledger":
    """Open the ledger until the command ends. Its grade settings are the flags, over the file's or the stored."""
    from advice_ledger.ledger import Ledger

    return open_part(Ledger, settings_flags, lock_timeout=lock_timeout)


def open_part(
    part: type[_Part], settings_flags: Mapping[str, Any] | None = None, *, lock_timeout: float | None = None
) -> _Part:
    """Like `open_ledger`, with one family of its methods, so that a brief command need not import the others."""
    from advice_ledger.files.config import DEFAULT_CONFIG
    from advice_ledger.ledger.context import open_context

    command = click.get_current_context()
    options: GlobalOptions = command.obj
    context = open_context(
        options.db,
        schema=options.schema,
        create=True,
        settings=None,
        lock_timeout=lock_timeout if options.lock_timeout is None else options.lock_timeout,
        pool_timeout=options.pool_timeout,
    )
    command.call_on_close(context.database.close)
    file = options.config or (DEFAULT_CONFIG if DEFAULT_CONFIG.exists() else None)
    if (flags := given(settings_flags or {})) or file:
        from advice_ledger.cli.output import warn
        from advice_ledger.ledger.settings import with_own_settings

        context = with_own_settings(context, flags, file, warn=None if options.config else warn)
    return part(context if options.actor is None else context.acting_as(options.actor))


def given(flags: Mapping[str, Any]) -> Any:
    """Return the flags that the user typed, as a dict that the ledger has yet to check."""
    return {name: value for name, value in flags.items() if value is not None}


def split_pair(
    flag: str, text: str, partition: Callable[[str, str], tuple[str, str, str]] = str.partition
) -> tuple[str, str]:
    left, sign, right = partition(text, "=")
    if not sign:
        raise click.BadParameter(f"{show(text)} needs an = between its two parts", param_hint=flag)
    return left, right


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


def by_option(default: str) -> Callable[[Any], Any]:
    choices = click.Choice(["source", "check", "check_key"])
    return click.option("--by", type=choices, metavar="source|check", help=f"What to group by ({default}).")


now_option = click.option("--now", metavar="INSTANT", help="Measure ages from here, not from the present.")


def old_flag(flag: str, name: str, kind: type = str) -> Callable[[Any], Any]:
    """Keep a flag's older spelling working, out of the help."""
    return click.option(flag, name, type=kind, hidden=True)
