"""Flags, made from the options that an analysis declares."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import click

from advice_ledger.cli.options import combined
from advice_ledger.options import Option, options_of, split_keys


def flags_for(
    *shapes: Any,
    without: Collection[str] = (),
    first: Sequence[str] = (),
    required: Collection[str] = (),
    split: bool = True,
) -> Callable[[Any], Any]:
    """Add a flag for each option. It arrives under the option's name, as `None` unless it was typed.

    `first` orders the help. Without `split`, the commas in a list are left for the command to read.
    """
    declared = (each for shape in shapes for each in options_of(shape).values())
    wanted = sorted(
        (each for each in declared if each.name not in without),
        key=lambda each: (*first, each.name).index(each.name),
    )
    return combined(*(_flag(each, required=each.name in required, split=split) for each in wanted))


def _flag(option: Option, *, required: bool, split: bool) -> Callable[[Any], Any]:
    flag, details = f"--{option.name.replace('_', '-')}", dict[str, Any]()
    if option.kind is bool:
        flag += f"/--{option.opposite}" if option.opposite else ""
        details = {"is_flag": True, "default": None}
    elif option.words:
        details = {"type": click.Choice(option.words), "metavar": option.metavar}
    elif option.kind == list[str]:
        details = {
            "multiple": True,
            "callback": lambda _context, _flag, typed: _as_list(typed, split=split),
            "metavar": f"{option.metavar or 'NAME'},...",
        }
    else:
        kind, metavar = {int: (int, "N"), float: (float, "X")}.get(option.kind, (str, "TEXT"))
        details = {"type": kind, "metavar": option.metavar or metavar}
    return click.option(flag, option.name, help=option.described, required=required, **details)


def _as_list(typed: tuple[str, ...], *, split: bool) -> list[str] | None:
    return [key for each in typed for key in (split_keys(each) if split else [each])] if typed else None
