"""A row's metadata: its `metadata` cell, and the columns that no field took."""

from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from json.encoder import encode_basestring
from typing import Any

from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.chunks import Cells
from advice_ledger.files.formats.json_tables import parse_json
from advice_ledger.files.importing.fields import Converter
from advice_ledger.files.parsing.cells import Uncomputed, cell_text, is_missing, is_nan
from advice_ledger.key_order import key_order
from advice_ledger.text import show
from advice_ledger.values import (
    MAX_METADATA_BYTES,
    MAX_METADATA_DEPTH,
    canonical_json,
    check_json_size,
    check_metadata,
)

_MAX_BYTES_PER_CHARACTER = 4


class MetadataReader:
    def __init__(self, default: object, *, ordered: bool) -> None:
        self._default, self._ordered = default, ordered
        self._own = Converter(lambda cell: self._written(cell, {}))
        self._rows = Converter(lambda row: self._written(*row))

    def read(
        self, own: Cells, others: Mapping[str, Cells]
    ) -> tuple[dict[str, Sequence[Any]], Mapping[int, str]]:
        """Return the column `metadata`, with `key_order` if that is kept, and each faulty row's message."""
        plain = others and self._default is None and own.count(None) == len(own)
        if plain and (texts := _from_plain_text(others)):
            return self._columns(texts, [key_order(dict.fromkeys(others))] * len(texts)), {}
        if others:
            rows = [dict(zip(others, row, strict=True)) for row in zip(*others.values(), strict=True)]
            converted = self._rows.convert(list(zip(own, rows, strict=True)))
        else:
            converted = self._own.convert(own)
        written = (each or (None, None) for each in converted.values)
        return self._columns(*zip(*written, strict=True)), converted.faults

    def _columns(self, texts: Sequence[Any], orders: Sequence[Any]) -> dict[str, Sequence[Any]]:
        return {"metadata": texts, "key_order": orders} if self._ordered else {"metadata": texts}

    def _written(self, own: object, others: Mapping[str, Any]) -> tuple[str, str | None] | None:
        if not (metadata := _merged(self._or_default(own), others)):
            return None
        return canonical_json(metadata), key_order(metadata) if self._ordered else None

    def _or_default(self, cell: object) -> object:
        return self._default if is_missing(cell) else cell


def column_at_fault(own: object, others: Mapping[str, Any]) -> str | None:
    """Return the other column that a row's metadata can best do without, or `None` for its own cell."""
    sizes: dict[str | None, int] = {}
    for name, cell in [*others.items(), (None, None if is_missing(own) else own)]:
        try:
            alone = _merged(cell, {}) if name is None else _merged(None, {name: cell})
        except InvalidValueError:
            return name
        if name is None and (both := [key for key in alone if others.get(key) not in (None, "")]):
            return both[0]
        sizes[name] = len(canonical_json(alone))
    return max(sizes, key=sizes.__getitem__)


def _merged(own: object, others: Mapping[str, Any]) -> dict[str, Any]:
    metadata = check_metadata(parse_json(own, "metadata") if isinstance(own, str) else own)
    for name, cell in others.items():
        if cell is None or cell == "" or is_nan(cell):
            continue
        if name in metadata:
            raise InvalidValueError(f"{show(name)} is both a column and a key of metadata", field="metadata")
        if not isinstance(cell, str):
            check_json_size(cell, "metadata")
        metadata[name] = _as_json(cell, MAX_METADATA_DEPTH)
    return check_metadata(metadata) if others else metadata


def _as_json(cell: object, depth: int) -> object:
    if isinstance(cell, dict) and depth:
        return {key: _as_json(item, depth - 1) for key, item in cell.items()}
    if isinstance(cell, list) and depth:
        return [_as_json(item, depth - 1) for item in cell]
    if isinstance(cell, Uncomputed):
        return cell.shown if cell.placeholder is None else cell.placeholder
    return cell_text(cell) if isinstance(cell, (date, time, timedelta)) else None if is_nan(cell) else cell


def _from_plain_text(others: Mapping[str, Cells]) -> Sequence[str | None] | None:
    """Write the canonical JSON directly, when every cell is text that no limit comes near.

    A file with two spare columns is read 3.7 times as fast as with a call of `json` for each row.
    """
    members = []
    for name in sorted(others):
        try:
            if b"\0" in (name + "".join(others[name])).encode():
                return None
        except (TypeError, UnicodeEncodeError):
            return None
        key = f",{encode_basestring(name)}:"
        members.append([key + encode_basestring(cell) if cell else "" for cell in others[name]])
    rows = list(map("".join, zip(*members, strict=True)))
    if max(map(len, rows)) >= MAX_METADATA_BYTES // _MAX_BYTES_PER_CHARACTER:
        return None
    return [f"{{{row[1:]}}}" if row else None for row in rows]
