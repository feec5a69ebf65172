"""The folder that holds a whole ledger: a manifest, and for each table a file with one JSON array to a line."""

import hashlib
import json
import math
import os
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from types import NoneType
from typing import IO, Any, NamedTuple

from advice_ledger.errors import InvalidValueError, NotFoundError, SchemaError
from advice_ledger.files.formats.chunks import Cells
from advice_ledger.files.problems import file_error
from advice_ledger.instants import parse_instant
from advice_ledger.results import Result
from advice_ledger.text import plural, printable, show
from advice_ledger.values import check_integer, check_items, check_name, check_text, convert

MANIFEST_NAME = "ledger-export.json"
FORMAT = "advice-ledger-export"
FORMAT_VERSION = 1
_TYPES = ("text", "instant", "boolean", "float64", "int32", "int64")
_MAX_BYTES = 4 * 1024 * 1024
Rows = Sequence[Sequence[Any]]
_encode = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, allow_nan=False, separators=("\n", ":")
).encode
_BATCH_BYTES = 1024 * 1024
_MAX_LINE_BYTES = 64 * 1024 * 1024
_CHANGED = "its checksum is not the manifest's, so it has changed since it was exported"


@dataclass(frozen=True, kw_only=True, slots=True)
class TableFile(Result):
    """`columns` has a name and a type for each value of a row."""

    name: str
    rows: int
    sha256: str
    columns: tuple[tuple[str, str], ...]

    def path_in(self, folder: Path) -> Path:
        return table_path(folder, self.name)


@dataclass(frozen=True, kw_only=True, slots=True)
class Manifest(Result):
    """`tables` are in an order in which they can be loaded."""

    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    schema_revision: str
    release: str
    exported_at: datetime
    tables: tuple[TableFile, ...]

    def to_json(self) -> bytes:
        return json.dumps(self.to_dict(), indent=1).encode() + b"\n"


def table_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.jsonl"


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_NAME
    if not path.is_file():
        raise NotFoundError(f"{printable(str(folder))} is not an export: it has no {MANIFEST_NAME}")
    if path.stat().st_size > _MAX_BYTES:
        raise file_error(str(path), "it is too large to be a manifest")
    try:
        return _to_manifest(json.loads(path.read_bytes()), path)
    except json.JSONDecodeError as error:
        raise file_error(str(path), f"it is not valid JSON: {error.msg}", line=error.lineno) from None
    except (ValueError, RecursionError) as error:
        raise file_error(str(path), printable(str(error))) from None


def check_tables(folder: Path, manifest: Manifest, expected: Mapping[str, Collection[Any]]) -> None:
    """Hold a manifest to its schema's tables. Each has its columns' names, or a mapping of them to types."""
    found = {table.name: dict(table.columns) for table in manifest.tables}
    for name in sorted(found.keys() | expected.keys()):
        if name not in found or name not in expected:
            fault = "is missing" if name in expected else "is unknown"
        elif found[name].keys() != set(wanted := expected[name]) or (
            isinstance(wanted, Mapping) and found[name] != wanted
        ):
            fault = "has the wrong columns"
        else:
            continue
        message = f"for schema {manifest.schema_revision}, the table {show(name)} {fault}"
        raise file_error(str(folder / MANIFEST_NAME), message)


def _to_manifest(plain: object, path: Path) -> Manifest:
    if not isinstance(plain, dict) or plain.get("format") != FORMAT:
        raise InvalidValueError(f"its format is not {show(FORMAT)}")
    if (version := check_integer(plain.get("format_version"), "format_version", minimum=1)) > FORMAT_VERSION:
        raise SchemaError(
            f"{printable(str(path))} has format {show(version)}, which is newer than this release knows "
            f"({FORMAT_VERSION}); install a newer advice-ledger"
        )
    tables = tuple(map(_to_table, check_items(plain.get("tables"), "tables")))
    if len({table.name for table in tables}) < len(tables):
        raise InvalidValueError("it lists a table twice")
    return Manifest(
        schema_revision=check_name(plain.get("schema_revision"), "schema_revision"),
        release=check_name(plain.get("release"), "release"),
        exported_at=parse_instant(plain.get("exported_at"), "exported_at"),
        tables=tables,
    )


def _to_table(plain: object) -> TableFile:
    given = convert(TableFile, plain, "a table")
    if not re.fullmatch(r"[a-z][a-z0-9_]*", check_name(given.name, "name")):  # it becomes a file's name
        raise InvalidValueError(f"{show(given.name)} is not a table's name")
    columns = tuple(map(_to_column, check_items(given.columns, "columns")))
    if len(dict(columns)) < len(columns):
        raise InvalidValueError(f"it lists a column of {given.name} twice")
    return TableFile(
        name=given.name,
        rows=check_integer(given.rows, "rows", maximum=2**63),
        sha256=check_name(given.sha256, "sha256"),
        columns=columns,
    )


def _to_column(plain: object) -> tuple[str, str]:
    match plain:
        case [str(name), str(kind)] if kind in _TYPES:
            return name, kind
    raise InvalidValueError(f"a column must be a name and a known type, not {show(plain)}")


def write_table(folder: Path, name: str, columns: Mapping[str, str], batches: Iterable[Rows]) -> TableFile:
    digest, count = hashlib.sha256(), 0
    with table_path(folder, name).open("wb") as stream:
        for rows in batches:
            stream.write(lines := _to_lines(rows))
            digest.update(lines)
            count += len(rows)
        _to_disk(stream)
    return TableFile(name=name, rows=count, sha256=digest.hexdigest(), columns=tuple(columns.items()))


def write_manifest(folder: Path, manifest: Manifest) -> None:
    with (folder / MANIFEST_NAME).open("wb") as stream:
        stream.write(manifest.to_json())
        _to_disk(stream)


def checksum(batches: Iterable[Rows]) -> str:
    """Return the checksum that a file of these rows would have."""
    digest = hashlib.sha256()
    for rows in batches:
        digest.update(_to_lines(rows))
    return digest.hexdigest()


def _to_lines(rows: Rows) -> bytes:
    # One call encodes the batch. JSON escapes control characters in text, so a bare one is a separator.
    text = _encode(rows)[1:-1].encode().replace(b"]\n[", b"]\0[")
    return text.translate(bytes.maketrans(b"\n\0", b",\n")) + b"\n"


def _to_disk(stream: IO[bytes]) -> None:
    stream.flush()
    os.fsync(stream.fileno())


class Lines(NamedTuple):
    """The values on some lines of a file, column by column."""

    first: int
    last: int
    columns: Sequence[Cells]


def verify_table(folder: Path, table: TableFile) -> None:
    """Refuse a file that is not what was exported. It is parsed only then, to find the line."""
    path = table.path_in(folder)
    if not path.is_file():
        raise file_error(str(path), "this file of the export is missing")
    with path.open("rb") as stream:
        if hashlib.file_digest(stream, "sha256").hexdigest() != table.sha256:
            deque(read_table(folder, table), maxlen=0)


def read_table(folder: Path, table: TableFile) -> Iterator[Lines]:
    """Yield a table's rows, checked against its columns, and at the end against its count and checksum."""
    path, digest, done = table.path_in(folder), hashlib.sha256(), 0
    with path.open("rb") as stream:
        for block in _blocks(stream):
            digest.update(block)
            lines = block.removesuffix(b"\n").split(b"\n")
            try:
                columns = _parse(lines, table)
            except InvalidValueError as error:
                raise _locate(path, lines, done + 1, table) or file_error(str(path), str(error)) from None
            yield Lines(done + 1, done + len(lines), columns)
            done += len(lines)
    if done != table.rows:
        message = f"the file has {plural(done, 'row')}, but the manifest says {table.rows:,}"
        raise file_error(str(path), message, line=min(done, table.rows) + 1)
    if digest.hexdigest() != table.sha256:
        raise file_error(str(path), _CHANGED)


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield whole lines. One that never ends is cut, and then fails to parse."""
    while block := stream.read(_BATCH_BYTES):
        yield block + stream.readline(_MAX_LINE_BYTES)


def _locate(path: Path, lines: Sequence[bytes], first: int, table: TableFile) -> InvalidValueError | None:
    for number, line in enumerate(lines, start=first):
        try:
            _parse([line], table)
        except InvalidValueError as error:
            return file_error(str(path), str(error), line=number)
    return None


def _parse(lines: Sequence[bytes], table: TableFile) -> list[Cells]:
    try:
        rows = json.loads(f"[{b','.join(lines).decode()}]")
    except (ValueError, RecursionError):
        raise InvalidValueError("it is cut short, or is not valid JSON in UTF-8") from None
    width = len(table.columns)
    if len(rows) != len(lines) or set(map(type, rows)) != {list} or set(map(len, rows)) != {width}:
        raise InvalidValueError(f"expected a list of {plural(width, 'value')}")
    columns = zip(table.columns, zip(*rows, strict=True), strict=True)
    return [_convert(cells, name, kind) for (name, kind), cells in columns]


def _convert(cells: Cells, name: str, kind: str) -> Cells:
    """Check a column at once, which is many times faster than a cell at a time."""
    expected, convert = _READERS[kind]
    try:
        if set(map(type, cells)) <= {NoneType, expected}:
            return convert(cells)
    except (ValueError, OverflowError):
        pass
    raise InvalidValueError(f"{show(cells[0])} is not a valid {kind} for the column {show(name)}")


def _texts(cells: Cells) -> Cells:
    check_text("".join(filter(None, cells)), "text", max_bytes=_BATCH_BYTES + _MAX_LINE_BYTES)
    return cells


def _instants(cells: Cells) -> Cells:
    moments = {text: datetime.fromisoformat(text) for text in set(cells) - {None}}
    if not all(text.endswith("Z") and moment.tzinfo for text, moment in moments.items()):
        raise ValueError
    return list(map(moments.get, cells))


def _floats(cells: Cells) -> Cells:
    if not all(map(math.isfinite, filter(None, cells))):
        raise ValueError
    return cells


def _integers(cells: Cells, *, bits: int) -> Cells:
    if max(map(abs, filter(None, cells)), default=0).bit_length() >= bits:
        raise ValueError
    return cells


_READERS: Mapping[str, tuple[type, Callable[[Cells], Cells]]] = {
    "text": (str, _texts),
    "instant": (str, _instants),
    "boolean": (bool, tuple),
    "float64": (float, _floats),
    "int32": (int, partial(_integers, bits=32)),
    "int64": (int, partial(_integers, bits=64)),
}
