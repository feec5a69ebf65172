"""Assessed decisions, gathered by their check or their source."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import fields
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from advice_ledger.analysis.grading.rule import Counts, Judgment, Question
from advice_ledger.text import is_blank
from advice_ledger.values import check_word


class Case(NamedTuple):
    """A decision as the readings now stand. It is `stale` if no saved grade has seen them all.

    `own_settings` says that it was judged under its latest grade's settings, and these are not the ledger's.
    """

    decision_id: str
    source: str | None
    question: Question
    counts: Counts
    judgment: Judgment
    stale: bool = False
    own_settings: bool = False


class Grouping(StrEnum):
    CHECK = "check_key"
    SOURCE = "source"

    @property
    def noun(self) -> str:
        return self.name.lower()

    def of(self, case: Case) -> str | None:
        name = case.source if self is Grouping.SOURCE else case.question.check_key
        return None if name is None or is_blank(name) else name


GroupingLike = Grouping | Literal["check_key", "source", "check"]


def check_grouping(value: object) -> Grouping:
    return Grouping.CHECK if value == Grouping.CHECK.noun else check_word(value, "by", Grouping)


def gather(cases: Iterable[Case], by: Grouping) -> dict[str | None, list[Case]]:
    """Return each group's cases, earliest first with ties by id. The cases without a group come last."""
    groups: defaultdict[str | None, list[Case]] = defaultdict(list)
    for case in sorted(cases, key=lambda case: (case.question.decided_at, case.decision_id)):
        groups[by.of(case)].append(case)
    return {name: groups[name] for name in sorted(groups, key=lambda name: (name is None, name))}


def fields_of(result: Any) -> dict[str, Any]:
    """Return a dataclass's fields as they are, for a subclass that adds what is known of the group."""
    return {field.name: getattr(result, field.name) for field in fields(result)}


def label_of(by: Grouping, group: str | None) -> str:
    return f"(no {by.noun})" if group is None else group
