"""What is valid in a table, and stored, but probably not what its author meant."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from advice_ledger.batches import FIELDS
from advice_ledger.files.formats.chunks import UNNAMED, Chunk, Table, fold, is_empty
from advice_ledger.files.importing.fields import Warn
from advice_ledger.files.importing.layouts import JUDGMENTS, Layout
from advice_ledger.files.importing.mapping import FileMapping
from advice_ledger.files.parsing.cells import plain
from advice_ledger.files.parsing.numerals import possible_thousands
from advice_ledger.records import Kind
from advice_ledger.text import show

# Beyond this, judgments are free text rather than labels.
_MAX_LABELS = 1000
_NEAR_ENOUGH = 0.7


class Doubts:
    def __init__(self, table: Table, kind: Kind, mapping: FileMapping, layout: Layout, warn: Warn) -> None:
        self._kind = kind
        self._warn = warn
        self._passed_over = list(layout.passed_over)
        self._labels: dict[str, str] | None = {}
        # Semicolons suggest a country where the point marks thousands.
        doubtful = table.separator == ";" and mapping.decimal is None
        numeric = {*layout.compared, layout.columns.get("value")}
        self._numeric = [name for name in table.names if doubtful and name in numeric]
        self._check_names(layout, {*layout.columns, *layout.templates, *mapping.set})

    def check(self, chunk: Chunk, columns: Mapping[str, Sequence[Any]]) -> None:
        for name in self._passed_over:
            if not all(map(is_empty, chunk.columns[name])):
                why = "it has no name" if UNNAMED.fullmatch(name) else f"{self._kind} hold no metadata"
                self._warn(f"passed over {show(name)}, because {why}")
        while self._numeric:
            if cell := possible_thousands(chunk.columns[self._numeric.pop()]):
                self._warn(f"read the point in {show(cell)} as decimal; for thousands, use --decimal ,")
        if self._kind is Kind.PAIRS:
            self._check_judgments(columns)

    def _check_names(self, layout: Layout, given: Collection[str]) -> None:
        absent = {fold(field): field for field in FIELDS[self._kind] if field not in given}
        for name in [*layout.kept, *layout.passed_over]:
            for near in difflib.get_close_matches(fold(name[:100]), absent, n=1, cutoff=_NEAR_ENOUGH):
                if absent[near] != "state" or layout.rule is None:
                    self._warn(
                        f"the column {show(name)} is no field; if it means {absent[near]}, use --rename"
                    )

    def _check_judgments(self, columns: Mapping[str, Sequence[Any]]) -> None:
        judgments = [columns[field] for field in JUDGMENTS if field in columns]
        if not any(map(all, judgments)) and not all(map(any, zip(*judgments, strict=True))):
            self._warn("some pairs have no judgment at all; is there a row of totals or notes?")
        for column in [*judgments, columns.get("later_outcome", ())]:
            for label in filter(None, dict.fromkeys(column)):
                if self._labels is None:
                    return
                first = self._labels.setdefault(" ".join(plain(label).rstrip(".").split()), label)
                if first != label:
                    self._warn(
                        f"{show(first)} and {show(label)} count as different judgments; --map can join them"
                    )
                if first != label or len(self._labels) > _MAX_LABELS:
                    self._labels = None
