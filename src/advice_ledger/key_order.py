"""The order in which an author wrote metadata's keys.

Metadata is stored, hashed and compared with its keys sorted. A reviewer must read a question before its answers,
so the order is kept beside it, as an outline that is no part of the record's content.
"""

import json
from collections.abc import Mapping
from typing import Any

_write = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


def key_order(metadata: Mapping[str, Any]) -> str | None:
    """Return the outline as JSON, or `None` if sorting the keys changes nothing."""
    return _write(outline) if (outline := _outline(metadata)) else None


def in_key_order(metadata: Mapping[str, Any], order: str | None) -> Any:
    return metadata if order is None else _arrange(metadata, json.loads(order))


def _outline(value: object) -> Any:
    """Return the keys around a value's contents, with 0 for any part that is in sorted order."""
    if isinstance(value, dict):
        parts = {key: _outline(item) for key, item in value.items()}
        return parts if any(parts.values()) or list(parts) != sorted(parts) else 0
    if isinstance(value, list):
        items = list(map(_outline, value))
        return items if any(items) else 0
    return 0


def _arrange(value: object, outline: object) -> object:
    """A file's rows share one outline, so it may name keys that are absent."""
    if isinstance(value, dict) and isinstance(outline, dict):
        return {key: _arrange(value[key], outline.get(key)) for key in outline | value if key in value}
    if isinstance(value, list) and isinstance(outline, list) and len(value) == len(outline):
        return list(map(_arrange, value, outline))
    return value
