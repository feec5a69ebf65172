"""A reviewed proposal: what it predicted, and whether the review upheld it."""

import math
import numbers
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from advice_ledger.errors import InvalidTypeError
from advice_ledger.instants import parse_instant
from advice_ledger.text import show
from advice_ledger.values import check_boolean, check_items, check_text, check_word, convert, set_fields

UNKNOWN = "unknown"

# ISO 8601 beyond the ledger's own grammar: no seconds, more than six decimals, +0100 or +01.
_ISO_TIME = re.compile(
    r"(?P<minute>\d{4}-\d\d-\d\dT\d\d:\d\d)(?:(?P<second>:\d\d(?:\.\d{1,6})?)(?:(?<=\.\d{6})\d+)?)?"
    r"(?:Z|(?P<zone_hour>[+-]\d\d)(?::?(?P<zone_minute>\d\d))?)",
    re.ASCII,
)


class ProposalReview(StrEnum):
    VERIFIED = "verified"
    ASSUMED = "assumed"
    REJECTED = "rejected"
    PROPOSED = "proposed"


@dataclass(frozen=True, kw_only=True, slots=True)
class ReviewedProposal:
    id: str
    role: str | None = None
    confidence: float | None = None
    extraction_confidence: float | None = None

    def __post_init__(self) -> None:
        _check_texts(self, "id", "role")
        for name in ("confidence", "extraction_confidence"):
            value = getattr(self, name)
            if value is not None and (isinstance(value, bool) or not isinstance(value, numbers.Real)):
                raise InvalidTypeError(f"{name} must be a number, not {show(value)}", field=name)

    @property
    def prediction(self) -> float | None:
        stated = self.extraction_confidence if self.confidence is None else self.confidence
        if stated is None or not -math.inf < stated < math.inf:
            return None
        return float(min(1, max(0, stated)))


@dataclass(frozen=True, kw_only=True, slots=True)
class Sample:
    field: str
    status: ProposalReview
    source: str = UNKNOWN
    resolution: str | None = None
    auto_accepted: bool = False
    reviewed_at: datetime | None = None
    picked_id: str | None = None
    selected_id: str | None = None
    candidates: Sequence[ReviewedProposal] = ()

    def __post_init__(self) -> None:
        _check_texts(self, "field", "source", "resolution", "picked_id", "selected_id")
        candidates = check_items(self.candidates, "candidates")
        set_fields(
            self,
            status=check_word(self.status, "status", ProposalReview),
            auto_accepted=check_boolean(self.auto_accepted, "auto_accepted"),
            reviewed_at=None if self.reviewed_at is None else parse_time(self.reviewed_at, "reviewed_at"),
            candidates=tuple(convert(ReviewedProposal, each, "a candidate") for each in candidates),
        )

    @property
    def proposal(self) -> ReviewedProposal | None:
        found = self.candidates
        if len(found) > 1:
            found = [each for each in found if each.role == "proposed"]
        return found[0] if len(found) == 1 else None

    def upholds(self, proposal: ReviewedProposal) -> bool:
        pick = self.selected_id if self.picked_id is None else self.picked_id
        return self.status is not ProposalReview.REJECTED and pick in (None, proposal.id)


def parse_time(value: object, field: str) -> datetime:
    """Read an instant, in any of ISO 8601's usual spellings that name a zone."""
    if isinstance(value, str) and (match := _ISO_TIME.fullmatch(value)):
        zone = f"{match['zone_hour']}:{match['zone_minute'] or '00'}" if match["zone_hour"] else "Z"
        value = f"{match['minute']}{match['second'] or ':00'}{zone}"
    return parse_instant(value, field)


def _check_texts(record: object, *names: str) -> None:
    for name in names:
        if (value := getattr(record, name)) is not None:
            check_text(value, name)
