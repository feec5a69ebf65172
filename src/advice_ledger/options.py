"""An analysis's options, each declared once. The front doors make flags, parameters and forms from them."""

import dataclasses
from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import cache, partial
from inspect import Parameter, Signature
from types import UnionType
from typing import Any, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints

from advice_ledger.values import (
    check_boolean,
    check_id,
    check_integer,
    check_items,
    check_number,
    check_word,
    refuse_unknown,
    set_fields,
)

Check = Callable[[Any, str], Any]
_Shape = TypeVar("_Shape", bound=type)


class Option(NamedTuple):
    """`kind` is `bool`, `int`, `float`, `str`, `datetime`, an enum of words, or `list[str]`."""

    name: str
    kind: Any
    default: Any
    label: str
    help: str
    check: Check
    metavar: str | None
    opposite: str | None

    @property
    def words(self) -> list[str]:
        is_enum = isinstance(self.kind, type) and issubclass(self.kind, StrEnum)
        return [word.value for word in self.kind] if is_enum else []

    @property
    def described(self) -> str:
        """The help, ending with the default where there is one to show."""
        if self.default is None or isinstance(self.default, (bool, tuple)):
            return self.help
        return f"{self.help.removesuffix('.')} ({self.default})."


def option(
    default: Any,
    label: str,
    help: str,
    *,
    check: Check | None = None,
    metavar: str | None = None,
    opposite: str | None = None,
) -> Any:
    """Declare a dataclass's field as an option. `label` is its name in a form.

    `check(value, name)` returns the value to hold, and by default goes by the annotation. `opposite` names the
    flag that turns a boolean off.
    """
    declared = {"label": label, "help": help, "check": check, "metavar": metavar, "opposite": opposite}
    return dataclasses.field(default=default, metadata=declared)


@cache
def options_of(shape: Any) -> Mapping[str, Option]:
    """Return a dataclass's fields by name. One that is not declared as an `option` has no help."""
    hints, found = get_type_hints(shape), {}
    for each in dataclasses.fields(shape):
        kind, declared = _kind_of(hints[each.name]), each.metadata
        found[each.name] = Option(
            name=each.name,
            kind=kind,
            default=None if each.default is dataclasses.MISSING else each.default,
            label=declared.get("label", each.name.replace("_", " ").capitalize()),
            help=declared.get("help", ""),
            check=declared.get("check") or _check_for(kind),
            metavar=declared.get("metavar"),
            opposite=declared.get("opposite"),
        )
    return found


def with_keywords(shape: _Shape) -> _Shape:
    """Show each option as a keyword, in help and in editors, for a class that takes `**options`."""
    keywords = [
        Parameter(each.name, Parameter.KEYWORD_ONLY, default=None) for each in dataclasses.fields(shape)
    ]
    shape.__signature__ = Signature(keywords)  # type: ignore[attr-defined]
    return shape


def check_given(shape: Any, given: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Check each value alone, and return those that are not `None`. `name` says what they are options of."""
    known = options_of(shape)
    refuse_unknown(given, known, name)
    return {key: known[key].check(value, key) for key, value in given.items() if value is not None}


def check_fields(settings: Any) -> None:
    """Check every option of a frozen dataclass while it is being made. `None` means the default."""
    for name, each in options_of(type(settings)).items():  # type: ignore[arg-type]
        value = getattr(settings, name)
        set_fields(settings, **{name: each.default if value is None else each.check(value, name)})


def take(shape: Any, given: dict[str, Any]) -> Any:
    """Remove a shape's options from those that a front door was given, and return the ones that are set."""
    return {name: value for name in options_of(shape) if (value := given.pop(name, None)) is not None}


def check_keys(value: object, field: str) -> tuple[str, ...]:
    """Accept one name or a list of them, and drop repeats."""
    items = [value] if isinstance(value, str) else check_items(value, field)
    return tuple(dict.fromkeys(check_id(each, field) for each in items))


def split_keys(text: str) -> list[str]:
    """Read a list as people type it, with commas."""
    return [each.strip() for each in text.split(",") if each.strip()]


def _kind_of(hint: Any) -> Any:
    first = get_args(hint)[0] if get_origin(hint) in (Union, UnionType) else hint
    return list[str] if first == tuple[str, ...] else first


def _check_for(kind: Any) -> Check:
    if isinstance(kind, type) and issubclass(kind, StrEnum):
        return partial(check_word, words=kind)
    checks: dict[Any, Check] = {
        bool: check_boolean,
        int: check_integer,
        float: check_number,
        str: check_id,
        list[str]: check_keys,
    }
    return checks.get(kind, lambda value, _name: value)
