"""Results, their JSON form, and the warnings that travel with them."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from typing import Any

from advice_ledger.frames.notebook import as_html, as_text
from advice_ledger.instants import format_instant


class Result:
    """A base for frozen dataclasses whose JSON is their public fields, in order.

    A leading underscore has one meaning: the field is no promise to users. So they see it in no output.
    """

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """Return plain dicts, lists, text and numbers, ready for `json.dumps`."""
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {each.name: to_plain(getattr(self, each.name)) for each in fields if each.name[0] != "_"}

    def describe(self) -> str:
        """Say it for people. An analysis gives sentences, and a plain receipt lists its fields."""
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)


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
