"""Turn one table's chunks into batches, and say what is wrong with the rows that are left out."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from itertools import chain, compress, repeat
from typing import Any

from advice_ledger.batches import ORDERED_KINDS, ColumnBatch, Header
from advice_ledger.files.formats.chunks import Cells, Chunk, Table, names_totals, refuse_repeats
from advice_ledger.files.formats.tables import Warn
from advice_ledger.files.importing.confidences import ConfidenceColumn
from advice_ledger.files.importing.doubts import Doubts, JudgmentTally
from advice_ledger.files.importing.fields import Converter, field_converter, number_converter, part_converter
from advice_ledger.files.importing.layouts import REQUIRED, Layout, find_layouts
from advice_ledger.files.importing.mapping import BadIf, FileMapping
from advice_ledger.files.importing.metadata import MetadataReader, column_at_fault
from advice_ledger.files.parsing.cells import cell_text, is_missing
from advice_ledger.files.problems import RowProblem
from advice_ledger.instants import format_instant
from advice_ledger.records import RECORD_FIELDS, Kind, State
from advice_ledger.text import show

_SHOWN_CHARACTERS = 80
_DIGEST_CHARACTERS = 24
_SPELLINGS: dict[type, Any] = {
    str: str,
    float: repr,
    bool: {True: "true", False: "false"}.get,
    datetime: format_instant,
}


class TableReader:
    def __init__(self, table: Table, kind: Kind, mapping: FileMapping, warn: Warn) -> None:
        self.table = table
        self.kind = kind
        self.mapping = mapping
        self.warn = warn
        self.confidences = ConfidenceColumn(table.source, mapping)
        self._judgments = JudgmentTally()
        self._names = list(dict.fromkeys(table.names))
        self._readers = self._make_readers()

    def drafts(self) -> Iterator[tuple[list[ColumnBatch], list[RowProblem]]]:
        """Yield each chunk's batches and problems. Bad rows are still there, with `None` for a fault."""
        for chunk in self.table.chunks():
            if len(chunk.columns) != len(self._names):
                self._names = list(chunk.columns)
                self._readers = self._make_readers()
            problems = list(chunk.broken)
            batches = [reader.read(chunk, problems) for reader in self._readers]
            if self.kind is Kind.PAIRS and batches:
                self._judgments.note(batches[0].columns)
            yield batches, sorted(dict.fromkeys(problems), key=lambda problem: problem.line)
        self.confidences.finish()
        for warning in chain(
            self._judgments.warnings(), *(each.doubts.last_warnings() for each in self._readers)
        ):
            self.warn(warning)

    def _make_readers(self) -> list["_LayoutReader"]:
        layouts = find_layouts(self._names, self.kind, self.mapping, self.table.source) if self._names else []
        used = {name for layout in layouts for name in layout.used}
        refuse_repeats(self.table, used, "rename one, or leave them out with --drop")
        return [_LayoutReader(self, layout) for layout in layouts]


def without_lines(batch: ColumnBatch, lines: Collection[int]) -> ColumnBatch:
    if not lines:
        return batch
    keep = [line not in lines for line in batch.lines]
    columns = {field: list(compress(values, keep)) for field, values in batch.columns.items()}
    return dataclasses.replace(batch, lines=list(compress(batch.lines, keep)), columns=columns)


@dataclass(frozen=True, slots=True)
class _Draft:
    """A chunk that is being converted, and the list that its problems go to."""

    table: Table
    chunk: Chunk
    problems: list[RowProblem]

    def convert(self, converter: Converter, column: str) -> Sequence[Any]:
        return self.convert_cells(converter, self.chunk.columns[column], column)

    def convert_cells(self, converter: Converter, cells: Cells, column: str | None) -> Sequence[Any]:
        converted = converter.convert(cells)
        for index, message in converted.faults.items():
            self.blame(index, column, cells[index], message)
        return converted.values

    def blame(self, index: int, column: str | None, cell: object, message: str) -> None:
        value = (show(cell) if isinstance(cell, (dict, list)) else cell_text(cell))[:_SHOWN_CHARACTERS]
        if names_totals(cells[index] for cells in self.chunk.columns.values()):
            message += "; if this is a row of totals, delete it"
        source, unit, line = self.table.source, self.table.unit, self.chunk.lines[index]
        self.problems.append(
            RowProblem(source=source, unit=unit, line=line, column=column, value=value, message=message)
        )

    def constant(self, cell: object) -> Cells:
        return [cell] * len(self.chunk.lines)


class _LayoutReader:
    def __init__(self, owner: TableReader, layout: Layout) -> None:
        self._table, self._kind, self._layout = owner.table, owner.kind, layout
        mapping, fields = owner.mapping, RECORD_FIELDS[owner.kind]
        required = {*REQUIRED[self._kind], *(["exposed"] if mapping.in_force else [])}
        defaults = [name for name, field in fields.items() if field.default not in (None, {})]
        held = {*layout.columns, *layout.templates, *mapping.set, *(["state"] if layout.rule else [])}
        given, self._lacking = {*held, *required, *defaults}, frozenset(fields.keys() - held)
        if "state" in self._lacking:  # a log of events, whose rows get the ids that --set state=bad gives
            mapping = dataclasses.replace(mapping, set={**mapping.set, "state": State.BAD.value})
        self._fields = {
            field: field_converter(fields[field], mapping, owner.warn, required=field in required)
            for field in fields
            if field in given and field != "metadata"
        }
        self._parts = {
            name: part_converter(name) for parts in layout.templates.values() for name in parts[1::2]
        }
        self._numbers = {
            name: number_converter(name, layout.rule, mapping) for name in layout.compared if layout.rule
        }
        has_metadata = layout.kept or ("metadata" in given and "metadata" in fields)
        reader = MetadataReader(mapping.set.get("metadata"), ordered=self._kind in ORDERED_KINDS)
        self._metadata = reader if has_metadata else None
        self._confidences, self._converts_confidence = owner.confidences, mapping.confidence_of is not None
        self.doubts = Doubts(owner.table, owner.kind, mapping, layout, owner.warn)

    def read(self, chunk: Chunk, problems: list[RowProblem]) -> ColumnBatch:
        if self._layout.check is not None:
            chunk = _where_filled(chunk, self._layout.check)
        columns = self._read_columns(_Draft(self._table, chunk, problems)) if chunk.lines else {}
        header = Header(self._lacking, frozenset(chunk.columns))
        return ColumnBatch(
            kind=self._kind, source=self._table.source, lines=chunk.lines, columns=columns, header=header
        )

    def _read_columns(self, draft: _Draft) -> dict[str, Sequence[Any]]:
        columns = self._apply(self._layout.rule, draft) if self._layout.rule else {}
        for field, converter in self._fields.items():
            if field not in columns:
                cells = self._cells(field, draft)
                columns[field] = draft.convert_cells(converter, cells, self._layout.columns.get(field))
                if field == "confidence":
                    self._confidences.note(cells, columns[field])
        if self._converts_confidence and {"confidence", "engine_judgment"} <= columns.keys():
            columns["confidence"] = self._confidences.of_the_judgment(
                columns["confidence"], columns["engine_judgment"]
            )
        if self._metadata is not None:
            columns |= self._read_metadata(self._metadata, draft)
        if "state" in self._lacking:
            self.doubts.refuse_unread_states(draft.chunk)
        self.doubts.check(draft.chunk, columns)
        return columns

    def _apply(self, rule: BadIf, draft: _Draft) -> dict[str, Sequence[Any]]:
        numbers = {name: draft.convert(converter, name) for name, converter in self._numbers.items()}
        self.doubts.note_compared(draft.chunk.columns[rule.column], numbers[rule.column])
        is_value = self._layout.columns.get("value") == rule.column
        return {"state": _states(rule, numbers), **({"value": numbers[rule.column]} if is_value else {})}

    def _cells(self, field: str, draft: _Draft) -> Cells:
        if field in self._layout.columns:
            return draft.chunk.columns[self._layout.columns[field]]
        if field not in self._layout.templates:
            return draft.constant(None)
        parts = [
            [cell or "" for cell in draft.convert(self._parts[part], part)]
            if index % 2
            else draft.constant(part)
            for index, part in enumerate(self._layout.templates[field])
        ]
        return list(map("".join, zip(*parts, strict=True)))

    def _read_metadata(self, reader: MetadataReader, draft: _Draft) -> dict[str, Sequence[Any]]:
        own = self._cells("metadata", draft)
        others = {name: draft.chunk.columns[name] for name in self._layout.kept}
        columns, faults = reader.read(own, others)
        for index, message in faults.items():
            row = {name: cells[index] for name, cells in others.items()}
            name = column_at_fault(own[index], row)
            column, cell = (
                (self._layout.columns.get("metadata"), own[index]) if name is None else (name, row[name])
            )
            draft.blame(
                index, column, cell, message + "; --drop leaves the column out" * (column is not None)
            )
        return columns


def _where_filled(chunk: Chunk, column: str) -> Chunk:
    """In a wide table, an empty cell means that the check was not made."""
    keep = [not is_missing(cell) for cell in chunk.columns[column]]
    if all(keep):
        return chunk
    columns = {name: list(compress(cells, keep)) for name, cells in chunk.columns.items()}
    return Chunk(list(compress(chunk.lines, keep)), columns)


def _states(rule: BadIf, numbers: dict[str, Sequence[float | None]]) -> list[str | None]:
    limits = numbers[rule.limit] if isinstance(rule.limit, str) else repeat(rule.limit)
    bad, good = State.BAD.value, State.GOOD.value
    return [
        None if number is None or limit is None else bad if rule.compare(number, limit) else good
        for number, limit in zip(numbers[rule.column], limits, strict=False)
    ]


def with_ids(batch: ColumnBatch) -> ColumnBatch:
    given = batch.columns.get("id") or [None] * len(batch.lines)
    if all(given):
        return batch
    ids = [own or digest for own, digest in zip(given, digests(batch), strict=True)]
    derived = [own is None for own in given]
    return dataclasses.replace(batch, columns={**batch.columns, "id": ids}, derived=derived)


def digests(batch: ColumnBatch) -> list[str]:
    """Hash the kind, then a NUL and `name=value` for each field that has a value, in order of name."""
    content = sorted(batch.columns.keys() - {"id", "key_order"})
    parts = [_parts(name, batch.columns[name]) for name in content]
    contents = map("".join, zip(repeat(batch.kind.value, len(batch.lines)), *parts, strict=True))
    return [sha256(content.encode()).hexdigest()[:_DIGEST_CHARACTERS] for content in contents]


def _parts(name: str, values: Sequence[Any]) -> list[str]:
    label = f"\0{name}="
    distinct = set(values) - {None}
    spell = _SPELLINGS[type(next(iter(distinct), ""))]
    spelt = dict(zip(distinct, map(label.__add__, map(spell, distinct)), strict=True))
    return list(map(spelt.get, values, repeat("")))
