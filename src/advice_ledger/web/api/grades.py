"""Grades and their history."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import SkipValidation

from advice_ledger.analysis.effect.settings import CheckMeaning
from advice_ledger.analysis.evidence import ChangeEvidence
from advice_ledger.analysis.filters import GradeFilter
from advice_ledger.analysis.grading import snapshot
from advice_ledger.analysis.grading.settings import GradeSettings, StoredSettings
from advice_ledger.ledger.overview import GradeCounts
from advice_ledger.web.access import Reading, Writing
from advice_ledger.web.api.shapes import (
    DEFAULT_PAGE_SIZE,
    MAX_PAGE_SIZE,
    After,
    Arguments,
    Items,
    Limit,
    Page,
    answer,
    answer_page,
    from_body,
    from_query,
)

router = APIRouter(tags=["grades"])

Filters = Annotated[Arguments, from_query(GradeFilter)]
Settings = Annotated[Arguments, from_query(GradeSettings)]


@dataclass(frozen=True, kw_only=True)
class Snapshot(snapshot.Snapshot):
    """One grade of one decision. `number` counts saved snapshots from 1, and is null for a mere look.

    The list of grades adds `source` and `stale`. A history adds `change`, from the second snapshot on.
    """

    evidence: ChangeEvidence = field()  # a property in Python, which OpenAPI would miss


@dataclass(frozen=True, kw_only=True)
class Regraded:
    """`changed` counts new snapshots, and `verdicts_changed` those whose verdict is not the one before."""

    graded: int
    changed: int
    verdicts_changed: int


@router.get("/grades", response_model=Page[Snapshot])
def list_grades(
    ledger: Reading, filters: Filters, after: After = None, limit: Limit = DEFAULT_PAGE_SIZE
) -> Response:
    """Return the latest saved grade of each decision, in id order."""
    return answer_page(partial(ledger.grades, **filters), lambda each: each.decision_id, after, limit)


@router.get("/grade-counts", response_model=GradeCounts)
def count_grades(ledger: Reading, filters: Filters) -> Response:
    """Count the latest grades by verdict and refusal code, adopted and dismissed apart."""
    return answer(ledger.grade_counts(**filters))


@router.get("/grades/{decision_id:ledger_id}", response_model=Snapshot)
def get_grade(
    ledger: Reading,
    decision_id: str,
    settings: Settings,
    as_of: Annotated[datetime | None, SkipValidation] = None,
) -> Response:
    """Grade a decision as things stand, or stood at `as_of`, and save nothing.

    If any setting is given, the defaults and not the server's fill in the rest.
    """
    return answer(ledger.grade(decision_id, settings or None, save=False, as_of=as_of))


@router.post("/grades/{decision_id:ledger_id}", response_model=Snapshot)
def save_grade(ledger: Writing, decision_id: str) -> Response:
    """Grade a decision under the server's settings, and save a snapshot if the grade changed."""
    return answer(ledger.grade(decision_id))


@router.post("/regrade", response_model=Regraded)
def regrade(ledger: Writing) -> Response:
    """Grade every stale decision now, under the server's settings."""
    return answer(ledger.regrade())


@router.get("/history/{decision_id:ledger_id}", response_model=Page[Snapshot])
def get_history(
    ledger: Reading,
    decision_id: str,
    after: Annotated[int, Query(ge=0, description="The `next` of the page before.")] = 0,
    limit: Limit = MAX_PAGE_SIZE,
) -> Response:
    """Return a decision's snapshots, oldest first, with what led to each."""
    found = ledger.history(decision_id, after=after, limit=limit + 1)
    return answer(Page(items=found[:limit], next=str(after + limit) if found[limit:] else None))


@dataclass(frozen=True, kw_only=True)
class SettingsChange:
    """`settings` has only those to change, and null unsets one. With `check_key` they are for that check alone."""

    settings: GradeSettings | CheckMeaning
    check_key: str | None = None
    reset: bool = False


@router.get("/settings", response_model=StoredSettings)
def get_settings(ledger: Reading) -> Response:
    """Return the stored settings: how to grade, and what each check means and costs."""
    return answer(ledger.settings.show())


@router.get("/settings/history", response_model=Items[StoredSettings])
def get_settings_history(ledger: Reading) -> Response:
    """Return every version of the stored settings, oldest first."""
    return answer(Items(items=ledger.settings.history()))


@router.post("/settings", response_model=StoredSettings)
def set_settings(ledger: Writing, change: Annotated[Arguments, from_body(SettingsChange)]) -> Response:
    """Change the stored settings. Grades made under other grade settings become stale."""
    return answer(ledger.settings.set(**change))
