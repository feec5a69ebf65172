"""What a query's columns are for, and spelling their typed cells in a way that a change of type leaves alone."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from uuid import UUID

from advice_ledger.files.formats.chunks import Cells, fold
from advice_ledger.files.importing.layouts import matching
from advice_ledger.files.importing.mapping import PLACEHOLDER, FileMapping
from advice_ledger.files.sync import KindQuery
from advice_ledger.records import RECORD_FIELDS


class ColumnRoles:
    """`texts` give text, such as ids, `times` give instants, and `unused` are dropped and give nothing.

    `id` is the column whose cells are the records' ids as they stand, if there is one. Nothing gives the
    fields that are `lacking`.
    """

    def __init__(self, query: KindQuery, names: Sequence[str]) -> None:
        self._mapping, self._names = query.mapping, names
        mapping, fields = query.mapping, RECORD_FIELDS[query.kind]
        self._columns = {field: column for field in fields if (column := self._named(field))}
        for renamed, targets in mapping.rename.items():
            if column := self._named(renamed):
                self._columns |= dict.fromkeys(fields.keys() & {*targets}, column)
        parts = {self._part(name) for each in mapping.build.values() for name in PLACEHOLDER.findall(each)}
        holds = [(fields[field].holds, column) for field, column in self._columns.items()]
        self.texts = {column for held, column in holds if held is str} | {each for each in parts if each}
        self.times = {column for held, column in holds if held is datetime}
        limits = (rule.limit for rule in mapping.rules if isinstance(rule.limit, str))
        # A path into a cell begins with its column's name.
        needed = [*map(fold, [*mapping.named_columns(), *limits, *fields, query.cursor or ""])]
        self.unused = [
            name
            for name in matching(names, mapping.drop)
            if not any(each.startswith(fold(name)) for each in needed)
        ]
        renamed_to = (target for targets in mapping.rename.values() for target in targets)
        self.lacking = frozenset(fields) - {*self._columns, *renamed_to, *mapping.set, *mapping.build}
        is_made = mapping.tidy or mapping.wide or mapping.in_force or "id" in {*mapping.build, *mapping.map}
        self.id = None if is_made else self._columns.get("id")

    def building_from(self, copies: dict[str, str]) -> FileMapping:
        """Return the mapping, with the values that it builds taken from these copies of some columns."""
        build = {
            field: PLACEHOLDER.sub(
                lambda found: f"{{{copies.get(self._part(found[1]) or '', found[1])}}}", each
            )
            for field, each in self._mapping.build.items()
        }
        return replace(self._mapping, build=build, drop=[*self._mapping.drop, *copies.values()])

    def _part(self, name: str) -> str | None:
        return self._named(name) or self._columns.get(name)

    def _named(self, wanted: str) -> str | None:
        return next((name for name in self._names if fold(name) == fold(wanted)), None)


def respelt(cells: Cells, scale: int | None) -> Cells:
    """Write numbers with `scale` decimal places, or more if they need more, and 16 bytes as a UUID."""
    first = next((cell for cell in cells if cell is not None), None)
    if isinstance(first, bytes | memoryview):
        return [
            str(UUID(bytes=bytes(cell))) if isinstance(cell, bytes | memoryview) and len(cell) == 16 else cell
            for cell in cells
        ]
    if scale is None or not (scale or isinstance(first, Decimal)):
        return cells
    return [
        _with_places(Decimal(str(cell)), scale) if type(cell) in (Decimal, int, float) else cell
        for cell in cells
    ]


def _with_places(number: Decimal, scale: int) -> str | None:
    if not number.is_finite():
        return None if number.is_nan() else str(number)
    whole, _, fraction = f"{number:f}".partition(".")
    return f"{whole}.{fraction.rstrip('0').ljust(scale, '0')}".removesuffix(".")
