"""The settings that are stored in the ledger: how to grade, and what each check means and costs."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from advice_ledger.analysis.effect.settings import (
    COSTS,
    CheckMeaning,
    Meanings,
    check_one_currency,
    meaning_in,
)
from advice_ledger.analysis.grading.settings import (
    GradePolicy,
    GradeSettings,
    PolicyLike,
    StoredSettings,
    grading_in,
    layered_policy,
    to_policy,
)
from advice_ledger.errors import InvalidTypeError, InvalidValueError, NotFoundError, SchemaError
from advice_ledger.files.config import read_grade_policy
from advice_ledger.files.paths import PathLike
from advice_ledger.ledger.context import Context, HasContext
from advice_ledger.options import check_given, options_of
from advice_ledger.results import to_plain
from advice_ledger.store.grades import settings as stored
from advice_ledger.text import show, suggest
from advice_ledger.values import check_boolean, check_id

if TYPE_CHECKING:
    from sqlalchemy import Connection


class LedgerSettings(HasContext):
    def set(
        self,
        settings: PolicyLike | Mapping[str, Any] = None,
        *,
        check_key: str | None = None,
        reset: bool = False,
    ) -> StoredSettings:
        """Store settings for every check, or overrides for one.

        Grades made under other grade settings become stale. What a check means and costs, which is any of
        `EffectOptions`, makes no grade stale.

        A mapping changes only what it names, and `None` in it unsets a setting. With `reset`, what it does not
        name is unset too. A `GradeSettings` names every grade setting, and a `GradePolicy` those of every check.
        """
        check_key = None if check_key is None else check_id(check_key, "check_key")
        reset = check_boolean(reset, "reset")
        if isinstance(settings, GradePolicy) and check_key is not None:
            raise InvalidValueError(
                "a GradePolicy is for every check, so leave out check_key", field="check_key"
            )

        def work(connection: "Connection") -> StoredSettings:
            old = stored.lock_stored(connection)
            common, overrides = _changed(old, settings, check_key, reset=reset)
            if (common, overrides) == (old.common, old.overrides):
                return old
            return stored.insert_stored(connection, old.version + 1, common, overrides, self._context.stamp())

        return self._context.database.write(work, create=True)

    def show(self) -> StoredSettings:
        """Return the stored settings. Until any are set, they are the defaults, as version 0."""
        return self._context.database.read(stored.load_stored)

    def history(self) -> list[StoredSettings]:
        """Return every version that was set, oldest first."""
        return self._context.database.read(stored.load_stored_history)


def with_own_settings(
    context: Context, changes: Mapping[str, Any], file: PathLike | None, *, warn: Callable[[str], None] | None
) -> Context:
    """Lay one process's `changes` over the grade settings of a `file`, or else over the stored ones.

    `warn` hears of a file that overrules stored settings.
    """
    common: Mapping[str, Any] = {}
    overrides: Mapping[str, Mapping[str, Any]] = {}
    with suppress(NotFoundError, SchemaError):  # whatever uses the ledger next will say why it cannot
        if file is None or warn:
            found = context.database.read(stored.load_stored)
            common, overrides = found.common, found.overrides
    if file is None:
        return replace(context, own_policy=layered_policy(common, overrides, changes))
    has_grading = any(map(grading_in, (common, *overrides.values())))
    if warn and has_grading and read_grade_policy(file) != layered_policy(common, overrides):
        warn(f"{file} in this folder stands in for the ledger's stored settings, and differs from them")
    return replace(context, own_policy=read_grade_policy(file, overrides=changes))


def _changed(
    old: StoredSettings, settings: object, check_key: str | None, *, reset: bool
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    common, overrides = dict(old.common), {key: dict(each) for key, each in old.overrides.items()}
    if isinstance(settings, GradePolicy):
        grading = _beyond({}, settings.default)
        common = meaning_in(common) | grading
        overrides = {key: meaning_in(each) for key, each in overrides.items()}
        for key, each in settings.by_check.items():
            overrides[key] = overrides.get(key, {}) | _beyond(grading, each)
    elif check_key is None:
        common = _updated({} if reset else common, settings, beneath={})
        if "title" in common:
            raise InvalidValueError(
                "a title names the advice on one check, so say which check", field="title"
            )
    else:
        own = {} if reset else overrides.get(check_key, {})
        overrides[check_key] = _updated(own, settings, beneath=grading_in(common))
    meanings = Meanings(common, overrides, {})
    for checked in (None, *overrides):
        meanings.for_check(checked)
    return common, {key: each for key, each in overrides.items() if each}


def _updated(given: Mapping[str, Any], settings: object, *, beneath: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(settings, GradeSettings):
        return meaning_in(given) | _beyond(beneath, settings)
    if not isinstance(settings, Mapping | None):
        raise InvalidTypeError(f"settings must be a mapping, not {show(settings)}", field="settings")
    changes, known = dict(settings or {}), {*options_of(GradeSettings), *options_of(CheckMeaning)}
    for name in changes.keys() - known:
        raise InvalidValueError(
            f"there is no setting {show(name)}{suggest(str(name), known)}", field=str(name)
        )
    kept = {
        name: value for name, value in {**given, **changes}.items() if changes.get(name, True) is not None
    }
    merged: Any = {**beneath, **grading_in(kept)}
    checked = to_policy(merged).default
    grading = {
        name: None if value is None else getattr(checked, name) for name, value in grading_in(kept).items()
    }
    meaning: dict[str, Any] = to_plain(check_given(CheckMeaning, meaning_in(kept), "settings"))
    # A new currency alone corrects the label. With one new cost, it would relabel the other by mistake.
    if any(changes.get(name) is not None for name in COSTS):
        check_one_currency(given, changes)
    return meaning | grading


def _beyond(beneath: Mapping[str, Any], wanted: GradeSettings) -> dict[str, Any]:
    """Return what must be laid over `beneath` to give `wanted`. A `None` in it lifts a limit."""
    inherited = GradeSettings(**beneath).to_dict()
    if "refute_threshold" not in beneath:
        inherited["refute_threshold"] = wanted.propose_threshold
    return {name: value for name, value in wanted.to_dict().items() if value != inherited[name]}
