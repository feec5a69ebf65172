"""An export's manifest: which format and schema it has, and what each of its files must hold."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from advice_ledger.errors import InvalidValueError, NotFoundError, SchemaError
from advice_ledger.files.problems import file_error
from advice_ledger.instants import parse_instant
from advice_ledger.results import Result
from advice_ledger.text import printable, show
from advice_ledger.values import check_integer, check_items, check_name, convert

MANIFEST_NAME = "ledger-export.json"
FORMAT = "advice-ledger-export"
FORMAT_VERSION = 1

_TYPES = ("text", "instant", "boolean", "float64", "int32", "int64")
_MAX_BYTES = 4 * 1024 * 1024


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
