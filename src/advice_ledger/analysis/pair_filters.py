"""Which judgment pairs a report is about."""

from dataclasses import dataclass
from datetime import datetime
from typing import TypedDict

from advice_ledger.errors import InvalidValueError
from advice_ledger.instants import InstantLike, format_instant, parse_instant
from advice_ledger.values import check_name, set_fields


class PairFilters(TypedDict, total=False):
    """The keyword arguments that make a `PairFilter`."""

    since: InstantLike | None
    until: InstantLike | None
    source: str | None
    group: str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class PairFilter:
    """`since` is included and `until` is not. Either one leaves out the pairs that have no `judged_at`."""

    since: datetime | None = None
    until: datetime | None = None
    source: str | None = None
    group: str | None = None

    def __post_init__(self) -> None:
        checks = {"since": parse_instant, "until": parse_instant, "source": check_name, "group": check_name}
        for name, check in checks.items():
            if (value := getattr(self, name)) is not None:
                set_fields(self, **{name: check(value, name)})
        if self.since and self.until and self.until <= self.since:
            since, until = format_instant(self.since), format_instant(self.until)
            raise InvalidValueError(f"until ({until}) must be later than since ({since})", field="until")
