"""Results as typed columns. A column's name is its path in the JSON, such as `grade.baseline.bad`."""

import dataclasses
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

from advice_ledger.errors import InvalidTypeError
from advice_ledger.instants import format_instant, parse_instant
from advice_ledger.values import public_fields

# A result with one of these lists is a table of its items.
_ROW_LISTS = ("items", "points", "entries", "bins", "arms")
# Released as text, which their JSON needs.
_INSTANTS_IN_TEXT = ("window_start", "window_end")
_TOTALS = ("skipped", "outcome_coverage")
_INTERVAL = tuple[float, float]


class Column(NamedTuple):
    """`type` is `bool`, `int`, `float`, `datetime` or `str`. Any value may be `None`."""

    type: type
    values: list[Any]


def is_result(value: object) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def columns_of(results: object) -> dict[str, Column]:
    """Return a row for each result of a list. A lone result gives a row, or one for each of its parts."""
    if is_result(results):
        return _of_parts(results) or dict(_columns("", [results], Any))
    several = isinstance(results, Iterable) and not isinstance(results, str | bytes | Mapping)
    rows = list(results) if several else [results]  # type: ignore[call-overload]
    for row in rows:
        if not is_result(row):
            raise InvalidTypeError(f"expected a result or a list of results, not {type(row).__name__}")
    return dict(_columns("", rows, Any)) if rows else {}


def parts_of(result: object) -> list[tuple[str, Any]]:
    """Return the rows that a result consists of, each after the name of the part that it is in."""
    lists = {name: getattr(result, name) for name in _hints(result) if name != "overall"}
    if is_result(overall := getattr(result, "overall", None)):
        rows = ((name, row) for name, value in lists.items() if isinstance(value, tuple) for row in value)
        return [("overall", overall), *((name, row) for name, row in rows if type(row) is type(overall))]
    name = next((name for name in _ROW_LISTS if name in lists), "")
    found = lists.get(name, ())
    parts = found.items() if isinstance(found, Mapping) else [(name, found)]
    return [
        (part, row) for part, rows in parts if isinstance(rows, Sequence) for row in rows if is_result(row)
    ]


def _of_parts(result: object) -> dict[str, Column]:
    if not (parts := parts_of(result)):
        return {}
    names, rows = map(list, zip(*parts, strict=True))
    columns = {} if names[0] in _ROW_LISTS else {"part": Column(str, names)}
    columns |= _columns("", rows, Any)
    for name, hint in _hints(result).items():
        value = getattr(result, name)
        if name == "warnings" or not (name == "overall" or isinstance(value, Mapping | list | tuple)):
            for path, column in _columns(name, [value], hint):
                # The whole's counts, such as the pairs skipped, would be misread as each group's own.
                is_total = names[0] == "overall" and path.startswith(_TOTALS)
                others = [None] if is_total else column.values
                columns.setdefault(path, Column(column.type, column.values + others * (len(rows) - 1)))
    if by_source := getattr(result, "warnings_by_source", None):
        # A row that pools the sources has every warning, and one source's has only its own.
        pooled = getattr(result, "warnings", ())
        own = [
            by_source.get(row.source, ()) if part.startswith("by_source") else pooled for part, row in parts
        ]
        columns |= _columns("warnings", own, Any)
    return columns


def _columns(path: str, values: list[Any], hint: Any) -> Iterator[tuple[str, Column]]:
    """The hint gives the columns and their types where every value is `None`."""
    samples = list({type(value): value for value in values if value is not None}.values())
    options = _options(hint)
    if records := _records(samples, options):
        hints = {name: its for each in records for name, its in _hints(each).items()}
        for name, its in hints.items():
            cells = [getattr(value, name, None) for value in values]
            yield from _columns(f"{path}.{name}" if path else name, cells, its)
    elif _INTERVAL in options:
        for index, end in enumerate(("low", "high")):
            yield f"{path}.{end}", _typed([value and value[index] for value in values], [float])
    elif mapped := next(filter(None, map(_keys_and_values, options)), None):
        for key in mapped[0]:
            yield from _columns(
                f"{path}.{key.value}", [(value or {}).get(key) for value in values], mapped[1]
            )
    elif _are_tables(values, options):
        if not any(isinstance(sample, Mapping) for sample in samples):
            yield f"{path}.count", Column(int, [None if value is None else len(value) for value in values])
    elif path.endswith(_INSTANTS_IN_TEXT):
        yield path, Column(datetime, [value and parse_instant(value, path) for value in values])
    else:
        yield path, _typed(list(map(_cell, values)), options)


def _records(samples: Sequence[Any], options: Sequence[Any]) -> list[Any]:
    """Return an instance, or failing that the class, of each dataclass that a column holds."""
    return [each for each in samples or options if dataclasses.is_dataclass(each)]


def _hints(record: Any) -> dict[str, Any]:
    """Return the public fields, and the properties that belong with them: warnings, and those in the JSON."""
    kind = record if isinstance(record, type) else type(record)
    hints = {name: hint for name, hint in public_fields(kind).items() if name != "secret"}
    shown = record.to_dict() if record is not kind and hasattr(record, "to_dict") else ()
    for name in (*shown, "warnings"):
        if isinstance(computed := getattr(kind, name, None), property):
            hints[name] = getattr(computed.fget, "__annotations__", {}).get("return")
    return hints


def _options(hint: Any) -> list[Any]:
    if get_origin(hint) is Annotated:
        return _options(get_args(hint)[0])
    if get_origin(hint) in (Union, UnionType):
        return [option for each in get_args(hint) for option in _options(each)]
    return [] if hint is NoneType else [hint]


def _keys_and_values(hint: Any) -> tuple[list[Enum], Any] | None:
    """A mapping has columns only if its keys are known words. Users' own keys could be any number."""
    if get_origin(hint) not in (Mapping, dict):
        return None
    keys, values = get_args(hint)
    if not all(isinstance(each, type) and issubclass(each, Enum) for each in _options(keys)):
        return None
    return [word for words in _options(keys) for word in words], values


def _are_tables(values: Sequence[Any], options: Sequence[Any]) -> bool:
    """Whether these are lists of results, other than warnings, or mappings to such lists."""
    items = [item for option in options for argument in get_args(option) for item in _options(argument)]
    items += [inner for item in items for inner in get_args(item)]
    items += [value[0] for value in values if isinstance(value, list | tuple) and value][:1]
    return any(dataclasses.is_dataclass(item) and not _is_warning(item) for item in items)


def _is_warning(record: Any) -> bool:
    return [field.name for field in dataclasses.fields(record)] == ["code", "message"]


def _cell(value: object) -> object:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return json.dumps(dict(value), ensure_ascii=False, default=_for_json) if value else None
    if isinstance(value, list | tuple):
        return "\n".join(str(getattr(item, "message", item)) for item in value) or None
    return getattr(value, "__name__", "function") if callable(value) else value


def _for_json(value: Any) -> Any:
    if isinstance(value, datetime):
        return format_instant(value)
    return dict(value) if isinstance(value, Mapping) else value.to_dict()


def _typed(cells: list[Any], options: Sequence[Any]) -> Column:
    types = set(map(type, cells)) - {NoneType}
    types |= {each for each in options if each in (float, *(() if types else (bool, int, datetime, str)))}
    if types == {int, float}:
        return Column(float, [cell if cell is None else float(cell) for cell in cells])
    fits = types != {int} or all(abs(cell) < 2**63 for cell in cells if cell)
    if len(types) == 1 and types <= {bool, int, float, datetime} and fits:
        return Column(types.pop(), cells)
    return Column(str, [cell if cell is None else str(cell) for cell in cells])
