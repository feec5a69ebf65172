"""Results, their JSON form, and the warnings that travel with them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from typing import Any

from advice_ledger.frames.notebook import as_html, as_text
from advice_ledger.instants import format_instant
from advice_ledger.values import public_fields


class Result:
    """A base for frozen dataclasses whose JSON is their public fields, in order. Mark any other as `INTERNAL`."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """Return plain dicts, lists, text and numbers, ready for `json.dumps`."""
        return {name: to_plain(getattr(self, name)) for name in public_fields(self)}

    def describe(self) -> str:
        """Say it for people. An analysis gives sentences, and a plain receipt lists its fields."""
        return as_text(self)

    def _repr_html_(self) -> str:
        has_sentences = type(self).describe is not Result.describe
        return as_html(self, self.describe() if has_sentences else "")


def to_plain(value: object) -> Any:
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, datetime):
        return format_instant(value)
    if isinstance(value, Mapping):
        return {to_plain(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [to_plain(item) for item in value]
    return value


@dataclass(frozen=True, kw_only=True, slots=True)
class Caveat(Result):
    """A reason to doubt a result. `code` is stable; `message` is for people."""

    code: str
    message: str
