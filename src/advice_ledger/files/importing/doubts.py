"""Warnings about a table that can be read, but may not mean what it will be taken to mean."""

import difflib
import math
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

from advice_ledger.analysis.labels import LABEL_FIELDS, LabelCell, check_pairs, check_strays
from advice_ledger.batches import FIELDS
from advice_ledger.files.formats.chunks import UNNAMED, Cells, Chunk, Table, fold, is_empty
from advice_ledger.files.formats.tables import Warn
from advice_ledger.files.importing.layouts import JUDGMENTS, Layout
from advice_ledger.files.importing.mapping import FileMapping
from advice_ledger.files.parsing.cells import cell_text, placeholders, plain
from advice_ledger.files.parsing.numerals import is_percent, possible_thousands
from advice_ledger.files.problems import file_error
from advice_ledger.records import Kind
from advice_ledger.text import listed, plural, printable, show

_NEAR_ENOUGH = 0.7
# Beyond these, judgments are free text rather than labels.
_MAX_LABEL_CELLS = 5000
_LONGEST_LABEL = 200
# A column of shares may pass 100%, but hardly this.
_LARGEST_SHARE = 2
_GOOD_WORDS = frozenset({"good", "ok", "pass", "passed"})
_STATE_WORDS = _GOOD_WORDS | {"bad", "fail", "failed", ""}
_NAMES = ("subject_id", "check_key", "recommendation_id", "id")
_PLACEHOLDERS_SHOWN = 6
# Where Label Studio keeps the prediction that it showed to the labeller.
_SHOWN_CALL = re.compile(r"annotations\W+\d+\W+prediction\b")


class Doubts:
    def __init__(self, table: Table, kind: Kind, mapping: FileMapping, layout: Layout, warn: Warn) -> None:
        self._kind, self._warn, self._rule = kind, warn, layout.rule
        self._passed_over, self._kept, self._source = (
            list(layout.passed_over),
            list(layout.kept),
            table.source,
        )
        # Semicolons suggest a country where the point marks thousands.
        doubtful = table.separator == ";" and mapping.decimal is None
        numeric = {*layout.compared, layout.columns.get("value")}
        self._numeric = [name for name in table.names if doubtful and name in numeric]
        self._hides_formats = table.unit == "row"
        self._largest, self._has_percent_signs = 0.0, False
        self._placeholders: dict[str, Counter[str]] = {field: Counter() for field in _NAMES}
        self._check_names(layout, {*layout.columns, *layout.templates, *mapping.set})
        if _SHOWN_CALL.match(layout.columns.get("engine_judgment", "")):
            warn(
                "an annotation's prediction is the call that the labeller saw, so these labels are not blind. "
                "People tend to accept what they are shown, so the engine may look more accurate than it is"
            )

    def check(self, chunk: Chunk, columns: Mapping[str, Sequence[Any]]) -> None:
        for name in self._passed_over:
            if not all(map(is_empty, chunk.columns[name])):
                why = "it has no name" if UNNAMED.fullmatch(name) else f"{self._kind} hold no metadata"
                self._warn(f"passed over {show(name)}, because {why}")
        while self._numeric:
            if cell := possible_thousands(chunk.columns[self._numeric.pop()]):
                self._warn(f"read the point in {show(cell)} as decimal; for thousands, use --decimal ,")
        for field, seen in self._placeholders.items():
            if found := placeholders(columns.get(field, ()), whole=field == "id"):
                seen.update(filter(found.__contains__, columns[field]))
        judgments = [columns[field] for field in JUDGMENTS if field in columns]
        if not any(map(all, judgments)) and not all(map(any, zip(*judgments, strict=True))):
            self._warn("some pairs have no judgment at all; is there a row of totals or notes?")

    def refuse_unread_states(self, chunk: Chunk) -> None:
        """A table with no state is a log of events, unless its first rows have states under another name."""
        while self._kept:
            name = self._kept.pop()
            words = {plain(cell_text(cell)) for cell in chunk.columns[name]}
            if words <= _STATE_WORDS and words & _GOOD_WORDS:
                raise file_error(
                    self._source,
                    f"observations need a column for state, and {show(name)} looks like one. Name it with "
                    "--rename COLUMN=state or, if every row is an event, add --set state=bad",
                )

    def note_compared(self, cells: Cells, numbers: Sequence[float | None]) -> None:
        self._largest = max(self._largest, max(map(abs, filter(None, numbers)), default=0))
        self._has_percent_signs |= is_percent(cells[0])

    def last_warnings(self) -> Iterator[str]:
        for field, seen in self._placeholders.items():
            if words := [word for word, _ in seen.most_common(_PLACEHOLDERS_SHOWN)]:
                flags = " ".join(f"--map {shlex.quote(printable(f'{field}:{word}='))}" for word in words)
                yield (
                    f"in {plural(seen.total(), 'row')}, {field} is {listed(map(show, words), 'or')}, which "
                    "programs write when they have none. Rows that share such a word are taken to belong "
                    f"together. If they do not, import into a new ledger with {flags} --rejects FILE"
                )
        yield from self._check_scale()

    def _check_scale(self) -> Iterator[str]:
        """Say so if the limit and the column seem to be on different scales."""
        if self._rule is None or isinstance(self._rule.limit, str):
            return
        column, limit, largest = show(self._rule.column), self._rule.limit, self._largest
        if self._rule.percent and largest > _LARGEST_SHARE and not self._has_percent_signs:
            yield (
                f"{column} reaches {largest:g}, but the limit of {limit * 100:g}% means {limit:g}; "
                f"if the column counts per cent, write the limit as {limit * 100:g}"
            )
        fits_as_percent = largest <= _LARGEST_SHARE and largest < abs(limit) <= round(largest * 100, 9)
        if self._hides_formats and fits_as_percent and not self._rule.percent:
            yield (
                f"{column} reaches only {largest:g}, far from the limit of {limit:g}; a spreadsheet holds 95% "
                f"as 0.95, so if the column shows percentages, write the limit as {limit:g}%"
            )

    def _check_names(self, layout: Layout, given: Collection[str]) -> None:
        absent = {fold(field): field for field in FIELDS[self._kind] if field not in given}
        with_parts = {fold(re.split(r"[.\[]", path)[0]) for path in layout.columns.values()}
        for name in (name for name in [*layout.kept, *layout.passed_over] if fold(name) not in with_parts):
            for near in difflib.get_close_matches(fold(name[:100]), absent, n=1, cutoff=_NEAR_ENOUGH):
                if absent[near] != "state" or layout.rule is None:
                    self._warn(
                        f"the column {show(name)} is no field; if it means {absent[near]}, use --rename"
                    )


class JudgmentTally:
    """Counts a table's labels, so that an import gives the warnings that the analyses would."""

    def __init__(self) -> None:
        self._cells: dict[tuple[Any, ...], tuple[int, float, float]] = {}

    def note(self, columns: Mapping[str, Sequence[Any]]) -> None:
        if not columns or len(self._cells) > _MAX_LABEL_CELLS:
            return
        fields = (columns.get(name) or repeat(None) for name in ("confidence", "source", *LABEL_FIELDS))
        for (confidence, source, *labels), count in Counter(zip(*fields, strict=False)).items():
            key = (source, *[(label or "")[:_LONGEST_LABEL] for label in labels])
            pairs, lowest, highest = self._cells.get(key, (0, math.inf, -math.inf))
            if confidence is not None:
                lowest, highest = min(lowest, confidence), max(highest, confidence)
            self._cells[key] = pairs + count, lowest, highest

    def warnings(self) -> list[str]:
        cells = [
            LabelCell._make((*key, pairs, *((lowest, highest) if lowest <= highest else (None, None))))
            for key, (pairs, lowest, highest) in self._cells.items()
        ]
        return [caveat.message for caveat in (*check_pairs(cells), check_strays(cells)) if caveat]
