"""Runs: how they are read, ordered and pooled. They belong to the caller, and are never altered."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from advice_ledger.analysis.numbers import read_field
from advice_ledger.errors import InvalidTypeError
from advice_ledger.instants import parse_instant
from advice_ledger.text import show
from advice_ledger.values import check_id, check_items, check_text, check_word

Run = Mapping[str, Any]


class RunOutcome(StrEnum):
    SUCCESS = "success"
    FAILURE = "failure"


class Attempt(NamedTuple):
    """A run, with its time and outcome checked."""

    at: datetime
    succeeded: bool
    run: Run


def read_runs(runs: object, field: str = "runs") -> list[Attempt]:
    return [read_run(run, f"{field}[{index}]") for index, run in enumerate(check_items(runs, field))]


def read_run(run: Run, place: str) -> Attempt:
    outcome = check_word(read_field(run, "outcome", place), f"{place}.outcome", RunOutcome)
    at = parse_timestamp(read_field(run, "timestamp", place), f"{place}.timestamp")
    return Attempt(at, outcome is RunOutcome.SUCCESS, run)


def parse_timestamp(value: object, field: str) -> datetime:
    """Read an instant. Runs come from other programs, so any ISO 8601 spelling with a zone will do."""
    if isinstance(value, str):
        with suppress(ValueError):
            return parse_instant(datetime.fromisoformat(value), field)
    return parse_instant(value, field)


def read_id(run: Run, place: str) -> str:
    return check_id(read_field(run, "id", place), f"{place}.id")


def check_tags(tags: object, field: str = "tags") -> list[str]:
    return [check_text(tag, field) for tag in check_items(tags, field)]


def newest_first(attempts: Iterable[Attempt]) -> list[Attempt]:
    """Sort by time. Runs of the same instant keep their order."""
    return sorted(attempts, key=lambda attempt: attempt.at, reverse=True)


def pool(runs_by_tag: Mapping[str, Iterable[Run]], tags: Iterable[str]) -> list[Run]:
    """Collect the runs of `tags`, newest first. Of runs that share an id, the first met is kept."""
    if not isinstance(runs_by_tag, Mapping):
        raise InvalidTypeError(f"runs_by_tag must be a mapping, not {show(runs_by_tag)}", field="runs_by_tag")
    by_id: dict[str, Attempt] = {}
    for tag in check_tags(tags):
        place = f"runs_by_tag[{show(tag)}]"
        for index, attempt in enumerate(read_runs(runs_by_tag.get(tag, ()), place)):
            by_id.setdefault(read_id(attempt.run, f"{place}[{index}]"), attempt)
    return [attempt.run for attempt in newest_first(by_id.values())]
