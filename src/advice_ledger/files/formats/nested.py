"""Dotted paths, such as `annotations.0.result`, which lift a value out of nested cells to be a column."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any

from advice_ledger.errors import InvalidValueError
from advice_ledger.files.formats.chunks import MAX_COLUMNS, Chunk, Table, fold
from advice_ledger.files.formats.json_tables import parse_json
from advice_ledger.files.problems import file_error
from advice_ledger.values import MAX_METADATA_DEPTH

# The keys and list positions that lead to a value.
_Route = tuple[Any, ...]
_ROWS_SEARCHED = 20_000
_ROWS_TRIED = 50
_POSITION = re.compile(r"-?\d{1,9}", re.ASCII)


def with_paths(table: Table, named: Iterable[str]) -> Table:
    """Give the table a column for each of the names that is a path into its cells, and no column already."""
    real = set(map(fold, table.names))
    paths = {name: _steps(name) for name in named if fold(name) not in real}
    if not (paths := {name: steps for name, steps in paths.items() if 1 < len(steps) <= MAX_METADATA_DEPTH}):
        return table

    lifted: dict[str, None] = {}

    def chunks() -> Iterator[Chunk]:
        return (_lift(chunk, paths, lifted, table.source) for chunk in table.chunks())

    rows = 0
    for chunk in chunks():
        # The first rows may lack a path, as tasks do that nobody has labelled yet.
        if paths.keys() <= lifted.keys() or (rows := rows + len(chunk.lines)) >= _ROWS_SEARCHED:
            break
    return replace(table, names=[*table.names, *lifted], chunks=chunks)


def example_paths(table: Table) -> list[str]:
    """Return a few paths into the first row, for a message."""
    first = next(table.chunks(), Chunk((), {}))
    rows = ((name, _opened(cell)) for name, cells in first.columns.items() for cell in cells[:1])
    nested = ((name, cell) for name, cell in rows if isinstance(cell, (dict, list)))
    return [path for name, cell in islice(nested, 4) for path in islice(_leaves(name, cell, 1), 2)]


def nearest_path(table: Table, wanted: str) -> str | None:
    """Return a path into the first rows that ends as `wanted` does, since exports move their parts about."""
    ending = "." + ".".join(_steps(wanted)[2:])
    first = next(table.chunks(), Chunk((), {}))
    cells = ((name, _opened(cell)) for name, cells in first.columns.items() for cell in cells[:_ROWS_TRIED])
    nested = ((name, cell) for name, cell in cells if isinstance(cell, (dict, list)))
    paths = {path for name, cell in nested for path in _leaves(name, cell, 1) if path.endswith(ending)}
    return next(iter(difflib.get_close_matches(wanted, sorted(paths)[:_ROWS_TRIED], n=1, cutoff=0)), None)


def _leaves(path: str, value: object, depth: int) -> Iterator[str]:
    if not isinstance(value, (dict, list)):
        yield path
    elif depth < MAX_METADATA_DEPTH:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(f"{path}.{key}", item, depth + 1)


def _steps(path: str) -> list[str]:
    return re.sub(r"\[(-?\d+)\]", r".\1", path).split(".")


def _lift(chunk: Chunk, paths: Mapping[str, Sequence[str]], lifted: dict[str, None], source: str) -> Chunk:
    """`lifted` has the columns made so far. As in JSON, a later chunk can add to them."""
    columns = dict(chunk.columns)
    found: dict[str, list[Any]] = {name: [None] * len(chunk.lines) for name in lifted}
    for root, cells in chunk.columns.items():
        inside = {
            name: steps[used:]
            for name, steps in paths.items()
            for used in range(1, len(steps))
            if fold(".".join(steps[:used])) == fold(root) and name not in chunk.columns
        }
        if inside:
            columns[root] = rest = list(cells)
        for index, cell in enumerate(map(_opened, cells) if inside else ()):
            routes = []
            for name, steps in inside.items():
                for route, value in _follow(cell, steps):
                    column = ".".join(map(str, [root, *route])) if "*" in name else name
                    if column not in found:
                        found[column] = [None] * len(cells)
                    found[column][index] = value
                    routes.append(route)
            if len(found) > MAX_COLUMNS:
                raise file_error(source, f"the paths give more than the limit of {MAX_COLUMNS:,} columns")
            if routes:
                rest[index] = _without(cell, routes)
    lifted |= dict.fromkeys(found)
    return replace(chunk, columns=columns | found)


def _opened(cell: object) -> object:
    """A CSV file holds nested values as JSON text."""
    if isinstance(cell, str) and cell.lstrip().startswith(("{", "[")):
        try:
            return parse_json(cell, "the cell")
        except InvalidValueError:
            pass
    return cell


def _follow(value: object, steps: Sequence[str]) -> Iterator[tuple[_Route, Any]]:
    if not steps:
        yield (), value
        return
    value = _opened(value)
    for key, used in _keys(value, steps):
        yield from (((key, *route), end) for route, end in _follow(value[key], steps[used:]))  # type: ignore[index]


def _keys(value: object, steps: Sequence[str]) -> list[tuple[Any, int]]:
    """Return the keys or positions that the next steps name, each with the number of steps that it takes."""
    if isinstance(value, list):
        if steps[0] == "*":
            return [(position, 1) for position in range(len(value))]
        there = _POSITION.fullmatch(steps[0]) and -len(value) <= int(steps[0]) < len(value)
        return [(int(steps[0]) % len(value), 1)] if there else []
    if not isinstance(value, dict):
        return []
    if "*" in steps[0]:
        return [(key, 1) for key in value if fnmatchcase(str(key), steps[0])]
    # A key may have dots of its own, as in gen_ai.request.model.
    keys = ((".".join(steps[:used]), used) for used in range(len(steps), 0, -1))
    return [(key, used) for key, used in keys if key in value][:1]


def _without(value: Any, routes: Sequence[_Route]) -> Any:
    """Return what is left for the metadata. A reviewer must not find the engine's judgment there."""
    if () in routes:
        return None
    value = _opened(value)
    onward: dict[Any, list[_Route]] = {}
    for key, *rest in routes:
        onward.setdefault(key, []).append(tuple(rest))
    items = value.items() if isinstance(value, dict) else enumerate(value)
    left = {key: _without(item, onward[key]) if key in onward else item for key, item in items}
    left = {key: item for key, item in left.items() if item is not None or key not in onward}
    return (left if isinstance(value, dict) else list(left.values())) or None
