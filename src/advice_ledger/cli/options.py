"""The options that several commands share, and the ledger that they open."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click

from advice_ledger.errors import NotFoundError, SchemaError

if TYPE_CHECKING:
    from advice_ledger.analysis.grading.settings import GradePolicy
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
    from advice_ledger.ledger.context import open_context

    command = click.get_current_context()
    options: GlobalOptions = command.obj
    context = open_context(
        options.db,
        schema=options.schema,
        create=True,
        settings=_own_policy(options, given(settings_flags or {})),
        lock_timeout=lock_timeout if options.lock_timeout is None else options.lock_timeout,
        pool_timeout=options.pool_timeout,
    )
    command.call_on_close(context.database.close)
    return part(context if options.actor is None else context.acting_as(options.actor))


def given(flags: Mapping[str, Any]) -> Any:
    """Return the flags that the user typed, as a dict that the ledger has yet to check."""
    return {name: value for name, value in flags.items() if value is not None}


def _own_policy(options: GlobalOptions, flags: Any) -> "GradePolicy | None":
    from advice_ledger.analysis.grading.settings import GradePolicy, grading_in, layered_policy
    from advice_ledger.cli.output import warn
    from advice_ledger.files.config import DEFAULT_CONFIG, read_grade_policy

    has_file = options.config is not None or DEFAULT_CONFIG.exists()
    if not (has_file or flags):
        return None
    from advice_ledger.ledger import Ledger

    stored = None
    # The command itself will say why a ledger cannot be read.
    with suppress(NotFoundError, SchemaError), Ledger.open(options.db, schema=options.schema) as ledger:
        stored = ledger.settings.show() if options.config is None else None
    if not has_file:
        return layered_policy(stored.common, stored.overrides, flags) if stored else GradePolicy(flags)
    has_grading = stored and any(map(grading_in, (stored.common, *stored.overrides.values())))
    if stored and has_grading and read_grade_policy() != layered_policy(stored.common, stored.overrides):
        warn(
            f"{DEFAULT_CONFIG} in this folder stands in for the ledger's stored settings, and differs from them"
        )
    return read_grade_policy(Path(options.config or DEFAULT_CONFIG), overrides=flags)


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
