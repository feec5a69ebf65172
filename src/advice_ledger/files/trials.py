"""A file of assignments that another system drew, with the columns `subject_id`, `withheld` and `assigned_at`.

It is mapped as a file of records is, and its other columns become metadata.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from advice_ledger.analysis.effect.trials import Allocation, TrialArm
from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.chunks import (
    UNNAMED,
    Cells,
    Chunk,
    Table,
    fold,
    header_score,
    refuse_repeats,
)
from advice_ledger.files.formats.nested import with_paths
from advice_ledger.files.formats.tables import Warn, describe_table, find_column, open_tables
from advice_ledger.files.importing.fields import Converter, field_converter, part_converter
from advice_ledger.files.importing.layouts import matching
from advice_ledger.files.importing.mapping import PLACEHOLDER, FileMapping, MappingLike, load_mapping
from advice_ledger.files.importing.metadata import MetadataReader
from advice_ledger.files.parsing.cells import cell_text, placeholders, plain
from advice_ledger.files.problems import BadRowsError, RowProblem, file_error
from advice_ledger.records import RECORD_FIELDS, Kind
from advice_ledger.text import listed, show

_READING = RECORD_FIELDS[Kind.OBSERVATIONS]
_FIELDS = {
    "subject_id": _READING["subject_id"],
    "withheld": replace(_READING["exposed"], name="withheld", default=None),
    "assigned_at": replace(_READING["observed_at"], name="assigned_at"),
}
_ARM_WORDS: dict[str, Any] = {TrialArm.WITHHELD.value: True, TrialArm.ADVISED.value: False}
# A column with such a name is 1 for those who had the advice, which is the reverse of `withheld`.
_MARKS_THE_ADVISED = re.compile(
    r"(is|was|got)?(treat(ed|ment)?|trt|tx|advised|advice|exposed|intervention|test)"
)
_ONLY_FOR_RECORDS = ("kind", "bad_if", "wide", "in_force", "confidence_scale", "confidence_of")


class AssignmentsFile(NamedTuple):
    allocations: list[Allocation]
    lines: list[int]
    source: str
    unit: str

    def error(self, row: int, message: str) -> BadRowsError:
        problem = RowProblem(
            source=self.source, unit=self.unit, line=self.lines[row], column=None, message=message
        )
        return BadRowsError([problem])


def read_allocations(
    path: str | Path, warn: Warn, given: MappingLike | None, options: Mapping[str, Any]
) -> AssignmentsFile:
    mapping = _check_mapping(replace(load_mapping(given), **options))
    wanted = [*_FIELDS, *mapping.named_columns()]
    with open_tables(
        path, wanted, encoding=mapping.encoding, separator=mapping.separator, sheet=mapping.sheet
    ) as tables:
        table = max(tables, key=lambda each: header_score(each.names, set(map(fold, wanted)))[0])
        table = with_paths(table, mapping.paths())
        for warning in table.warnings:
            warn(f"{table.source}: {warning}")
        reader = _Reader(table, mapping, lambda message: warn(f"{table.source}: {message}"))
        found = AssignmentsFile([], [], table.source, table.unit)
        for chunk in table.chunks():
            found.allocations.extend(reader.read(chunk))
            found.lines.extend(chunk.lines)
    if odd := sorted(placeholders([each.subject_id for each in found.allocations])):
        warn(
            f"{table.source}: subject_id {show(odd[0])} is what programs write when they have none, and its "
            "rows count as one subject"
        )
    return found


def _check_mapping(mapping: FileMapping) -> FileMapping:
    """Add the names of the arms as words for `withheld`."""
    words = dict(mapping.map)
    # A bare `--map Control=true` is taken to be for a record's only flag.
    given = {**words.pop("exposed", {}), **words.get("withheld", {})}
    words["withheld"] = _ARM_WORDS | {old: _ARM_WORDS.get(plain(str(new)), new) for old, new in given.items()}
    mapped = {*words, *mapping.set, *mapping.build, *chain(*mapping.rename.values())}
    unusable = [name for name in _ONLY_FOR_RECORDS if getattr(mapping, name)]
    if unusable := unusable or sorted(mapped - set(Allocation._fields)):
        message = f"a file of assignments has no use for {listed(unusable)}; its fields are {listed(_FIELDS)}"
        raise InvalidValueError(message, field="mapping")
    return replace(mapping, map=words)


class _Reader:
    def __init__(self, table: Table, mapping: FileMapping, warn: Warn) -> None:
        self._table, self._mapping = table, mapping
        self._converters = {
            name: field_converter(each, mapping, warn, required=True) for name, each in _FIELDS.items()
        }
        self._metadata = MetadataReader(mapping.set.get("metadata"), ordered=False)
        self._templates = {field: PLACEHOLDER.split(template) for field, template in mapping.build.items()}
        renamed = {
            field: self._column(column, "--rename")
            for column, fields in mapping.rename.items()
            for field in fields
        }
        free = [name for name in table.names if name not in renamed.values()]
        named = {field: find_column(free, field, table.source) for field in Allocation._fields}
        self._columns = {field: column for field, column in (named | renamed).items() if column}
        built = [self._column(name, "--build") for parts in self._templates.values() for name in parts[1::2]]
        self._taken = {*self._columns.values(), *built}
        refuse_repeats(table, set(table.names) - set(matching(table.names, mapping.drop)))
        missing = [field for field in _FIELDS if field not in {*self._columns, *mapping.set, *mapping.build}]
        if missing and table.names:
            raise file_error(
                table.source,
                f"it has no column {listed(map(show, missing), 'or')}; {describe_table(table)}. "
                "Name one with --rename COLUMN=FIELD, or give a value with --set FIELD=VALUE",
            )

    def _column(self, wanted: str, flag: str) -> str:
        if (column := find_column(self._table.names, wanted, self._table.source)) is None:
            raise file_error(
                self._table.source,
                f"it has no column {show(wanted)} for {flag}; {describe_table(self._table)}",
            )
        return column

    def _refuse_reversed_arms(self, chunk: Chunk) -> None:
        """Arms never change, so a warning would come too late."""
        column = self._columns.get("withheld", "")
        if _MARKS_THE_ADVISED.fullmatch(fold(column)) and self._mapping.map["withheld"] == _ARM_WORDS:
            words = {plain(cell_text(cell)) for cell in chunk.columns[column]} - {"", *_ARM_WORDS}
            if words:
                raise file_error(
                    self._table.source,
                    f"the column {show(column)} seems to mark who had the advice, but withheld marks who went "
                    f"without. Name the arm of each value ({listed(map(show, sorted(words)), most=4)}), as in "
                    "--map withheld:1=advised --map withheld:0=withheld",
                )

    def read(self, chunk: Chunk) -> Iterator[Allocation]:
        self._refuse_reversed_arms(chunk)
        problems = list(chunk.broken)

        def blame(faults: Mapping[int, str], column: str | None, cells: Cells) -> None:
            place: dict[str, Any] = {"source": self._table.source, "unit": self._table.unit, "column": column}
            problems.extend(
                RowProblem(**place, line=chunk.lines[row], value=cell_text(cells[row])[:80], message=message)
                for row, message in faults.items()
            )

        def convert(converter: Converter, column: str | None, cells: Cells) -> Sequence[Any]:
            converted = converter.convert(cells)
            blame(converted.faults, column, cells)
            return converted.values

        def part(place: int, text: str) -> Sequence[str]:
            if not place % 2:
                return [text] * len(chunk.lines)
            column = self._column(text, "--build")
            return [each or "" for each in convert(part_converter(column), column, chunk.columns[column])]

        def cells_of(field: str) -> Cells:
            if field in self._templates:
                parts = (part(*each) for each in enumerate(self._templates[field]))
                return list(map("".join, zip(*parts, strict=True)))
            return (
                chunk.columns[self._columns[field]] if field in self._columns else [None] * len(chunk.lines)
            )

        columns = [
            convert(each, self._columns.get(field), cells_of(field))
            for field, each in self._converters.items()
        ]
        passed_over = self._taken.union(matching(list(chunk.columns), self._mapping.drop))
        others = {
            name: cells
            for name, cells in chunk.columns.items()
            if name not in passed_over and not UNNAMED.fullmatch(name)
        }
        if chunk.lines:
            metadata, faults = self._metadata.read(cells_of("metadata"), others)
            blame(faults, None, [None] * len(chunk.lines))
            columns.append(metadata["metadata"])
        if problems:
            raise BadRowsError(sorted(problems, key=lambda each: each.line))
        return map(Allocation._make, zip(*columns, strict=True))
