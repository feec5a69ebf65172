"""The commands and flags that warnings suggest. A pure analysis says what to change, and this says how."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from advice_ledger.text import printable

DRAW_A_SAMPLE = "`review sample`"
VOUCH_FOR_A_SAMPLE = "random_sample (--random-sample)"

_FLAGS_SHOWN = 12
_LONGEST_LABEL = 80


class Relabelling(NamedTuple):
    """The defaults stand in for what only the user knows."""

    field: str = "FIELD"
    old: str = "OLD"
    new: str = "NEW"


def relabel(changes: Sequence[Relabelling], condition: str = "") -> str:
    rules = [f"{field}:{old[:_LONGEST_LABEL]}={new[:_LONGEST_LABEL]}" for field, old, new in changes]
    return _import_again([f"--map {_quoted(rule)}" for rule in rules], condition)


def read_confidence_as_of(word: str) -> str:
    return _import_again([f"--confidence-of {_quoted(word)}"], "")


def _import_again(flags: Sequence[str], condition: str) -> str:
    more = f" (and {len(flags) - _FLAGS_SHOWN:,} more like them)" if len(flags) > _FLAGS_SHOWN else ""
    return (
        f"To mend this, import the pairs again with --update {' '.join(flags[:_FLAGS_SHOWN])}{more}{condition}"
        " (if the file has no ids, import it into a new ledger, or its pairs would count twice)"
    )


def _quoted(argument: str) -> str:
    return shlex.quote(printable(argument[: 3 * _LONGEST_LABEL]))
