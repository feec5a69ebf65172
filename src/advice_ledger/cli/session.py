"""From the command line's options to an open ledger."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

if TYPE_CHECKING:
    from advice_ledger.analysis.grading.settings import GradePolicy
    from advice_ledger.ledger import Ledger


class GlobalOptions(NamedTuple):
    db: str | None
    schema: str | None
    config: str | None
    actor: str | None


def open_ledger(settings_flags: Mapping[str, Any] | None = None) -> "Ledger":
    """Open the ledger until the command ends. Its grade settings are the flags, then the file's."""
    from advice_ledger.ledger import Ledger

    context = click.get_current_context()
    options: GlobalOptions = context.obj
    policy = _grade_policy(options.config, given(settings_flags or {}))
    ledger = context.with_resource(Ledger.open(options.db, schema=options.schema, settings=policy))
    return ledger if options.actor is None else ledger.acting_as(options.actor)


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the flags that the user typed."""
    return {name: value for name, value in flags.items() if value is not None}


def _grade_policy(config: str | None, flags: Mapping[str, Any]) -> "GradePolicy":
    from advice_ledger.analysis.grading.settings import GradePolicy
    from advice_ledger.files.config import DEFAULT_CONFIG, read_grade_policy

    if config is None and not DEFAULT_CONFIG.exists():
        return GradePolicy(flags)
    return read_grade_policy(Path(config or DEFAULT_CONFIG), overrides=flags)
