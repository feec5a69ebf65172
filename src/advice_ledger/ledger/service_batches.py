"""Records as a client of the HTTP API or the MCP server sends them: lists of JSON objects, by kind."""

from collections.abc import Mapping

from advice_ledger.errors import InvalidValueError
from advice_ledger.records import RECORD_TYPES, Kind, Record
from advice_ledger.values import check_items, convert

MAX_BATCH_RECORDS = 10_000


class TooLargeError(InvalidValueError):
    code = "too_large"


def read_batch(batch: Mapping[str, object]) -> dict[str, Record]:
    """Return a batch's records, in the order of their kinds, by their place in it, such as `pairs[3]`."""
    sent = [(kind, *each) for kind in Kind for each in enumerate(check_items(batch[kind], kind.value))]
    if len(sent) > MAX_BATCH_RECORDS:
        raise TooLargeError(f"the batch has {len(sent):,} records; the limit is {MAX_BATCH_RECORDS:,}")
    return {(place := f"{kind}[{index}]"): read_record(kind, fields, place) for kind, index, fields in sent}


def read_record(kind: Kind, fields: object, place: str) -> Record:
    if not isinstance(fields, dict):
        raise InvalidValueError(f"{place} must be a JSON object", field=place)
    try:
        return convert(RECORD_TYPES[kind], fields, f"the {kind.noun}")
    except InvalidValueError as error:
        field = f"{place}.{error.field}" if error.field else place
        raise InvalidValueError(f"{place}: {error}", field=field, code=error.code) from None
