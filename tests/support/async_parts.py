"""Run this module to bring `ledger/async_parts.py`, and its names in `__init__.pyi`, up to date with `Ledger`."""

import inspect
import re
import subprocess
import sys
import typing
from collections.abc import Iterator
from pathlib import Path

import advice_ledger
from advice_ledger import Ledger
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.track_records import LedgerJournal

PACKAGE = Path(advice_ledger.__file__).parent
PARTS, NAMES = PACKAGE / "ledger" / "async_parts.py", PACKAGE / "__init__.pyi"
BY_HAND = {"open", "add", "within", "acting_as", "journal", "close"}
HEADING = '''"""The awaitable methods. Written by `python -m tests.support.async_parts`, so do not edit it."""

from advice_ledger.ledger.awaiting import Awaiting, awaitable, iterable
'''


def members_of(kind):
    found = {name: member for name, member in inspect.getmembers(kind) if not name.startswith("_")}
    return {name: found[name] for name in found if kind is not Ledger or name not in BY_HAND}


def part_behind(member):
    """Return the class that a property gives, such as `LedgerGate`, or `None` for anything else."""
    if not isinstance(member, property):
        return None
    part = typing.get_type_hints(member.fget)["return"]
    return part if isinstance(part, type) and issubclass(part, HasContext) else None


def with_its_parts(kind):
    for part in filter(None, map(part_behind, members_of(kind).values())):
        yield from with_its_parts(part)
    yield kind


def async_name(kind):
    return {Ledger: "AsyncLedgerMethods", LedgerJournal: "AsyncJournal"}.get(kind, f"Async{kind.__name__}")


def class_for(kind):
    methods, parts = [], []
    for name, member in members_of(kind).items():
        if part := part_behind(member):
            parts.append(
                f"\n    @property\n    def {name}(self) -> {async_name(part)}:\n"
                f"        return {async_name(part)}(self._synchronous.{name}, self._run)\n"
            )
        elif isinstance(member, property):  # which must not touch the database, as it is not awaited
            returns = inspect.formatannotation(member.fget.__annotations__["return"])
            parts.append(
                f"\n    @property\n    def {name}(self) -> {returns}:\n"
                f"        value: {returns} = self._synchronous.{name}\n        return value\n"
            )
        else:
            assert not typing.get_overloads(member), f"{name} has overloads, which would lose their types"
            iterates = typing.get_origin(member.__annotations__["return"]) is Iterator
            methods.append(
                f"    {name} = {'iterable' if iterates else 'awaitable'}({kind.__name__}.{name})\n"
            )
    heading = (
        f'\n\nclass {async_name(kind)}(Awaiting):\n    """The methods of `{kind.__name__}`, awaitable."""\n\n'
    )
    return heading + "".join(methods + parts)


def rewrite():
    kinds = list(dict.fromkeys([LedgerJournal, *with_its_parts(Ledger)]))
    imports = "".join(f"from {kind.__module__} import {kind.__name__}\n" for kind in kinds)
    PARTS.write_text(HEADING + imports + "".join(map(class_for, kinds)))
    names = [async_name(kind) for kind in kinds if kind is not Ledger]
    exports = "".join(f"from .ledger.async_parts import {name} as {name}\n" for name in names)
    others = re.sub(r"from \.ledger\.async_parts .*\n", "", NAMES.read_text())
    NAMES.write_text(others.replace("from .ledger.ledger ", exports + "from .ledger.ledger ", 1))
    for command in (["check", "--fix", "--select", "I"], ["format"]):
        subprocess.run([sys.executable, "-m", "ruff", *command, "--quiet", PARTS, NAMES], check=True)


if __name__ == "__main__":
    rewrite()
