"""A tool's arguments, made from the options that an analysis declares."""

import inspect
from collections.abc import Callable, Collection
from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import Field

from advice_ledger.options import Option, options_of

_Tool = TypeVar("_Tool", bound=Callable[..., object])


def takes(*shapes: Any, without: Collection[str] = ()) -> Callable[[_Tool], _Tool]:
    """Describe a tool's `**options` as one argument for each option."""

    def describe(tool: _Tool) -> _Tool:
        own = [each for each in inspect.signature(tool).parameters.values() if each.kind != each.VAR_KEYWORD]
        declared = (each for shape in shapes for each in options_of(shape).values())
        added = [_argument(each) for each in declared if each.name not in without]
        tool.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        return tool

    return describe


def _argument(option: Option) -> inspect.Parameter:
    kind: Any = str if option.kind is datetime else option.kind
    described = Annotated[kind | None, Field(description=option.described or None)]
    return inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=described)
