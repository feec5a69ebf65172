"""A sync file: a source, and for each kind a query with the keys of an import's mapping."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from advice_ledger.batches import FIELDS
from advice_ledger.errors import InvalidTypeError, InvalidValueError
from advice_ledger.files.formats.chunks import fold
from advice_ledger.files.formats.sources import read_toml
from advice_ledger.files.importing.mapping import FileMapping, load_mapping
from advice_ledger.files.paths import PathLike, check_path
from advice_ledger.files.problems import file_error
from advice_ledger.records import Kind
from advice_ledger.text import is_blank, listed, show, suggest
from advice_ledger.values import check_id, check_text

SyncLike = Mapping[str, Any] | PathLike

_OWN_KEYS = ("query", "missing", "cursor")
_TOP_KEYS = ("source", "source_env", "name", *Kind)


@dataclass(frozen=True, kw_only=True, slots=True)
class KindQuery:
    """`digest` changes with the query or its mapping, after which a saved cursor says nothing."""

    kind: Kind
    sql: str
    retracts: bool
    cursor: str | None
    mapping: FileMapping
    digest: str

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return (Kind.RECOMMENDATIONS, Kind.DECISIONS, self.kind) if self.mapping.in_force else (self.kind,)


@dataclass(frozen=True, kw_only=True, slots=True, repr=False)
class SyncFile:
    name: str
    is_named: bool
    url: str
    queries: tuple[KindQuery, ...]


def load_sync(sync: SyncLike) -> SyncFile:
    if isinstance(sync, Mapping):
        return _checked(sync, None)
    path = check_path(sync)
    document = read_toml(path)
    try:
        return _checked(document, None if path == "-" else Path(path).stem)
    except InvalidValueError as error:
        raise file_error("standard input" if path == "-" else path, str(error)) from None


def _checked(document: Mapping[str, Any], stem: str | None) -> SyncFile:
    given = {str(key).replace("-", "_"): value for key, value in document.items()}
    for key in given:
        if key not in _TOP_KEYS:
            hint = (
                suggest(key, _TOP_KEYS) or "; a query and its mapping go under a kind, such as [observations]"
            )
            raise InvalidValueError(f"a sync has no key {show(key)}{hint}", field=key)
    queries = tuple(_query(kind, given[kind]) for kind in Kind if kind in given)
    if not queries:
        raise InvalidValueError(f"a sync needs a table for {listed(Kind, 'or')}, with a query")
    if (name := given.get("name", stem)) is None:
        raise InvalidValueError("a sync with no file needs a name, by which it knows its rows", field="name")
    return SyncFile(name=check_id(name, "name"), is_named="name" in given, url=_url(given), queries=queries)


def _url(given: Mapping[str, Any]) -> str:
    """No message shows a value here, since it may hold a password."""
    keys = [key for key in ("source", "source_env") if key in given]
    if len(keys) != 1:
        raise InvalidValueError("a sync needs either source, a URL, or source_env, a variable that holds one")
    if not isinstance(value := given[keys[0]], str):
        raise InvalidTypeError(f"{keys[0]} must be text", field=keys[0])
    if keys == ["source"]:
        return value
    if not value.isidentifier():
        raise InvalidValueError("source_env must be the name of a variable; a URL goes in source")
    if not os.environ.get(value):
        raise InvalidValueError(f"the environment variable {show(value)} is not set", field="source_env")
    return os.environ[value]


def _query(kind: Kind, table: object) -> KindQuery:
    if not isinstance(table, Mapping):
        raise InvalidTypeError(
            f"[{kind}] must be one table, with a query; UNION ALL joins several", field=kind
        )
    given = {str(key).replace("-", "_"): value for key, value in table.items()}
    try:
        return _checked_query(kind, given)
    except InvalidValueError as error:
        hint = suggest(error.field, _OWN_KEYS) if error.field in given.keys() - _OWN_KEYS else ""
        raise InvalidValueError(f"[{kind}]: {error}{hint}", field=error.field) from None


def _checked_query(kind: Kind, given: Mapping[str, Any]) -> KindQuery:
    mapping = load_mapping({key: value for key, value in given.items() if key not in _OWN_KEYS}, kind)
    if is_blank(sql := check_text(given.get("query", ""), "query")):
        raise InvalidValueError("it needs a query", field="query")
    if (missing := given.get("missing", "keep")) not in ("keep", "retract"):
        raise InvalidValueError(f"missing must be 'keep' or 'retract', not {show(missing)}", field="missing")
    cursor = None if given.get("cursor") is None else check_text(given["cursor"], "cursor")
    if cursor is not None and mapping.in_force:
        raise InvalidValueError("in_force needs every row, so it cannot have a cursor", field="cursor")
    if cursor is not None and fold(cursor) not in map(fold, FIELDS[kind]):
        # As metadata, it would make a correction of every row that was merely touched.
        mapping = replace(mapping, drop=[*mapping.drop, cursor])
    digest = sha256(repr((kind.value, sql, cursor, missing, mapping)).encode()).hexdigest()[:24]
    return KindQuery(
        kind=kind, sql=sql, retracts=missing == "retract", cursor=cursor, mapping=mapping, digest=digest
    )
