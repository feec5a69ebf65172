"""Which decisions, or which judgment pairs, a query across the ledger is about."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TypedDict

from advice_ledger.analysis.evidence import Finding, FindingLike
from advice_ledger.analysis.grading.rule import Verdict, VerdictLike
from advice_ledger.errors import InvalidValueError
from advice_ledger.instants import InstantLike, format_instant, parse_instant
from advice_ledger.options import check_fields, option
from advice_ledger.records import Status, StatusLike
from advice_ledger.values import check_boolean, check_name, check_word, set_fields


class GradeFilters(TypedDict, total=False):
    """The keyword arguments that narrow `Ledger.grades` and `Ledger.grade_counts`."""

    verdict: VerdictLike | None
    finding: FindingLike | None
    status: StatusLike | None
    subject_id: str | None
    check_key: str | None
    source: str | None
    stale: bool | None
    changed_since: InstantLike | None
    search: str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class GradeFilter:
    """`GradeFilters`, checked."""

    verdict: Verdict | None = None
    finding: Finding | None = None
    status: Status | None = None
    subject_id: str | None = None
    check_key: str | None = None
    source: str | None = None
    stale: bool | None = None
    changed_since: datetime | None = None
    search: str | None = None

    def __post_init__(self) -> None:
        for name in self.__slots__:
            if (value := getattr(self, name)) is not None:
                set_fields(self, **{name: _CHECKS.get(name, check_name)(value, name)})


_CHECKS: dict[str, Callable[[object, str], object]] = {
    "verdict": partial(check_word, words=Verdict),
    "finding": partial(check_word, words=Finding),
    "status": partial(check_word, words=Status),
    "stale": check_boolean,
    "changed_since": parse_instant,
}


@dataclass(frozen=True, slots=True, init=False)
class DateRange:
    """`since` is included and `until` is not."""

    since: datetime | None
    until: datetime | None

    def __init__(self, since: InstantLike | None, until: InstantLike | None) -> None:
        for name, value in (("since", since), ("until", until)):
            set_fields(self, **{name: None if value is None else parse_instant(value, name)})
        if self.since and self.until and self.until <= self.since:
            since, until = format_instant(self.since), format_instant(self.until)
            raise InvalidValueError(f"until ({until}) must be later than since ({since})", field="until")


ALWAYS = DateRange(None, None)


class PairFilters(TypedDict, total=False):
    """The keyword arguments that make a `PairFilter`."""

    since: InstantLike | None
    until: InstantLike | None
    source: str | None
    group: str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class PairFilter:
    """`since` is included and `until` is not. Either one leaves out the pairs that have no `judged_at`."""

    source: str | None = option(
        None, "Source", "Only calls from this source.", check=check_name, metavar="NAME"
    )
    group: str | None = option(None, "Group", "Only calls in this group.", check=check_name, metavar="NAME")
    since: datetime | None = option(
        None, "From", "Only calls at or after this date or instant.", check=parse_instant, metavar="INSTANT"
    )
    until: datetime | None = option(
        None, "Before", "Only calls before it.", check=parse_instant, metavar="INSTANT"
    )

    def __post_init__(self) -> None:
        check_fields(self)
        DateRange(self.since, self.until)
