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


class GlobalOptions(NamedTuple):
    db: str | None
    schema: str | None
    config: str | None
    actor: str | None
    lock_timeout: float | None
    pool_timeout: float | None


def open_ledger(
    settings_flags: Mapping[str, Any] | None = None, *, lock_timeout: float | None = None
) -> "Ledger":
    """Open the ledger until the command ends. Its grade settings are the flags, over the file's or the stored."""
    from advice_ledger.ledger import Ledger

    context = click.get_current_context()
    options: GlobalOptions = context.obj
    policy = _own_policy(options, given(settings_flags or {}))
    ledger = context.with_resource(
        Ledger.open(
            options.db,
            schema=options.schema,
            settings=policy,
            lock_timeout=lock_timeout if options.lock_timeout is None else options.lock_timeout,
            pool_timeout=options.pool_timeout,
        )
    )
    return ledger if options.actor is None else ledger.acting_as(options.actor)


def given(flags: Mapping[str, Any]) -> Any:
    """Return the flags that the user typed, as a dict that the ledger has yet to check."""
    return {name: value for name, value in flags.items() if value is not None}


def _own_policy(options: GlobalOptions, flags: Any) -> "GradePolicy | None":
    from advice_ledger.analysis.grading.settings import GradePolicy, layered_policy
    from advice_ledger.cli.output import warn
    from advice_ledger.files.config import DEFAULT_CONFIG, read_grade_policy
    from advice_ledger.ledger import Ledger

    has_file = options.config is not None or DEFAULT_CONFIG.exists()
    if not (has_file or flags):
        return None
    stored = None
    # The command itself will say why a ledger cannot be read.
    with suppress(NotFoundError, SchemaError), Ledger.open(options.db, schema=options.schema) as ledger:
        stored = ledger.settings.show() if options.config is None else None
    if not has_file:
        return layered_policy(stored.common, stored.overrides, flags) if stored else GradePolicy(flags)
    if stored and stored.version and read_grade_policy() != layered_policy(stored.common, stored.overrides):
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

# These and the next arrive under the names of `TrackRecordSettings`.
score_options = combined(
    click.option(
        "--posture",
        type=click.Choice(["skip", "suppress"]),
        help="Little evidence tends to 0, or to 1 (skip).",
    ),
    click.option(
        "--half-life-days", type=float, metavar="X", help="A verdict's half-life; 0 for none (180)."
    ),
    click.option(
        "--saturation-runs", type=float, metavar="X", help="New verdicts that are evidence enough (10)."
    ),
    click.option("--min-runs", type=int, metavar="N", help="Verdicts needed for a score (3)."),
)

health_options = combined(
    click.option("--recent-n", type=int, metavar="N", help="Verdicts that count as recent (10)."),
    click.option(
        "--drift-threshold", type=float, metavar="X", help="A greater fall in success is drift (0.2)."
    ),
    click.option("--probation-runs", type=int, metavar="N", help="Verdicts that end probation (5)."),
    click.option("--success-bonus", type=float, metavar="X", help="On probation, a success adds this (0.1)."),
    click.option(
        "--failure-ceiling", type=float, metavar="X", help="And a failure caps health at this (0.5)."
    ),
    click.option(
        "--retire-threshold", type=float, metavar="X", help="Suggest retiring below this health (0.3)."
    ),
    click.option("--retire-min-runs", type=int, metavar="N", help="Verdicts needed to suggest that (10)."),
)


_FILTERS = ("since", "until", "source", "group")

pair_filter_options = combined(
    click.option("--since", metavar="INSTANT", help="Only pairs judged at or after this date or instant."),
    click.option("--until", metavar="INSTANT", help="Only pairs judged before it."),
    click.option("--source", metavar="NAME", help="Only pairs from this source."),
    click.option("--group", metavar="NAME", help="Only pairs in this group."),
)


def settings_and_filters(flags: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    settings = given(flags)
    filters = {name: settings.pop(name) for name in _FILTERS if name in settings}
    return settings, filters


def no_pairs_message(filters: Mapping[str, Any]) -> str:
    if not filters:
        return "There are no judgment pairs yet. Load some with: advice-ledger import pairs.csv"
    undated = (
        " A time filter leaves out pairs with no judged_at." if filters.keys() & {"since", "until"} else ""
    )
    return f"No judgment pair matches.{undated}"
