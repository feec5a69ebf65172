"""Run this module to tell type checkers of new options. They cannot read a dataclass's fields as keywords."""

import ast
import inspect
import subprocess
import sys
from datetime import datetime
from pathlib import Path

from advice_ledger import Ledger
from advice_ledger.analysis.accuracy.comparison import CaseKeywords, CaseOptions
from advice_ledger.analysis.accuracy.estimate import AccuracyKeywords, AccuracySettings
from advice_ledger.analysis.effect.settings import EffectOptions, EffectSettings
from advice_ledger.analysis.filters import PairFilter, PairFilters
from advice_ledger.options import options_of
from tests.compatibility.surface import exported

_PUBLIC = exported()
# Each `TypedDict`, the class that declares its options and, if some are named in one, the signature.
KEYWORDS = [
    (PairFilters, PairFilter),
    (EffectOptions, EffectSettings, Ledger.answers),
    (AccuracyKeywords, AccuracySettings, Ledger.accuracy),
    (CaseKeywords, CaseOptions, Ledger.compare),
    *(
        (_PUBLIC[name], _PUBLIC[name.removesuffix("Dict")])
        for name in _PUBLIC
        if name.endswith("SettingsDict")
    ),
]
# What an option accepts, where that is more than it holds.
_ACCEPTS = {datetime: "InstantLike", list[str]: "Sequence[str]"}
_IMPORTS = """from collections.abc import Sequence
from typing import Literal
from advice_ledger.instants import InstantLike
"""


def lacking(keywords, settings, method=None):
    known = {*keywords.__annotations__, *(inspect.signature(method).parameters if method else ())}
    return [
        f"{name}: {_accepted(each)} | None"
        for name, each in options_of(settings).items()
        if name not in known
    ]


def _accepted(option):
    spelt = f" | Literal{option.words}" if option.words else ""
    return _ACCEPTS.get(option.kind) or option.kind.__name__ + spelt


def add_keywords(source, name, lines):
    """Only add, since a released keyword's type is a promise."""
    end = next(each.end_lineno for each in ast.parse(source).body if getattr(each, "name", "") == name)
    old = source.splitlines(keepends=True)
    return "".join([*old[:end], *(f"    {line}\n" for line in lines), *old[end:]])


if __name__ == "__main__":
    for keywords, *declared in KEYWORDS:
        if lines := lacking(keywords, *declared):
            path = Path(inspect.getfile(keywords))
            source = add_keywords(path.read_text(), keywords.__name__, lines)
            # ruff drops the imports that are not needed, and sorts the rest.
            path.write_text(source.replace("\nfrom ", f"\n{_IMPORTS}from ", 1))
            for command in (["check", "--fix", "--select", "F401,F811,I"], ["format"]):
                subprocess.run([sys.executable, "-m", "ruff", *command, "--quiet", path], check=True)
