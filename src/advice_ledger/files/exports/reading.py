"""Reading an export's tables, and saying where one is damaged."""

import hashlib
import json
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from types import NoneType
from typing import IO, Any, NamedTuple

from advice_ledger.errors import InvalidValueError
from advice_ledger.files.exports.manifest import TableFile
from advice_ledger.files.problems import file_error
from advice_ledger.text import plural, show
from advice_ledger.values import check_text

_BATCH_BYTES = 1024 * 1024
_MAX_LINE_BYTES = 64 * 1024 * 1024
_CHANGED = "its checksum is not the manifest's, so it has changed since it was exported"

Cells = Sequence[Any]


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
