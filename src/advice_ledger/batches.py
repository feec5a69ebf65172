"""Checked records held column by column: what file readers hand to the store, with no object for each row."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from advice_ledger.records import RECORD_TYPES, Kind

FIELDS: Mapping[Kind, tuple[str, ...]] = {
    kind: tuple(field.name for field in dataclasses.fields(record)) for kind, record in RECORD_TYPES.items()
}


@dataclass(frozen=True, kw_only=True, slots=True)
class Batch:
    """Rows of one kind from one source, already as valid as the records that they stand for.

    `columns` has a sequence for each of `FIELDS[kind]`, as long as `lines`. A field that is `None` in every
    row may be left out. Values are what the record would hold, with two differences: words are plain `str`,
    and `metadata` is its `canonical_json`, or `None` when it is empty. Defaults (`basis`, `auto_accepted`)
    are filled in.

    `id` is never `None`. Where `derived` is true it holds a digest of the row's content, and the store makes
    the id `<digest>-<n>` for the nth row of that source with that digest.
    """

    kind: Kind
    source: str
    lines: Sequence[int]
    columns: Mapping[str, Sequence[Any]]
    derived: Sequence[bool] | None = None
