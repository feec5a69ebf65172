"""Assessed decisions, gathered by their check, their source or a metadata key."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from enum import StrEnum
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from advice_ledger.analysis.grading.rule import Verdict
from advice_ledger.errors import InvalidValueError
from advice_ledger.text import is_blank, show
from advice_ledger.values import check_id, check_name, check_word

METADATA = "metadata."


class Case(NamedTuple):
    """A decision as the readings now stand. It is `stale` if no saved grade has seen them all.

    `own_settings` says that it was judged under its latest grade's settings, and these are not the ledger's.
    Only adopted advice has a `verdict`, since no other counts towards a track record.
    """

    decided_at: datetime
    decision_id: str
    source: str | None
    check_key: str
    status: str
    verdict: Verdict | None = None
    stale: bool = False
    own_settings: bool = False


class Grouping(StrEnum):
    CHECK = "check_key"
    SOURCE = "source"

    @property
    def noun(self) -> str:
        return self.name.lower()

    def of(self, case: Case) -> str | None:
        return _named(case.source if self is Grouping.SOURCE else case.check_key)


Groups = Mapping[str | None, Sequence[Case]]
GroupingLike = Grouping | Literal["check_key", "source", "check"]


def check_grouping(value: object) -> Grouping:
    return Grouping.CHECK if value == Grouping.CHECK.noun else check_word(value, "by", Grouping)


def check_grouping_or_key(value: object) -> Grouping | str:
    """Also accept `metadata.KEY`."""
    if isinstance(value, str) and value.startswith(METADATA) and value != METADATA:
        return check_name(value, "by")
    try:
        return check_grouping(value)
    except InvalidValueError:
        message = f"by must be 'check_key', 'source' or 'metadata.KEY', not {show(value)}"
        raise InvalidValueError(message, field="by") from None


def check_by(value: object) -> Grouping | str:
    """Also accept a bare key of the metadata, and return it as `metadata.KEY`."""
    if value in (*Grouping, Grouping.CHECK.noun) or not isinstance(value, str) or value.startswith(METADATA):
        return check_grouping_or_key(value)
    return METADATA + check_id(value, "by")


def gather(cases: Iterable[Case], by: Grouping) -> Groups:
    """Return each group's cases, earliest first with ties by id. The cases without a group come last."""
    name_of = attrgetter(by)
    found: defaultdict[str | None, list[Case]] = defaultdict(list)
    for case in cases:
        found[name_of(case)].append(case)
    groups: dict[str | None, list[Case]] = {
        name: sorted(found.pop(name)) for name in sorted(filter(None, map(_named, found)))
    }
    unnamed = sorted(case for each in found.values() for case in each)
    return {**groups, None: unnamed} if unnamed else groups


def _named(name: str | None) -> str | None:
    return None if name is None or is_blank(name) else name


def fields_of(result: Any) -> dict[str, Any]:
    """Return a dataclass's fields as they are, for a subclass that adds what is known of the group."""
    return {field.name: getattr(result, field.name) for field in fields(result)}


def noun_of(by: Grouping | str) -> str:
    return by.noun if isinstance(by, Grouping) else by.removeprefix(METADATA)


def label_of(by: Grouping | str, group: str | None) -> str:
    return f"(no {noun_of(by)})" if group is None else group
