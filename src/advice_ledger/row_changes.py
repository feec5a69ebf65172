"""What an import or a sync did to one record."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from advice_ledger.records import Kind
from advice_ledger.results import Result


class RowAction(StrEnum):
    ADDED = "added"
    CORRECTED = "corrected"
    RETRACTED = "retracted"
    RESTORED = "restored"


@dataclass(frozen=True, kw_only=True, slots=True)
class RowChange(Result):
    """What became of one record. `before` and `after` have the fields that differ."""

    kind: Kind
    action: RowAction
    id: str
    subject_id: str | None = None
    check_key: str | None = None
    before: Mapping[str, Any] = field(default_factory=dict)
    after: Mapping[str, Any] = field(default_factory=dict)
