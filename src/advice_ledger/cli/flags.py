"""Flags, made from the options that an analysis declares."""

from collections.abc import Callable, Collection
from typing import Any

import click

from advice_ledger.cli.options import combined
from advice_ledger.options import Option, options_of, split_keys


def flags_for(*shapes: Any, without: Collection[str] = ()) -> Callable[[Any], Any]:
    """Add a flag for each option. It arrives under the option's name, as `None` unless it was typed."""
    declared = (each for shape in shapes for each in options_of(shape).values())
    return combined(*(_flag(each) for each in declared if each.name not in without))


def _flag(option: Option) -> Callable[[Any], Any]:
    flag, details = f"--{option.name.replace('_', '-')}", dict[str, Any]()
    if option.kind is bool:
        flag += f"/--{option.opposite}" if option.opposite else ""
        details = {"is_flag": True, "default": None}
    elif option.words:
        details = {"type": click.Choice(option.words), "metavar": option.metavar}
    elif option.kind == list[str]:
        details = {"multiple": True, "callback": _split, "metavar": f"{option.metavar or 'NAME'},..."}
    else:
        kind, metavar = {int: (int, "N"), float: (float, "X")}.get(option.kind, (str, "TEXT"))
        details = {"type": kind, "metavar": option.metavar or metavar}
    return click.option(flag, option.name, help=option.described, **details)


def _split(_context: click.Context, _flag: click.Parameter, typed: tuple[str, ...]) -> list[str] | None:
    return [key for each in typed for key in split_keys(each)] if typed else None
