"""Ids for rows that have none. The recipe is part of the format: change it, and old files import twice."""

import dataclasses
from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256
from itertools import repeat
from typing import Any

from advice_ledger.batches import Batch
from advice_ledger.instants import format_instant

_DIGEST_CHARACTERS = 24


def with_ids(batch: Batch) -> Batch:
    given = batch.columns.get("id") or [None] * len(batch.lines)
    if all(given):
        return batch
    ids = [own or digest for own, digest in zip(given, _digests(batch), strict=True)]
    derived = [own is None for own in given]
    return dataclasses.replace(batch, columns={**batch.columns, "id": ids}, derived=derived)


def _digests(batch: Batch) -> list[str]:
    """Hash the kind, then a NUL and `name=value` for each field that has a value, in order of name."""
    parts = [_parts(name, batch.columns[name]) for name in sorted(batch.columns) if name != "id"]
    contents = map("".join, zip(repeat(batch.kind.value, len(batch.lines)), *parts, strict=True))
    return [sha256(content.encode()).hexdigest()[:_DIGEST_CHARACTERS] for content in contents]


def _parts(name: str, values: Sequence[Any]) -> list[str]:
    label = f"\0{name}="
    distinct = set(values) - {None}
    spell = _SPELLINGS[type(next(iter(distinct), ""))]
    spelt = dict(zip(distinct, map(label.__add__, map(spell, distinct)), strict=True))
    return list(map(spelt.get, values, repeat("")))


_SPELLINGS: dict[type, Any] = {
    str: str,
    float: repr,
    bool: {True: "true", False: "false"}.get,
    datetime: format_instant,
}
