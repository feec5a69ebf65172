"""Many records at once: from a file, column by column, or from a client, as lists of JSON objects."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from advice_ledger.errors import InvalidValueError
from advice_ledger.records import RECORD_TYPES, Kind, Record
from advice_ledger.values import check_items, convert

FIELDS: Mapping[Kind, tuple[str, ...]] = {
    kind: tuple(field.name for field in dataclasses.fields(record)) for kind, record in RECORD_TYPES.items()
}
# People review these kinds, so their rows also have the `key_order` of their metadata.
ORDERED_KINDS = (Kind.RECOMMENDATIONS, Kind.PAIRS)
COLUMNS = {kind: (*FIELDS[kind], "key_order") if kind in ORDERED_KINDS else FIELDS[kind] for kind in Kind}
MAX_BATCH_RECORDS = 10_000


class Header(NamedTuple):
    """The fields for which a file has neither a column nor a flag, and the names of its columns."""

    lacking: frozenset[str]
    names: frozenset[str]


@dataclass(frozen=True, kw_only=True, slots=True)
class ColumnBatch:
    """Rows of one kind from one source, already as valid as the records that they stand for.

    `columns` has a sequence for each of `COLUMNS[kind]`, as long as `lines`. A field that is `None` in every
    row may be left out. Values are what the record would hold, with two differences: words are plain `str`,
    and `metadata` is its `canonical_json`, or `None` when it is empty. Defaults (`basis`, `auto_accepted`)
    are filled in.

    `id` is never `None`. Where `derived` is true it holds a digest of the row's content, and the store makes
    the id `<digest>-<n>` for the nth row of that source with that digest.

    With no `header`, a row is the whole record. `checksums` are of a sync's rows, as its source has them.
    """

    kind: Kind
    source: str
    lines: Sequence[int]
    columns: Mapping[str, Sequence[Any]]
    derived: Sequence[bool] | None = None
    header: Header | None = None
    checksums: Sequence[int] | None = None


class TooLargeError(InvalidValueError):
    code = "too_large"


def read_batch(batch: Mapping[str, object]) -> dict[str, Record]:
    """Return a batch's records, in the order of their kinds, by their place in it, such as `pairs[3]`."""
    lists = {kind: list(check_items(batch[kind], kind.value)) for kind in Kind}
    if (count := sum(map(len, lists.values()))) > MAX_BATCH_RECORDS:
        raise TooLargeError(f"the batch has {count:,} records; the limit is {MAX_BATCH_RECORDS:,}")
    sent = ((kind, *each) for kind, items in lists.items() for each in enumerate(items))
    return {(place := f"{kind}[{index}]"): read_record(kind, fields, place) for kind, index, fields in sent}


def read_record(kind: Kind, fields: object, place: str) -> Record:
    if not isinstance(fields, dict):
        raise InvalidValueError(f"{place} must be a JSON object", field=place)
    try:
        return convert(RECORD_TYPES[kind], fields, f"the {kind.noun}")
    except InvalidValueError as error:
        field = f"{place}.{error.field}" if error.field else place
        raise InvalidValueError(f"{place}: {error}", field=field, code=error.code) from None
