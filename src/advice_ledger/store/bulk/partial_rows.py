"""A file says nothing about what it has no column for, so such fields keep their stored values."""

import json
from collections.abc import Mapping
from typing import Any

from advice_ledger.batches import Header
from advice_ledger.key_order import in_key_order, key_order
from advice_ledger.records import RECORD_FIELDS, Kind
from advice_ledger.store.records.rows import Row, differences
from advice_ledger.store.records.writes import fills_in
from advice_ledger.values import canonical_json


def completed(kind: Kind, row: Row, stored: Row, header: Header | None) -> Row:
    if header is None:
        return row
    kept = {name: stored[name] for name in header.lacking if is_unset(kind, name, row)}
    # A file of labels adds to a call's metadata, even if it has a column of that name.
    if stored.get("metadata") and not header.lacking.isdisjoint({"metadata", "engine_judgment"}):
        own, old = _metadata(row), _metadata(stored)
        merged = {key: value for key, value in old.items() if key in own or key not in header.names}
        merged.update(own)
        kept |= {"metadata": canonical_json(merged) if merged else None, "key_order": key_order(merged)}
    return {**row, **kept}


def joins(stored: Row, row: Row, header: Header | None) -> bool:
    """Whether a completed pair only adds to the stored one: labels to a call, or a call to its labels."""
    if fills_in(stored, row):
        return True
    lacking = header.lacking if header else frozenset()
    if "engine_judgment" not in lacking and (stored["engine_judgment"] or "human_judgment" not in lacking):
        return False
    old, new = _metadata(stored), _metadata(row)
    return all(
        old == {key: new[key] for key in old if key in new}
        if name == "metadata"
        else is_unset(Kind.PAIRS, name, stored)
        for name in differences(Kind.PAIRS, stored, row)
    )


def is_unset(kind: Kind, name: str, row: Row) -> bool:
    return row[name] in (None, "", RECORD_FIELDS[kind][name].default)


def _metadata(row: Row) -> Mapping[str, Any]:
    metadata: Mapping[str, Any] = in_key_order(json.loads(row["metadata"] or "{}"), row.get("key_order"))
    return metadata
