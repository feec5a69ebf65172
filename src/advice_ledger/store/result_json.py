"""Results as JSON that can be read back whole. It is for what can be counted again, so no format is promised."""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime
from enum import Enum
from importlib import import_module
from typing import Any

_OURS = ("advice_ledger.analysis.", "advice_ledger.ledger.", "advice_ledger.records", "advice_ledger.results")


def dump_result(value: object) -> str:
    return json.dumps(_tagged(value), separators=(",", ":"))


def load_result(text: str) -> Any:
    """Return `None` if another release wrote it in a shape that this one lacks."""
    try:
        return json.loads(text, object_hook=_untagged)
    except (AttributeError, ImportError, TypeError, ValueError):
        return None


def _tagged(value: Any) -> object:
    tag = f"{type(value).__module__}:{type(value).__name__}"
    if isinstance(value, Enum):
        return {tag: [value.value]}
    if is_dataclass(value) or hasattr(value, "_fields"):
        names = [each.name for each in fields(value) if each.init] if is_dataclass(value) else value._fields
        return {tag: [[name, _tagged(getattr(value, name))] for name in names]}
    if isinstance(value, datetime):
        return {"instant": value.isoformat()}
    if isinstance(value, Mapping):
        return {"mapping": [[_tagged(key), _tagged(item)] for key, item in value.items()]}
    if isinstance(value, (list, tuple)):
        items = [_tagged(item) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    return value


def _untagged(found: dict[str, Any]) -> object:
    [(tag, parts)] = found.items()
    if tag in _BUILT_IN:
        return _BUILT_IN[tag](parts)
    # Whoever can write to the database must not be able to name just any callable.
    module, _, name = tag.partition(":")
    kind = getattr(import_module(module), name) if module.startswith(_OURS) else None
    if not (isinstance(kind, type) and kind.__module__ == module):
        raise TypeError(tag)
    if issubclass(kind, Enum):
        return kind(*parts)
    if not (is_dataclass(kind) or issubclass(kind, tuple)):
        raise TypeError(tag)
    return kind(**dict(parts))


_BUILT_IN: Mapping[str, Any] = {"instant": datetime.fromisoformat, "mapping": dict, "tuple": tuple}
