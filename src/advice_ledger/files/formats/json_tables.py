"""JSON Lines, and JSON that holds a list of objects, bare or under a key."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import count, islice
from typing import Any

from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.chunks import (
    CHUNK_BYTES,
    CHUNK_ROWS,
    MAX_COLUMNS,
    Chunk,
    Table,
    header_score,
)
from advice_ledger.files.formats.sources import MAX_LINE_CHARACTERS, TextSource
from advice_ledger.files.problems import RowProblem, file_error
from advice_ledger.text import show
from advice_ledger.values import MAX_METADATA_DEPTH

MAX_DOCUMENT_CHARACTERS = 256 * 1024 * 1024

_MAX_CHUNKS_FOR_NAMES = 16
_SPACE = re.compile(r"\s*")
# Each item after its line or number, and before the characters that it took.
_Items = Callable[[], Iterable[tuple[int, Any, int]]]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {show(key)} is repeated")
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def parse_json(text: str, field: str) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise InvalidValueError(
            f"{field} is not valid JSON ({_cause(error, name_line=True)}): {show(text)}", field=field
        ) from None


def _cause(error: Exception, *, name_line: bool = False) -> str:
    if isinstance(error, RecursionError):
        return f"it is nested more than {MAX_METADATA_DEPTH} deep"
    if isinstance(error, json.JSONDecodeError):
        line = f"line {error.lineno}, " if name_line and error.lineno > 1 else ""
        return f"{error.msg.removesuffix(' at')} at {line}character {error.colno}"
    return str(error).partition(";")[0]


def read_json(text: TextSource, title: str, wanted: Collection[str], *, named_lines: bool) -> list[Table]:
    """Read either form, since files called `.json` often hold lines, and the reverse."""
    if _holds_lines(text, named_lines):
        return [_table(text, text.name, title, "line", partial(_lines, text))]
    document = _read_whole(text)
    if document.lstrip().startswith("["):
        items = partial(_list_items, document, text.name)
        lines = [line for line, _, _ in _piece(items())]
        if len(set(lines)) == len(lines):
            return [_table(text, text.name, title, "line", items)]
        return [_table(text, text.name, title, "record", lambda: _numbered(each[1:] for each in items()))]
    value, end = _decode_at(document, 0, text.name)
    _expect(document, end, text.name, "")
    if not (lists := _lists_of_objects(value)) or header_score(value, wanted)[0] > 2:
        return [_table(text, text.name, title, "record", lambda: [(1, value, 0)])]
    return [
        _table(text, f"{text.name}[{key}]", f"{title}/{key}", "record", partial(_measured, rows))
        for key, rows in lists.items()
    ]


def _numbered(items: Iterable[tuple[Any, int]]) -> Iterator[tuple[int, Any, int]]:
    return ((number, *each) for number, each in enumerate(items, 1))


def _measured(rows: list[Any]) -> Iterator[tuple[int, Any, int]]:
    return _numbered((row, len(repr(row))) for row in rows)


def _lists_of_objects(value: object) -> dict[str, list[Any]]:
    members = value.items() if isinstance(value, dict) else ()
    return {
        key: rows
        for key, rows in members
        if isinstance(rows, list) and all(isinstance(row, dict) for row in rows[:1])
    }


def _holds_lines(text: TextSource, named_lines: bool) -> bool:
    with text.open() as stream:
        first, *others = re.split(r"[\r\n]", stream.read(MAX_LINE_CHARACTERS).strip(), maxsplit=1)
    if named_lines:
        return first.strip() != "{" and not first.startswith("[")
    return (
        bool(others)
        and first.startswith("{")
        and first.rstrip().endswith("}")
        and others[0].lstrip()[0] == "{"
    )


def _lines(text: TextSource) -> Iterator[tuple[int, Any, int]]:
    with text.open() as stream:
        for line in count(1):
            if not (content := text.read_line(stream, line)):
                return
            if content := content.strip():
                try:
                    item = parse_json(content, "the line")
                except InvalidValueError as error:
                    item = RowProblem(source=text.name, line=line, message=str(error), value=content)
                yield line, item, len(content)


def _read_whole(text: TextSource) -> str:
    with text.open() as stream:
        document = stream.read(min(MAX_DOCUMENT_CHARACTERS, text.source.max_unpacked) + 1)
    text.source.check_unpacked(len(document), "unpack it first, or use JSON Lines")
    if len(document) > MAX_DOCUMENT_CHARACTERS:
        message = f"it is longer than the limit of {MAX_DOCUMENT_CHARACTERS:,} characters; use JSON Lines"
        raise file_error(text.name, message)
    return document


def _list_items(document: str, source: str) -> Iterator[tuple[int, Any, int]]:
    """Decode a list one item at a time, to learn the line on which each starts."""
    line, counted = 1, 0
    position = _expect(document, 0, source, "[")
    while not document.startswith("]", position):
        line += document.count("\n", counted, position)
        counted = position
        item, position = _decode_at(document, position, source)
        yield line, item, position - counted
        if not document.startswith("]", position):
            position = _expect(document, position, source, ",")
    _expect(document, _skip_space(document, position + 1), source, "")


def _decode_at(document: str, position: int, source: str) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(document, _skip_space(document, position))
    except (ValueError, RecursionError) as error:
        start = getattr(error, "pos", position)
        found = show(document[start : start + 30].partition("\n")[0])
        message = f"this is not valid JSON ({_cause(error)}): {found}"
        raise file_error(source, message, line=document.count("\n", 0, start) + 1) from None
    return value, _skip_space(document, end)


def _expect(document: str, position: int, source: str, mark: str) -> int:
    position = _skip_space(document, position)
    if document[position : position + 1] != mark:
        message = f"this is not valid JSON (expecting {show(mark) if mark else 'the end of the file'})"
        raise file_error(source, message, line=document.count("\n", 0, position) + 1)
    return _skip_space(document, position + 1)


def _skip_space(document: str, position: int) -> int:
    match = _SPACE.match(document, position)
    return match.end() if match else position


def _table(text: TextSource, source: str, title: str, unit: str, items: _Items) -> Table:
    chunks = partial(_chunks, source, unit, items)
    names: list[str] = []
    broken: list[RowProblem] = []
    rows = 0
    # Long records make short chunks, and a key that the mapping names may be absent from the first few.
    for chunk in islice(chunks(), _MAX_CHUNKS_FOR_NAMES):
        names, broken = list(chunk.columns), broken or list(chunk.broken)
        if (rows := rows + len(chunk.lines) + len(chunk.broken)) >= CHUNK_ROWS:
            break
    if broken and not names:
        raise InvalidValueError(str(broken[0]))
    return Table(
        source=source,
        title=title,
        names=names,
        chunks=partial(chunks, names),
        unit=unit,
        warnings=text.warnings,
    )


def _piece(items: Iterator[tuple[int, Any, int]]) -> list[tuple[int, Any, int]]:
    piece, characters = [], 0
    for each in islice(items, CHUNK_ROWS):
        piece.append(each)
        if (characters := characters + each[2]) > CHUNK_BYTES:
            break
    return piece


def _chunks(source: str, unit: str, items: _Items, known: Iterable[str] = ()) -> Iterator[Chunk]:
    names = dict.fromkeys(known)
    remaining = iter(items())
    while some := _piece(remaining):
        lines, objects, broken = [], [], []
        for line, item, _ in some:
            if isinstance(item, RowProblem):
                broken.append(item)
            elif not isinstance(item, dict):
                message = f"a record must be a JSON object, not {show(item)}"
                broken.append(
                    RowProblem(source=source, line=line, unit=unit, message=message, value=show(item))
                )
            elif item:
                lines.append(line)
                objects.append(item)
        names |= dict.fromkeys(key for keys in dict.fromkeys(map(tuple, objects)) for key in keys)
        if len(names) > MAX_COLUMNS:
            raise file_error(
                source, f"its records have more than the limit of {MAX_COLUMNS:,} different keys"
            )
        yield Chunk(lines, {name: [each.get(name) for each in objects] for name in names}, broken)
